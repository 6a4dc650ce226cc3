"""Accuracy on public data, as Markdown tables: `python -m benchmarks.accuracy [SECTION ...]`.

NEARKIN_DATA names the folder of data sets.
"""

import argparse
import json
import subprocess
import time
from statistics import mean, median

import numpy as np
import polars as pl

import nearkin as nk
from benchmarks.harness import header, peers_python, public_file, row
from nearkin.evaluation.metrics import list_accuracy
from nearkin.evaluation.recommenders import BIASES, RECENT
from nearkin.evaluation.splits import cuts

WINDOWS = 6
ML_100K, ML_1M = "movielens-100k", "movielens-1m"
RETAIL, TWEETS = "online-retail", "movietweetings"

SURPRISE = """
import json, sys, time
import pandas as pd
from surprise import Dataset, KNNWithMeans, Reader
from surprise.model_selection import KFold, cross_validate

frame = pd.read_csv(sys.argv[1])[["user", "item", "rating"]]
data = Dataset.load_from_df(frame, Reader(rating_scale=(1, 5)))
model = KNNWithMeans(k=40, sim_options={"name": "pearson"}, verbose=False)
start = time.perf_counter()
found = cross_validate(model, data, cv=KFold(5, random_state=0), n_jobs=int(sys.argv[2]))
print(json.dumps([time.perf_counter() - start, found["test_rmse"].mean()]))
"""


def table(names, rows):
    header(*names)
    for cells in rows:
        row(*(f"{cell:.4f}" if isinstance(cell, float) else cell for cell in cells))


def figure(result, model, metric):
    return result.to_frame().filter(model=model)[metric].item()


def standard_folds():
    """MovieLens 100K's five: fold j tests on the file's j-th block of 20,000 rows."""
    data = nk.read(public_file(ML_100K))
    block = np.arange(len(data.log)) // 20_000
    return [{"data": data.select(block != j), "test": data.select(block == j)} for j in range(5)]


def random_splits(name, count, **reading):
    data = nk.read(public_file(name), **reading)
    return [{"data": data, "split": "holdout", "seed": seed} for seed in range(count)]


def gowalla_split():
    train = public_file("gowalla")
    return [{"data": train, "test": train.with_name("test.parquet")}]


def ratings():
    """RMSE of the default model."""

    def errors(name, runs):
        results = [nk.evaluate(**run, metrics="ratings") for run in runs]
        return name, *(
            mean(figure(r, model, "rmse") for r in results) for model in (BIASES, "Auto")
        )

    rows = [
        errors("MovieLens 100K, five folds", standard_folds()),
        errors("MovieLens 1M, three random 80/20", random_splits(ML_1M, 3)),
        errors("movielens-small, three random 80/20", random_splits("movielens-small", 3)),
        errors("movietweetings, three random 80/20", random_splits(TWEETS, 3)),
    ]
    table(["Data", "Biases alone", "`nk.fit`"], rows)


def gowalla():
    """Lists of the default model on Gowalla's standard split."""
    frame = nk.evaluate(**gowalla_split()[0], n=20).to_frame()
    table(["Model", "Recall@20", "nDCG@20"], frame.select("model", "recall", "ndcg").rows())


def windows():
    """nDCG@10 of items new to the user, trained on the past, against last week's best sellers."""
    rows = []
    for name, days, relevant in ((RETAIL, 28, None), (TWEETS, 14, 7)):
        split = nk.Split("time", WINDOWS, days=days)
        scores = nk.evaluate(
            public_file(name), split=split, metrics="lists", relevant=relevant
        ).pooled
        cases = scores.cases["lists"]
        for who, least in (("all", 0), ("with a history", 1), ("with 10 or more", 10)):
            own, theirs = (
                [
                    scores.value(model, "ndcg", (cases.fold == fold) & (cases.history >= least))
                    for fold in range(WINDOWS)
                ]
                for model in ("Auto", RECENT)
            )
            last = mean(own[-2:]), mean(theirs[-2:])
            ratios = ", ".join(f"{a / b:.2f}" for a, b in zip(own, theirs, strict=True))
            rows.append((name, who, *last, f"{last[0] / last[1]:.2f}×", ratios))
    names = "`nk.fit`, last two windows", "Best sellers", "Ratio", "Ratio by window, oldest first"
    table(["Data", "Users", *names], rows)


