"""The engine against itself: `python -m benchmarks.engine [SECTION ...]`."""

import sys
from functools import partial

import numba
import numpy as np

import nearkin as nk
from benchmarks.harness import data_set, duration, header, row, timed
from nearkin.neighbors.measures import MEASURES

AXES = "users", "items"


def top_50(data, between, threads=None, similarity="cosine"):
    return timed(lambda: nk.similarities(data, between, similarity=similarity, threads=threads))[0]


def multiply_adds(data, between):
    lengths = data.pairs.column_counts(data.n_items) if between == "users" else data.pairs.lengths
    return np.square(lengths, dtype=float).sum()


def measures():
    cases = [
        (name, axis) for name in ("movielens-1m", "movielens-small", "gowalla") for axis in AXES
    ]
    data = {name: data_set(name) for name, _ in cases}
    cosine = {(name, axis): top_50(data[name], axis) for name, axis in cases}
    header("Time against `cosine`", *(f"{name}, {axis}" for name, axis in cases))
    for similarity, measure in list(MEASURES.items())[1:]:
        cells = [
            ""
            if measure.needs_ratings and data[name].kind == "events"
            else f"{top_50(data[name], axis, None, similarity) / cosine[name, axis]:.1f}×"
            for name, axis in cases
        ]
        row(f"`{similarity}`", *cells)


def cache():
    data = data_set("movielens-1m")
    users, items = list(data.users)[:200], list(data.items)[:200]
    header("`predict`, one user and many items", "With the row cache", "Without", "Gain")
    model = nk.UserKNN().fit(data)
    cached = timed(lambda: [model.predict(user, item) for user in users[:10] for item in items])[0]
    model.finder("users").rows.capacity = 0
    plain = timed(lambda: [model.predict(user, item) for user in users[10:20] for item in items])[0]
    row("movielens-1m", duration(cached / 2000), duration(plain / 2000), f"{plain / cached:.1f}×")


def reasons():
    header("The default's lists for 5,000 users", "Without reasons", "With", "Ratio")
    for name in "movielens-1m", "online-retail", "gowalla":
        model = nk.fit(data_set(name))
        lists = partial(model.recommend_many, model.data.users.series[:5000])
        plain, told = timed(lists)[0], timed(partial(lists, why=True))[0]
        row(name, duration(plain), duration(told), f"{told / plain:.1f}×")


def threads():
    header("Two threads against one", "Cosine, users", "Cosine, items", "User lists", "Item lists")
    for name in "movielens-1m", "gowalla", "synthetic-1m", "synthetic-10m":
        data = data_set(name)
        users = list(data.users)[:30_000]

        def lists(model, count, data=data, users=users):
            return timed(partial(model(threads=count).fit(data).recommend_many, users))[0]

        jobs = [partial(top_50, data, axis) for axis in AXES]
        jobs += [partial(lists, model) for model in (nk.UserKNN, nk.ItemKNN)]
        row(name, *(f"{job(1) / job(2):.2f}×" for job in jobs))


def growth():
    small, large = data_set("synthetic-1m"), data_set("synthetic-10m")
    header("Ten times the ratings", "Multiply-adds", "Time")
    for axis in AXES:
        work = multiply_adds(large, axis) / multiply_adds(small, axis)
        row(f"Cosine, {axis}", f"{work:.0f}×", f"{top_50(large, axis) / top_50(small, axis):.0f}×")


@numba.njit
def bare_scatter(sums, rows, values, rounds):
    for _ in range(rounds):
        for at in range(len(rows)):
            sums[rows[at]] += 1.5 * values[at]


def limit():
    """One thread against a loop that does nothing but scatter, with its input in cache."""
    header("Multiply-adds per ns", "Whole job", "Bare scatter loop", "Share")
    for name in "movielens-1m", "gowalla", "synthetic-1m":
        data = data_set(name)
        for axis, width in zip(AXES, (data.n_users, data.n_items), strict=True):
            rows = np.sort(
                np.random.default_rng(0).integers(width, size=(64, 256), dtype=np.uint32)
            )
            arrays = np.zeros(width), rows.ravel(), np.ones(rows.size)
            bare = 1000 * rows.size / timed(partial(bare_scatter, *arrays, 1000), 0.3)[0] / 1e9
            ours = multiply_adds(data, axis) / top_50(data, axis, threads=1) / 1e9
            row(f"{name}, {axis}", f"{ours:.2f}", f"{bare:.2f}", f"{ours / bare:.0%}")


if __name__ == "__main__":
    sections = {each.__name__: each for each in (measures, cache, reasons, threads, growth, limit)}
    for name in sys.argv[1:] or sections:
        sections[name]()
