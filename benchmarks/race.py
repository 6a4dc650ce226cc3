"""Race the peers, each in a process of its own: `python -m benchmarks.race [JOB ...]`."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import scipy.sparse as sp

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
    command = [python, "-m", "benchmarks.contestants", name, job, folder]
    done = subprocess.run(command, cwd=harness.ROOT, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{name} failed at {job}:\n{done.stderr}")
    with np.load(folder / "result.npz") as result:
        return float(result["seconds"]), result["answer"]


def race(job, name, folder, python):
    label, peers, check, _ = JOBS[job]
    seconds, answer = run(sys.executable, "Nearkin", job, folder)
    results = {peer: run(python, peer, job, folder) for peer in peers}
    fastest = min(results, key=lambda peer: results[peer][0])
    theirs = results[fastest][0]
    agreement = check(answer, results[peers[0]][1])
    ratio = f"**{theirs / seconds:.1f}×**"
    row(label, name, duration(seconds), f"{fastest}, {duration(theirs)}", ratio, agreement)


def race_whole_job(data, name, folder, python):
    source, target = folder / "ratings.csv", folder / "lists.csv"
    frame = data.to_frame().select("user", "item", "value").rename({"value": "rating"})
    frame.sample(fraction=1, shuffle=True, seed=0).write_csv(source)
    commands = (
        [sys.executable, "-m", "nearkin", "recommend", source, "--model=item", "--all", "--output"],
        [python, "-m", "benchmarks.contestants", "file_to_file", source],
    )
    figures, lines = [], []
    for command in commands:
        runs = [whole_process([*command, target], cwd=harness.ROOT) for _ in range(4)][1:]
        figures.append([median(column) for column in zip(*runs, strict=True)])
        lines.append(target.read_bytes().count(b"\n"))
    labels = "CSV to everyone's lists in a file", "Peak memory of that job"
    shows = duration, lambda size: f"{size / 1e6:,.0f} MB"
    for label, show, ours, theirs in zip(labels, shows, *figures, strict=True):
        peer, ratio = f"pandas with implicit, {show(theirs)}", f"**{theirs / ours:.1f}×**"
        row(label, name, show(ours), peer, ratio, f"{lines[0] / lines[1]:.1%} of the rows")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=[*JOBS, "file_to_file"])
    parser.add_argument("--data", nargs="+", default=["movielens-1m", "gowalla", "synthetic-10m"])
    arguments, python = parser.parse_args(), harness.peers_python()
    header("Job", "Data", "Nearkin", "Fastest peer", "Ratio", "Same answers")
    for name in arguments.data:
        with tempfile.TemporaryDirectory() as temporary:
            data, folder = harness.data_set(name), Path(temporary)
            lay_out(data, folder)
            for job in arguments.jobs:
                if job == "file_to_file":
                    race_whole_job(data, name, folder, python)
                elif data.kind == "ratings" or not JOBS[job][3]:
                    race(job, name, folder, python)


if __name__ == "__main__":
    main()
