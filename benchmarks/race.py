"""Race the peers, each in a process of its own: `python -m benchmarks.race [JOB ...]`.

The jobs csv_default and csv_quick make their own data, of `--rows` rows. The others use `--data`.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
import scipy.sparse as sp

import nearkin as nk
from benchmarks import harness
from benchmarks.harness import duration, header, row, whole_process

PREDICTIONS, PREDICTED_USERS = 200_000, 6_040
KERNELS = "similaripy", "implicit", "skrecsys"


def same_numbers(ours, theirs):
    known = ~np.isnan(theirs)
    return f"{np.isclose(ours[known], theirs[known], atol=1e-3).mean():.1%}"


def same_items(ours, theirs):
    return f"{np.mean([np.isin(a, b).mean() for a, b in zip(ours, theirs, strict=True)]):.1%}"


def other_ranking(ours, theirs):
    return "ranks by votes"


# Each job's label, peers, check, and whether it needs ratings.
JOBS = {
    "cosine_users": ("Top-50 cosine, users", KERNELS, same_numbers, False),
    "cosine_items": ("Top-50 cosine, items", KERNELS, same_numbers, False),
    "user_list": ("User-based top 10, one user", ["LensKit"], other_ranking, False),
    "user_lists": ("User-based top 10, all users", ["LensKit"], other_ranking, False),
    "user_list_by_rating": ("The same by rating, one user", ["LensKit"], same_numbers, True),
    "user_predictions": ("200,000 predictions, user-based", ["LensKit"], same_numbers, True),
    "item_predictions": ("200,000 predictions, item-based", ["LensKit"], same_numbers, True),
    "item_list": ("Item-based top 10, one user", ["implicit"], same_items, False),
    "item_lists": ("Item-based top 10, all users", ["implicit", "skrecsys"], same_items, False),
}
# The default model's effort, and the peer's model.
CSV_JOBS = {"csv_default": ("full", "ALS"), "csv_quick": ("quick", "item-based lists")}
CONTESTANT = "-m", "benchmarks.contestants"


def lay_out(data, folder):
    """Write the matrix, and its split into training data and pairs to predict."""
    pairs, random = data.pairs, np.random.default_rng(0)
    matrix = sp.csr_matrix((pairs.filled, pairs.indices, pairs.indptr))
    sp.save_npz(folder / "matrix.npz", matrix, compressed=False)
    users = pairs.row_of_entries()
    eligible = np.flatnonzero(users < PREDICTED_USERS)
    held = np.zeros(len(users), bool)
    held[random.choice(eligible, min(PREDICTIONS, len(eligible) // 2), replace=False)] = True
    train = pairs.where(~held)
    train = sp.csr_matrix((train.filled, train.indices, train.indptr), matrix.shape)
    sp.save_npz(folder / "train.npz", train, compressed=False)
    np.save(folder / "pairs.npy", np.column_stack([users[held], pairs.indices[held]]))


def run(python, name, job, folder):
    command = [python, *CONTESTANT, name, job, folder]
    done = subprocess.run(command, cwd=harness.ROOT, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{name} failed at {job}:\n{done.stderr}")
    with np.load(folder / "result.npz") as result:
        return float(result["seconds"]), result["answer"]


def race(job, name, folder, python, chosen):
    label, peers, check, _ = JOBS[job]
    peers = [peer for peer in peers if peer in chosen] or peers
    seconds, answer = run(sys.executable, "Nearkin", job, folder)
    results = {peer: run(python, peer, job, folder) for peer in peers}
    fastest = min(results, key=lambda peer: results[peer][0])
    theirs = results[fastest][0]
    agreement = check(answer, results[peers[0]][1])
    ratio = f"**{theirs / seconds:.1f}×**"
    row(label, name, duration(seconds), f"{fastest}, {duration(theirs)}", ratio, agreement)


def compare_processes(label, name, peer, runs, agreement=""):
    """Report the median time and peak memory of our runs and the peer's."""
    figures = [[median(column) for column in zip(*side, strict=True)] for side in runs]
    labels, shows = (label, "Peak memory of that job"), (duration, lambda n: f"{n / 1e6:,.0f} MB")
    for label, show, ours, theirs in zip(labels, shows, *figures, strict=True):
        row(
            label,
            name,
            show(ours),
            f"{peer}, {show(theirs)}",
            f"**{theirs / ours:.1f}×**",
            agreement,
        )


