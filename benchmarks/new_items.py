"""Items that nobody has chosen yet: `python -m benchmarks.new_items`.

A random fifth of online-retail's items is kept out of training but stays in the catalog. Each
customer who bought some of them, and something else, gets the default model's ranking of them.
Then a synthetic catalog shows what describing it, and changing it, cost.
"""

import argparse
import time

import numpy as np
import polars as pl

import nearkin as nk
from benchmarks.harness import data_set, duration, header, row, timed
from nearkin.data import Catalog

CUTOFF = 20


def held_out(data, seed):
    """Data without a fifth of the items, those items, and their buyers' pairs."""
    hidden = np.random.default_rng(seed).random(data.n_items) < 0.2
    items = data.items.take(np.flatnonzero(hidden))
    train = data.select(~np.isin(data.log.item, data.log.items.codes(items)))
    pairs = data.to_frame().filter(
        pl.col("item").is_in(items.implode()), pl.col("user").is_in(train.users.series.implode())
    )
    return train, items, pairs.select("user", "item")


def ndcg(lists, pairs):
    discounts = 1 / np.log2(np.arange(CUTOFF) + 2)
    hits = lists.join(pairs, ["user", "item"])
    gains = hits.group_by("user").agg(gain=(1 / (pl.col("rank") + 1).log(2)).sum())
    users = pairs.group_by("user").len().join(gains, "user", "left").fill_null(0)
    ideal = discounts.cumsum()[users["len"].clip(upper_bound=CUTOFF).to_numpy() - 1]
    return float((users["gain"].to_numpy() / ideal).mean())


def accuracy(data, seed):
    train, items, pairs = held_out(data, seed)
    lists = nk.fit(train).recommend_many(pairs["user"].unique(), CUTOFF, only=items.to_list())
    return ndcg(lists, pairs)


def described(count):
    """Titles of six words, two categories and a brand, all long-tailed, and a price."""
    random = np.random.default_rng(0)

    def names(prefix, distinct):
        ranks = 20 * (distinct / 20 + 1) ** random.random(count) - 20
        return prefix + pl.Series(ranks.astype(int)).cast(pl.String)

    return pl.DataFrame(
        {
            "item": np.arange(count) + 1,
            "title": sum((names(" w", 50_000) for _ in range(5)), names("w", 50_000)),
            "categories": names("c", 300) + names("|d", 20),
            "brand": names("b", 3000),
            "price": random.uniform(1, 100, count),
        }
    )


def once(job):
    start = time.perf_counter()
    result = job()
    return duration(time.perf_counter() - start), result


def costs(count):
    data = nk.synthetic(count // 6, count, 4 * count)
    catalog, user = Catalog(described(count)), data.users[0]
    header(f"Catalog of {count:,} items", "Time", "The next list")
    row("Weighing its terms", once(lambda: catalog.features)[0], "")
    model = nk.fit(data.with_catalog(catalog), weights={"votes": 0.8, "alike": 0.2})
    model.warm()
    row("No change", "", duration(timed(lambda: model.recommend(user))[0]))
    changes = {
        "One price": {"item": 5, "price": 9.5},
        "One item's stock": {"item": 6, "available": False},
        "One new product": {"item": count + 1, "title": "w1 w500 w9000"},
    }
    for name, change in changes.items():
        frame = pl.DataFrame([change])
        took, model = once(lambda m=model, f=frame: m.masked(catalog=m.catalog.updated(f)))
        row(name, took, once(lambda m=model: m.recommend(user))[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2])
    parser.add_argument("--items", type=int, default=300_000, help="0 leaves the costs out")
    given = parser.parse_args()
    if given.seeds:
        data = data_set("online-retail")
        header("Seed", f"nDCG@{CUTOFF} among new items")
        for seed in given.seeds:
            row(seed, f"{accuracy(data, seed):.4f}")
    if given.items:
        costs(given.items)


if __name__ == "__main__":
    main()
