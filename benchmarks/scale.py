"""The default model at size: `python -m benchmarks.scale [DATA ...] [--searches exact prune ...]`.

DATA is a number of synthetic users, or a public data set. Each line is measured in a process of its
own, which starts from a Parquet file of pairs in random order.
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


def lay_out(name, folder):
    """Write the pairs, less a fifth of those of the users who will be asked about."""
    if name.isdigit():
        data = nk.synthetic(int(name), max(int(name) // 10, 1000), 20 * int(name))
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


def measure(search, folder):
    nk.fit(nk.synthetic(), search=search).recommend(1)  # Loads the kernels.
    start = time.perf_counter()
    data = nk.read(folder / "train.parquet")
    read = time.perf_counter() - start
    model = nk.fit(data, search=search).warm()
    fit = time.perf_counter() - start - read

    held = pl.read_parquet(folder / "held.parquet").group_by("user", maintain_order=True).all()
    latencies, gains = [], []
    for user, wanted in held.iter_rows():
        start = time.perf_counter()
        found = model.recommend(user)
        latencies.append(time.perf_counter() - start)
        hits = [int(each.item) in wanted for each in found]
        gains.append(GAINS[: len(hits)] @ hits / GAINS[: len(wanted)].sum())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    ranker = nk.UserKNN(**NEAR, search=search).fit(model.corpus)
    neighbors = [[n.id for n in ranker.similar_users(user, 200)] for user in held["user"][:300]]
    if search == "exact":
        model.save(folder / "model.nearkin")
    latency = np.quantile(latencies, [0.5, 0.99]).tolist()
    costs = {"read": read, "fit": fit, "peak": peak, "latency": latency}
    return {**costs, "ndcg": np.mean(gains), "neighbors": neighbors}


def in_own_process(*arguments):
    command = [sys.executable, "-m", "benchmarks.scale", "--step", *arguments]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def first_answer(folder):
    command = [sys.executable, "-m", "nearkin", "recommend", folder / "model.nearkin", "--user=1"]
    return np.median([harness.whole_process(command)[0] for _ in range(3)])


def report(name, searches, folder):
    size = in_own_process("lay_out", name, folder)
    exact = None
    for search in dict.fromkeys(["exact", *searches]):
        found = in_own_process("measure", search, folder)
        exact = exact or found
        pairs = list(zip(found["neighbors"], exact["neighbors"], strict=True))
        recall = sum(len({*a} & {*b}) for a, b in pairs) / sum(len(b) for _, b in pairs)
        row(
            (size if name.isdigit() else name) if found is exact else "",
            search,
            *map(duration, (found["read"], found["fit"])),
            f"{found['peak'] / 1e9:.2f} GB",
            *map(duration, found["latency"]),
            f"{exact['latency'][0] / found['latency'][0]:.1f}×",
            f"{found['ndcg']:.4f} ({found['ndcg'] / exact['ndcg']:.0%})",
            f"{recall:.0%}",
            duration(first_answer(folder)) if found is exact else "",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=["1000", "10000", "150000", "1000000"])
    parser.add_argument("--searches", nargs="+", choices=SEARCHES, default=["exact"])
    parser.add_argument("--step", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.step:
        step, what, folder = arguments.step
        print(json.dumps({"lay_out": lay_out, "measure": measure}[step](what, Path(folder))))
        return
    header(
        *("Users × items, pairs", "Search", "Read", "Fit", "Peak memory", "Top 10, median", "p99"),
        *("Speed", "nDCG@10", "Neighbor recall", "Saved model, first answer"),
    )
    for name in arguments.data:
        with tempfile.TemporaryDirectory() as folder:
            report(name, arguments.searches, Path(folder))


if __name__ == "__main__":
    main()
