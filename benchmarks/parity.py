"""Predictions against Surprise's on movielens-small: `python -m benchmarks.parity`.

Pairs are left out where a tie at the k-th neighbor, a fallback or a zero σ decides, as the two
libraries settle those differently.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import harness

K, PAIRS, TOLERANCE = 40, 2000, 1e-4
MEASURES = {"cosine_common": "cosine", "pearson_common": "pearson", "msd": "msd"}
PREDICTORS = {"average": "KNNBasic", "mean": "KNNWithMeans", "zscore": "KNNWithZScore"}
CASES = [(axis, name) for axis in ("users", "items") for name in MEASURES]


def surprise_side(folder):
    """Surprise's predictions, with NaN for the pairs that are left out."""
    import pandas as pd
    import surprise

    ratings, pairs = pd.read_csv(folder / "train.csv"), pd.read_csv(folder / "pairs.csv")
    reader = surprise.Reader(rating_scale=(0.5, 5))
    train = surprise.Dataset.load_from_df(ratings, reader).build_full_trainset()

    def decided_otherwise(model, user, item):
        a, column = model.switch(train.to_inner_uid(user), train.to_inner_iid(item))
        rows = np.array([b for b, _ in model.yr[column]])
        rows = rows[np.argsort(-model.sim[a, rows])]
        s = model.sim[a, rows]
        tie = len(s) > K and s[K] > 0 and s[K - 1] - s[K] < 1e-6
        used = [a, *rows[:K][s[:K] > 0]]
        flat = hasattr(model, "sigmas") and any(
            not np.std([r for _, r in model.xr[b]]) for b in used
        )
        return tie or flat or s[0] < 1e-9

    found = {}
    for axis, name in CASES:
        options, table = {"name": MEASURES[name], "user_based": axis == "users"}, None
        for predictor, kind in PREDICTORS.items():
            model = getattr(surprise, kind)(k=K, sim_options=options, verbose=False)
            if table is not None:
                model.compute_similarities = lambda table=table: table
            table = model.fit(train).sim
            found[f"{axis} {name} {predictor}"] = [
                np.nan if decided_otherwise(model, *pair) else model.predict(*pair).est
                for pair in pairs.itertuples(index=False)
            ]
    np.savez(folder / "surprise.npz", **found)


def main():
    import nearkin as nk

    frame = harness.data_set("movielens-small").to_frame().sample(fraction=1, shuffle=True, seed=0)
    train = frame[PAIRS:].select("user", "item", rating="value")
    pairs = frame[:PAIRS].join(train, "item", "semi").select("user", "item")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        train.write_csv(folder / "train.csv")
        pairs.write_csv(folder / "pairs.csv")
        command = [harness.peers_python(), "-m", "benchmarks.parity", folder]
        subprocess.run(command, cwd=harness.ROOT, check=True)
        theirs = dict(np.load(folder / "surprise.npz"))

    harness.header("Between", "Measure", "Surprise's class", "Pairs compared", "Largest gap")
    worst = 0
    for axis, name in CASES:
        for predictor, kind in PREDICTORS.items():
            settings = {"k": K, "min_common": 1, "significance": 0, "predictor": predictor}
            model = (nk.UserKNN if axis == "users" else nk.ItemKNN)(similarity=name, **settings)
            ours = model.fit(train).predict_many(pairs)["prediction"].to_numpy()
            expected = theirs[f"{axis} {name} {predictor}"]
            gaps = np.abs(ours - expected)[~np.isnan(expected)]
            harness.row(axis, name, kind, f"{len(gaps):,} of {len(pairs):,}", f"{gaps.max():.0e}")
            worst = max(worst, gaps.max())
    sys.exit(0 if worst <= TOLERANCE else f"A prediction differs by {worst:.4f}.")


if __name__ == "__main__":
    surprise_side(Path(sys.argv[1])) if sys.argv[1:] else main()