def race_file_to_file(data, name, folder, python, repeats):
    source, target = folder / "ratings.csv", folder / "lists.csv"
    frame = data.to_frame().select("user", "item", "value").rename({"value": "rating"})
    frame.sample(fraction=1, shuffle=True, seed=0).write_csv(source)
    commands = (
        [sys.executable, "-m", "nearkin", "recommend", source, "--model=item", "--all", "--output"],
        [python, *CONTESTANT, "implicit", "from_file", source, "items"],
    )
    runs, lines = [], []
    for command in commands:
        runs.append([whole_process([*command, target], cwd=harness.ROOT) for _ in range(repeats)])
        lines.append(target.read_bytes().count(b"\n"))
    label, agreement = "CSV to everyone's item-based lists in a file", f"{lines[0] / lines[1]:.1%}"
    compare_processes(label, name, "pandas with implicit", runs, f"{agreement} of the rows")


def race_csv(jobs, rows, folder, python, repeats):
    """From synthetic ratings in order of time, so that neither users nor items are in runs."""
    data = nk.synthetic(rows // 70, max(rows // 300, 1000), rows, kind="ratings")
    frame = data.to_frame().sample(fraction=1, shuffle=True, seed=0).rename({"value": "rating"})
    source = folder / "timed.csv"
    frame.with_columns(time=1_500_000_000 + 10 * pl.int_range(pl.len())).write_csv(source)
    del data, frame
    for job in jobs:
        effort, kind = CSV_JOBS[job]
        commands = (
            [sys.executable, *CONTESTANT, "Nearkin", "from_file", source, effort],
            [python, *CONTESTANT, "implicit", "from_file", source, kind],
        )
        runs = [
            [whole_process(each, cwd=harness.ROOT) for _ in range(repeats)] for each in commands
        ]
        label = f"Timed CSV to everyone's lists, {effort} effort"
        compare_processes(label, f"{rows:,} rows", f"pandas with implicit's {kind}", runs)


def main():
    every_job = [*JOBS, "file_to_file", *CSV_JOBS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=every_job, help=", ".join(every_job))
    parser.add_argument("--data", nargs="+", default=["movielens-1m", "gowalla", "synthetic-10m"])
    parser.add_argument("--peers", nargs="+", default=[], help="Leave out a job's other peers.")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=1, help="Runs of each whole process.")
    given, python = parser.parse_args(), harness.peers_python()
    if unknown := set(given.jobs) - set(every_job):
        parser.error(f"there is no job {unknown.pop()}")
    if set(given.jobs) - set(JOBS):  # Whole processes get no run to warm up in.
        subprocess.run([sys.executable, "-m", "nearkin", "compile"], check=True)
    header("Job", "Data", "Nearkin", "Fastest peer", "Ratio", "Same answers")
    with tempfile.TemporaryDirectory() as temporary:
        folder, jobs = Path(temporary), [job for job in given.jobs if job not in CSV_JOBS]
        for name in given.data if jobs else ():
            data = harness.data_set(name)
            lay_out(data, folder)
            for job in jobs:
                if job == "file_to_file":
                    race_file_to_file(data, name, folder, python, given.repeats)
                elif data.kind == "ratings" or not JOBS[job][3]:
                    race(job, name, folder, python, given.peers)
        if jobs := [job for job in given.jobs if job in CSV_JOBS]:
            race_csv(jobs, given.rows, folder, python, given.repeats)


if __name__ == "__main__":
    main()