def again():
    """nDCG@10 of repeat purchases on online-retail, against the customer's most-bought items."""
    data, rows = nk.read(public_file(RETAIL)), []
    for fold in cuts(data, nk.Split("time", WINDOWS, days=28).settled(timed=True), seed=0):
        owned = fold.train.to_frame().select("user", "item", units="value")
        orders = fold.train.log.to_frame().filter(pl.col("value") > 0).group_by("user", "item")
        owned = owned.join(orders.agg(orders=pl.col("basket").n_unique()), on=["user", "item"])
        repeats = fold.test.to_frame().select("user", "item").join(owned, ["user", "item"], "semi")
        lists = [nk.fit(fold.train).buy_again_many(repeats["user"].unique(), n=10)]
        for by in (["orders", "units"], ["units", "orders"]):
            ordered = owned.sort([*by, "item"], descending=[True, True, False])
            lists.append(ordered.with_columns(rank=pl.int_range(1, pl.len() + 1).over("user")))
        rows.append((fold.name, *(_ndcg(each, repeats, 10) for each in lists)))
    rows.append(("Mean", *map(mean, list(zip(*rows, strict=True))[1:])))
    table(["Window", "`buy_again`", "Most often ordered", "Most units"], rows)


def _ndcg(lists, relevant, n):
    users = relevant.group_by("user").len().with_row_index("row")
    found = lists.filter(pl.col("rank") <= n).join(relevant, on=["user", "item"])
    found = found.join(users, on="user")
    hits = np.zeros((len(users), n), bool)
    hits[found["row"].to_numpy(), found["rank"].to_numpy() - 1] = True
    return float(list_accuracy(hits, users["len"].to_numpy().astype(int))["ndcg"].mean())


def surprise():
    """Five folds of user-based Pearson on MovieLens 100K, against Surprise's `cross_validate`."""
    python, data, rows = peers_python(), nk.read(public_file(ML_100K)), []
    model = nk.UserKNN(similarity="pearson_common", k=40, min_common=1, significance=0)
    for cores in (1, 2):
        command = [python, "-c", SURPRISE, public_file(ML_100K), str(cores)]
        ours, theirs = [], []
        for _ in range(3):
            theirs.append(json.loads(subprocess.check_output(command)))
            for _ in range(3):
                start = time.perf_counter()
                result = nk.evaluate(data, model, "kfold", metrics="ratings", threads=cores)
                rmse = figure(result, "UserKNN", "rmse")
                ours.append(time.perf_counter() - start)
        own, peer = median(ours), median(seconds for seconds, _ in theirs)
        rows.append((cores, f"{own:.2f}", f"{peer:.2f}", f"{peer / own:.1f}×", rmse, theirs[0][1]))
    table(["Cores", "Nearkin (s)", "Surprise (s)", "Ratio", "RMSE", "Surprise's RMSE"], rows)


def _tuned(name, runs, seconds, shown, **options):
    start = time.perf_counter()
    results = [nk.tune(**run, seconds=seconds, **options) for run in runs]
    took = f"{(time.perf_counter() - start) / len(runs):.0f}"
    rows = [
        (
            name,
            metric,
            *(mean(figure(r.evaluation, m, metric) for r in results) for m in ("Default", "Tuned")),
            took,
        )
        for metric in shown
    ]
    table(["Data", "Metric", "Default", "Tuned", "Seconds a run, with the test"], rows)
    print(f"\nThe last run, after {len(results[-1].to_frame())} trials: `{results[-1].best}`\n")


def tuned_ratings():
    """RMSE after tuning, with a search of its own for each fold."""
    _tuned("MovieLens 100K, five folds", standard_folds(), 10, ["rmse"], metrics="ratings")
    _tuned("MovieLens 1M, random 80/20", random_splits(ML_1M, 1), 60, ["rmse"], metrics="ratings")


def tuned_lists():
    """nDCG@20 after tuning on MovieLens 1M as events."""
    runs = random_splits(ML_1M, 1, kind="events")
    _tuned("MovieLens 1M as events, random 80/20", runs, 90, ["ndcg"], n=20)


def tuned_gowalla():
    """Lists after tuning on Gowalla's standard split."""
    _tuned("Gowalla, standard split", gowalla_split(), 300, ["recall", "ndcg"], n=20)


SECTIONS = {
    section.__name__.replace("_", "-"): section
    for section in (
        *(ratings, gowalla, windows, again, surprise),
        *(tuned_ratings, tuned_lists, tuned_gowalla),
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
    names = parser.parse_args().sections or list(SECTIONS)
    if unknown := set(names) - set(SECTIONS):
        parser.error(f"unknown section {min(unknown)}")
    for name in names:
        print(f"\n## {name}\n\n{SECTIONS[name].__doc__}", flush=True)
        SECTIONS[name]()


if __name__ == "__main__":
    main()
