"""How fast synthetic data are read, and in how much memory: `python -m benchmarks.reading`.

Each figure is the best of several runs in a fresh process, after a run on a small file that loads
the kernels. `--peers PYTHON` names an interpreter with pandas and implicit, and adds the peak
memory of the whole job from a CSV file to every user's list.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import nearkin as nk

MEASURE = """
import json, pathlib, re, sys, time
{setup}
def job(path):
    {job}
job(sys.argv[1])
seconds = []
for _ in range({runs}):
    start = time.perf_counter()
    job(sys.argv[2])
    seconds.append(time.perf_counter() - start)
peak = int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
print(json.dumps([min(seconds), peak / 1024]))
"""
IDS = "pl.col('user', 'item')"
POLARS = {
    "as text": f"pl.read_csv(path, infer_schema=False).with_columns({IDS}.cast(pl.Categorical))",
    "typed": f"pl.read_csv(path).with_columns({IDS}.cast(pl.String).cast(pl.Categorical))",
}
OWN_JOB = "for _ in nk.fit(nk.read(path)).recommend_batches(n=10): pass"
PEER_SETUP = """import warnings, implicit, numpy as np, pandas as pd, scipy.sparse as sp
warnings.simplefilter("ignore")"""
PEER_JOB = """frame = pd.read_csv(path)
    users, items = pd.factorize(frame["user"])[0], pd.factorize(frame["item"])[0]
    matrix = sp.csr_matrix((frame["rating"].to_numpy(), (users, items)))
    model = implicit.nearest_neighbours.CosineRecommender(K=50)
    model.fit(matrix, show_progress=False)
    model.recommend(np.arange(matrix.shape[0]), matrix, N=10)"""


def measured(setup, job, path, runs=3, python=sys.executable):
    """Seconds, and the process's peak in MB."""
    script = MEASURE.format(setup=setup, job=job, runs=runs)
    command = [python, "-c", script, f"{path}.small", str(path)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def ratings(rows):
    """Synthetic ratings in order of time, so that neither users nor items are in runs."""
    data = nk.synthetic(rows // 70, max(rows // 300, 1000), rows, kind="ratings", seed=0)
    frame = data.to_frame().sample(fraction=1.0, shuffle=True, seed=0).rename({"value": "rating"})
    return frame.with_columns(time=1_500_000_000 + 10 * pl.int_range(pl.len()))


def written(frame, path):
    frame.write_csv(path)
    frame.head(1000).write_csv(f"{path}.small")
    return path


def files(frame, folder):
    worded = frame.with_columns(user=pl.format("u{}", "user"), item=pl.format("sku-{}", "item"))
    dated = worded.with_columns(pl.from_epoch("time").dt.to_string("%F %T"))
    for name, table in {
        "Numbers for ids": frame,
        "Text ids": worded,
        "Text ids, ISO times": dated,
    }.items():
        yield name, written(table, folder / "ratings.csv")


def race(frame, folder):
    print(f"| CSV of {len(frame):,} rows | nk.read | Polars | Ratio | Peak | Polars' peak |")
    print("|---|---|---|---|---|---|")
    for name, path in files(frame, folder):
        own, own_peak = measured("import nearkin as nk", "nk.read(path)", path)
        best, peak = min(measured("import polars as pl", job, path) for job in POLARS.values())
        figures = f"{own:.2f} s | {best:.2f} s | {own / best:.2f} | {own_peak:.0f} MB"
        print(f"| {name} | {figures} | {peak:.0f} MB |", flush=True)


def in_memory(rows):
    import timeit

    import scipy.sparse

    random = np.random.default_rng(0)
    matrix = scipy.sparse.random_array((6000, 4000), density=1 / 24, format="csr", rng=random)
    ids = {"user": rows // 100, "item": max(rows // 400, 1000)}
    frame = pl.DataFrame({n: random.integers(0, top, rows, np.int32) for n, top in ids.items()})
    print("\n| Source | nk.read |\n|---|---|")
    seconds = min(timeit.repeat(lambda: nk.read(matrix), number=1, repeat=9))
    print(f"| SciPy CSR matrix of {matrix.nnz:,} entries | {seconds * 1000:.1f} ms |")
    nk.read(frame.head(1000))
    seconds = timeit.timeit(lambda: nk.read(frame), number=1)
    print(f"| Polars frame of {rows:,} events in random order | {seconds:.1f} s |", flush=True)


def whole_job(path, peers):
    print("\n| From CSV to every user's top 10 | Time | Peak |\n|---|---|---|")
    for name, setup, job, python in (
        ("Nearkin", "import nearkin as nk", OWN_JOB, sys.executable),
        ("pandas + implicit", PEER_SETUP, PEER_JOB, peers),
    ):
        seconds, peak = measured(setup, job, path, 1, python)
        print(f"| {name} | {seconds:.1f} s | {peak:.0f} MB |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--frame-rows", type=int, default=20_000_000)
    parser.add_argument("--peers", metavar="PYTHON")
    given = parser.parse_args()
    frame = ratings(given.rows)
    with tempfile.TemporaryDirectory() as folder:
        race(frame, Path(folder))
        if given.peers:
            whole_job(written(frame, Path(folder) / "ratings.csv"), given.peers)
    in_memory(given.frame_rows)


if __name__ == "__main__":
    main()
