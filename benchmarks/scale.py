"""The default model at size: `python -m benchmarks.scale [DATA ...] [--searches exact prune ...]`.

DATA is a number of synthetic users, or a public data set. Each line is measured in a process of its
own, which starts from a Parquet file of pairs in random order. Searches are compared with
`effort="quick"`, where the votes that they find are the only signal.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import nearkin as nk
from benchmarks import harness
from benchmarks.harness import duration, header, row
from nearkin.neighbors.settings import SEARCHES
from nearkin.signals.votes import NEAR

ASKED, HELD_SHARE = 4000, 0.2
GAINS = 1 / np.log2(np.arange(2, 12))


def lay_out(name, groups, folder):
    """Write the pairs, less a fifth of those of the users who will be asked about."""
    if name.isdigit():
        data = nk.synthetic(int(name), max(int(name) // 10, 1000), 20 * int(name), groups=groups)
    else:
        data = harness.data_set(name)
    random, pairs = np.random.default_rng(0), data.pairs
    asked = np.zeros(data.n_users, bool)
    asked[random.permutation(data.n_users)[:ASKED]] = True
    spots = np.flatnonzero(pairs.spread(asked))
    held = spots[random.random(len(spots)) < HELD_SHARE]
    frame = pl.DataFrame({"user": pairs.row_of_entries(), "item": pairs.indices})
    frame[held].write_parquet(folder / "held.parquet")
    kept = np.delete(np.arange(len(data), dtype=np.int32), held)
    random.shuffle(kept)
    frame[kept].write_parquet(folder / "train.parquet", compression="lz4")
    return f"{data.n_users:,} × {data.n_items:,}, {len(data):,}"


def measure(search, effort, folder):
    settings = {"effort": effort} | ({"search": search} if search else {})
    nk.fit(nk.synthetic(), **settings).recommend(1)  # Loads the kernels.
    start = time.perf_counter()
    data = nk.read(folder / "train.parquet")
    read = time.perf_counter() - start
    model = nk.fit(data, **settings).warm()
    fit = time.perf_counter() - start - read

    held = pl.read_parquet(folder / "held.parquet").group_by("user", maintain_order=True).all()
    latencies, gains = [], []
    for user, wanted in held.iter_rows():
        start = time.perf_counter()
        found = model.recommend(user)
        latencies.append(time.perf_counter() - start)
        hits = [int(each.item) in wanted for each in found]
        gains.append(GAINS[: len(hits)] @ hits / GAINS[: len(wanted)].sum())
    start = time.perf_counter()
    model.recommend_many(held["user"])
    batched = (time.perf_counter() - start) / len(held)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    neighbors = []
    if search:
        ranker = nk.UserKNN(**NEAR, search=search).fit(model.corpus)
        neighbors = [[n.id for n in ranker.similar_users(user, 200)] for user in held["user"][:300]]
    else:
        model.save(folder / "model.nearkin")
    times = [read, fit, *np.quantile(latencies, [0.5, 0.99]), batched]
    return {"times": times, "peak": peak, "ndcg": np.mean(gains), "neighbors": neighbors}


def in_own_process(step, folder, *arguments):
    command = [sys.executable, "-m", "benchmarks.scale", "--step", step, folder]
    done = subprocess.run([*command, json.dumps(arguments)], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def costs(found):
    return *map(duration, found["times"]), f"{found['peak'] / 1e9:.2f} GB"


def report_default(label, folder):
    found = in_own_process("measure", folder, None, "full")
    command = [sys.executable, "-m", "nearkin", "recommend", folder / "model.nearkin", "--user=1"]
    first_answer = np.median([harness.whole_process(command)[0] for _ in range(3)])
    row(label, *costs(found), f"{found['ndcg']:.4f}", duration(first_answer))


def report_searches(label, searches, folder):
    exact = None
    for search in dict.fromkeys(["exact", *searches]):
        found = in_own_process("measure", folder, search, "quick")
        exact = exact or found
        pairs = list(zip(found["neighbors"], exact["neighbors"], strict=True))
        recall = sum(len({*a} & {*b}) for a, b in pairs) / sum(len(b) for _, b in pairs)
        row(
            label if found is exact else "",
            search,
            *costs(found),
            f"{found['ndcg']:.4f} ({found['ndcg'] / exact['ndcg']:.0%})",
            f"{recall:.0%}",
            *(f"{exact['times'][at] / found['times'][at]:.1f}×" for at in (2, 4)),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=["1000", "10000", "150000", "1000000"])
    parser.add_argument("--searches", nargs="+", choices=SEARCHES)
    parser.add_argument("--groups", type=int, help="Taste groups of the synthetic users.")
    parser.add_argument("--step", nargs=3, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.step:
        step, folder, arguments = given.step
        step = {"lay_out": lay_out, "measure": measure}[step]
        print(json.dumps(step(*json.loads(arguments), Path(folder))))
        return
    common = "Read", "Fit", "Top 10, median", "p99", "In a batch", "Peak memory", "nDCG@10"
    if given.searches:
        header("Data", "Search", *common, "Neighbor recall", "Speed", "Speed in a batch")
    else:
        header("Users × items, pairs", *common, "Saved model, first answer")
    for name in given.data:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            size = in_own_process("lay_out", folder, name, given.groups)
            label = size if name.isdigit() else name
            if given.searches:
                report_searches(label, given.searches, folder)
            else:
                report_default(label, folder)


if __name__ == "__main__":
    main()
