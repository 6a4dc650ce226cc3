"""Accuracy on public data, as Markdown tables: `python -m benchmarks.accuracy [SECTION ...]`.

NEARKIN_DATA names the folder of data sets.
"""

import argparse
import json
import subprocess
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean, median

import numpy as np
import polars as pl
import scipy.sparse

import nearkin as nk
from benchmarks.harness import header, peers_python, public_file, row
from nearkin.evaluation.metrics import list_accuracy
from nearkin.evaluation.recommenders import ALL_TIME, BIASES, RECENT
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

ALS = """
import sys
import numpy as np, scipy.sparse, threadpoolctl
from implicit.als import AlternatingLeastSquares

threadpoolctl.threadpool_limits(1, "blas")
pairs = scipy.sparse.load_npz(sys.argv[1] + "/pairs.npz").astype(np.float32)
factors, penalty, alpha = map(float, sys.argv[3:])
model = AlternatingLeastSquares(int(factors), penalty, alpha, iterations=15, random_state=0)
model.fit(pairs, show_progress=False)
lists = model.recommend(np.arange(pairs.shape[0]), pairs, int(sys.argv[2]))[0]
np.save(sys.argv[1] + "/lists.npy", lists)
"""
ALS_SETTINGS = [(32, 10, 2), (64, 30, 3), (128, 50, 3), (128, 50, 10), (256, 60, 8)]


class Als:
    """implicit's ALS, run in the peers' environment."""

    def __init__(self, *settings):
        self.settings = settings

    def fit(self, data):
        with tempfile.TemporaryDirectory() as folder:
            scipy.sparse.save_npz(f"{folder}/pairs.npz", data.to_sparse().matrix, compressed=False)
            command = [peers_python(), "-c", ALS, folder, "20", *map(str, self.settings)]
            subprocess.run(command, check=True)
            lists = np.load(Path(folder) / "lists.npy")
        self.lists = pl.DataFrame(
            {
                "user": data.users.take(np.arange(len(lists)).repeat(20)),
                "item": data.items.take(lists.ravel()),
                "rank": np.tile(np.arange(1, 21), len(lists)),
            }
        )
        return self

    def recommend_many(self, users, n):
        return self.lists.filter(pl.col("user").is_in(list(users)), pl.col("rank") <= n)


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


def random_splits(name, count, test_size=0.2, **reading):
    data, split = nk.read(public_file(name), **reading), nk.Split("holdout", test_size=test_size)
    return [{"data": data, "split": split, "seed": seed} for seed in range(count)]


def given_split(name):
    train = public_file(name)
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
        errors("MovieLens 1M, three random 90/10", random_splits(ML_1M, 3, 0.1)),
        errors("movielens-small, three random 80/20", random_splits("movielens-small", 3)),
        errors("movietweetings, three random 80/20", random_splits(TWEETS, 3)),
    ]
    table(["Data", "Biases alone", "`nk.fit`"], rows)


def als():
    """nDCG@20 of the bare pairs on a random 80/20 split, against the best of five ALS."""
    rows = []
    for name in ML_1M, "movielens-small", RETAIL:
        pairs = nk.read(public_file(name)).to_frame().select("user", "item")
        peers = {f"{each}": Als(*each) for each in ALS_SETTINGS}
        models = {"Auto": nk.Auto(), "quick": nk.Auto(effort="quick"), **peers}
        result = nk.evaluate(pairs, models, "holdout", n=20)
        best = max(peers, key=lambda peer: figure(result, peer, "ndcg"))
        own, quick, peer = (figure(result, model, "ndcg") for model in ("Auto", "quick", best))
        rows.append((name, own, quick, peer, best, f"{own / peer:.3f}×"))
    table(["Data", "`nk.fit`", "Quick", "Best ALS", "Factors, penalty, α", "Ratio"], rows)


def given():
    """Lists of the default model where a set comes with its own test file."""
    rows = []
    for name, n in ("gowalla", 20), ("beauty", 10), ("taobao", 10):
        result = nk.evaluate(**given_split(name)[0], n=n)
        for metric in "recall", "ndcg":
            figures = (figure(result, model, metric) for model in (ALL_TIME, "Auto"))
            rows.append((name, f"{metric}@{n}", *figures))
    table(["Data", "Metric", "Best sellers", "`nk.fit`"], rows)


def steady():
    """The share of everyone's top ten that stays, when a few rows come after a quiet spell."""
    orders = nk.read(public_file(RETAIL))
    times = datetime(2011, 1, 4, tzinfo=UTC), datetime(2011, 1, 4, 10, 39, tzinfo=UTC)
    holiday = [nk.fit(orders.until(time.timestamp())) for time in times]
    rows = [("The first morning after the holiday", _kept(*holiday))]
    log = orders.log.to_frame().rename({"value": "quantity"})
    log = log.with_columns(pl.col("basket").cast(pl.String))
    before, late = nk.fit(log), log["time"].max() + timedelta(days=30)
    lines = log.filter(pl.col("quantity") > 0).sample(300, seed=0)
    for customers in 1, 30:
        who = pl.format("late {}", pl.int_range(300) % customers)
        after = nk.fit(
            pl.concat(
                [log, lines.with_columns(user=who, basket=who, time=late)], how="vertical_relaxed"
            )
        )
        rows.append((f"300 lines of {customers} customers, 30 days late", _kept(before, after)))
    table(["online-retail", "Kept"], [(case, f"{share:.0%}") for case, share in rows])


def _kept(before, after):
    old, new = (each.recommend_many(before.data.users.series) for each in (before, after))
    return len(old.join(new, ["user", "item"])) / len(old)


def windows():
    """nDCG@10 of items new to the user, trained on the past, against last week's best sellers."""
    rows = []
    sets = {
        RETAIL: (nk.read(public_file(RETAIL)), 28, None),
        f"{RETAIL} without titles": (nk.read(public_file(RETAIL), title=""), 28, None),
        TWEETS: (nk.read(public_file(TWEETS)), 14, 7),
    }
    for name, (data, days, relevant) in sets.items():
        split = nk.Split("time", WINDOWS, days=days)
        scores = nk.evaluate(data, split=split, metrics="lists", relevant=relevant).pooled
        cases = scores.cases["lists"]
        for who, least in (("all", 0), ("with a history", 1)):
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
    scores = nk.evaluate(public_file(ML_100K), metrics="lists").pooled
    known = scores.cases["lists"].history > 0
    own, theirs = (scores.value(model, "ndcg", known) for model in ("Auto", RECENT))
    rows.append(
        (
            f"{ML_100K}, `evaluate`'s split",
            "with a history",
            own,
            theirs,
            f"{own / theirs:.2f}×",
            "",
        )
    )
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
    _tuned("Gowalla, standard split", given_split("gowalla"), 300, ["recall", "ndcg"], n=20)


SECTIONS = {
    section.__name__.replace("_", "-"): section
    for section in (
        *(als, given, windows, steady, ratings, again, surprise),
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
