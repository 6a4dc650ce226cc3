"""How fast synthetic data are read: `python -m benchmarks.reading [JOB...]`."""

import argparse
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from unittest import mock

import numpy as np
import polars as pl
import scipy.sparse

import nearkin as nk
from benchmarks.harness import duration, header, row, timed, whole_process
from nearkin.io import checks, headers, reading

IDS = pl.col("user", "item")


def polars_read(path):
    """The file parsed, and its two columns of ids encoded."""
    return pl.read_csv(path).with_columns(IDS.cast(pl.String).cast(pl.Categorical))


def ratings(rows):
    """Ratings from 1 to 10 in order of time, so that neither users nor items are in runs."""
    random = np.random.default_rng(0)
    items = max(rows // 300, 1000)
    return pl.DataFrame(
        {
            "user": random.integers(0, rows // 70, rows, np.int32),
            "item": (items * random.random(rows) ** 3).astype(np.int32),
            "rating": random.integers(1, 11, rows, np.int8),
            "time": 1_500_000_000 + 10 * np.arange(rows),
        }
    )


def worded(frame):
    return frame.with_columns(user=pl.format("u{}", "user"), item=pl.format("sku-{}", "item"))


def dated(frame, format):
    return frame.with_columns(pl.from_epoch("time").dt.to_string(format))


def seconds(job, *arguments):
    return timed(lambda: len(job(*arguments)))[0]


def against_polars(frame, path):
    header(f"CSV of {len(frame):,} rows", "nk.read", "Polars", "Ratio", "Peak", "Polars' peak")
    scripts = (
        "import nearkin as nk, sys; nk.read(sys.argv[1])",
        "import polars as pl, sys; "
        "pl.read_csv(sys.argv[1]).cast({'user': str, 'item': str})"
        ".cast({'user': pl.Categorical, 'item': pl.Categorical})",
    )
    for name, change in {
        "Numbers for ids": lambda rows: rows,
        "Text ids": worded,
        "Text ids, ISO times": lambda rows: dated(worded(rows), "%F %T"),
    }.items():
        change(frame).write_csv(path)
        own, theirs = seconds(nk.read, path), seconds(polars_read, path)
        peaks = (whole_process([sys.executable, "-c", script, path])[1] for script in scripts)
        sizes = (f"{peak / 1e6:,.0f} MB" for peak in peaks)
        row(name, duration(own), duration(theirs), f"{own / theirs:.2f}", *sizes)


def formats(frame, path):
    frame = frame.head(len(frame) // 5)
    header(f"{len(frame):,} rows", "nk.read", "Against", "Ratio")

    def measured(write):
        write(path)
        return seconds(nk.read, path)

    plain = {"CSV": measured(frame.write_csv), "ISO": measured(dated(frame, "%F %T").write_csv)}
    for name, against, write in (
        ("A JSON list", "CSV", frame.write_json),
        ("JSON Lines", "CSV", frame.write_ndjson),
        ("Parquet", "CSV", frame.write_parquet),
        ("Dates like 31/01/2024 15:30:10", "ISO", dated(frame, "%d/%m/%Y %T").write_csv),
        ("Dates like 1/31/24 3:30 PM", "ISO", dated(frame, "%-m/%-d/%y %-I:%M %p").write_csv),
    ):
        own, other = measured(write), plain[against]
        row(name, duration(own), f"{against}, {duration(other)}", f"{own / other:.1f}×")


def cost_of_checks(frame, path):
    """Each check is timed where it runs, as the cost is less than the noise between two reads."""
    header(f"CSV of {len(frame):,} rows", "nk.read", "Of which checks", "They add")
    places = [(checks, name) for name in ("check_scale", "check_counts", "guest_markers")]
    places += [(reading, "long_form"), (headers, "check_shape")]
    spent = []

    def clocked(check, *arguments):
        start = time.perf_counter()
        found = check(*arguments)
        spent[-1] += time.perf_counter() - start
        return found

    def read():
        spent.append(0.0)
        return nk.read(path)

    with ExitStack() as stack:
        for module, name in places:
            stack.enter_context(
                mock.patch.object(module, name, partial(clocked, getattr(module, name)))
            )
        for name, rows in ("Numbers for ids", frame), ("Text ids", worded(frame)):
            rows.write_csv(path)
            spent.clear()
            whole, part = seconds(read), median(spent)
            row(name, duration(whole), duration(part), f"{part / (whole - part):.1%}")


def in_memory(frame, path):
    random = np.random.default_rng(0)
    matrix = scipy.sparse.random_array((6000, 4000), density=1 / 24, format="csr", rng=random)
    header("Source", "nk.read")
    row(f"SciPy CSR matrix of {matrix.nnz:,} entries", duration(seconds(nk.read, matrix)))
    row(f"Polars frame of {len(frame):,} events", duration(seconds(nk.read, frame.select(IDS))))


JOBS = {"polars": against_polars, "formats": formats, "checks": cost_of_checks, "memory": in_memory}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--rows", type=int, default=10_000_000)
    given = parser.parse_args()
    frame = ratings(given.rows)
    with tempfile.TemporaryDirectory() as folder:
        for job in given.jobs:
            JOBS[job](frame, Path(folder) / "ratings")


if __name__ == "__main__":
    main()
