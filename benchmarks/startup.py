"""Whole commands, from a cold and a warm kernel cache: `python -m benchmarks.startup`."""

import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.harness import duration, header, public_file, row, whole_process


def main():
    ratings = public_file("movielens-small")
    recommend = [
        "recommend",
        ratings,
        "--items",
        ratings.with_name("movies.csv"),
        "--user=1",
        "--why",
    ]
    commands = {"--help": ["--help"], "demo": ["demo"], "recommend … --why": recommend}
    header("`nearkin …`", "Very first run", "Later runs", "Peak memory", "Compiled again")
    for label, arguments in commands.items():
        with tempfile.TemporaryDirectory() as cache:

            def run(arguments=arguments, cache=cache):
                command = [sys.executable, "-m", "nearkin", *arguments]
                return whole_process(command, env={**os.environ, "NUMBA_CACHE_DIR": cache})

            first, _ = run()
            kernels = set(Path(cache).rglob("*.nbc"))
            seconds, peak = map(median, zip(*(run() for _ in range(5)), strict=True))
            again = len(set(Path(cache).rglob("*.nbc")) - kernels)
            row(f"`{label}`", duration(first), duration(seconds), f"{peak / 1e6:.0f} MB", again)


if __name__ == "__main__":
    main()
