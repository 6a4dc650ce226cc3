"""What rules cost on a large catalog, and whether a change of stock or price slows the next list.

python -m benchmarks.rules [--items 300000] [--effort quick]
"""

import argparse
import time
from statistics import median

import numpy as np
import polars as pl

import nearkin as nk
from benchmarks.harness import duration, header, row

ROUNDS, CHANGES = 300, 40


def shop(n_items, effort):
    sales = nk.synthetic(n_items // 2, n_items, 7 * n_items, kind="events")
    random = np.random.default_rng(0)
    catalog = pl.DataFrame({"item": np.arange(n_items) + int(sales.items[0])}).with_columns(
        categories="shelf " + pl.Series(random.integers(0, 30, n_items)).cast(str),
        brand="brand " + pl.Series(random.zipf(1.3, n_items) % 2000).cast(str),
        price=random.lognormal(3, 1, n_items).round(2),
        stock=random.integers(0, 20, n_items),
    )
    return nk.fit(nk.read(sales, items=catalog), effort=effort).warm()


def seconds(job, *arguments, **options):
    start = time.perf_counter()
    job(*arguments, **options)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=300_000)
    parser.add_argument("--effort", default="quick")
    options = parser.parse_args()
    model, random = shop(options.items, options.effort), np.random.default_rng(1)
    users = model.data.users.list(random.integers(0, model.data.n_users, ROUNDS).tolist())
    items = model.data.items.list(random.choice(model.data.pairs.indices, ROUNDS).tolist())
    single = {
        "where": ["price<=20", "brand!=brand 2"],
        "boost": {"brand=brand 3": 1.5},
        "cap": {"brand": 2},
        "pin": items[:2],
    }
    cases = {name: {name: value} for name, value in single.items()} | {"all four": single}
    print(f"{len(model.items):,} items, {len(model.data):,} pairs; median of {ROUNDS} top tens")

    header("List", "Plain", *cases)
    for kind, subjects in (
        ("recommend", users),
        ("similar_items", items),
        ("bought_together", items),
    ):
        ask = getattr(model, kind)
        times = np.array(
            [[seconds(ask, who, **r) for r in turned] for who, turned in turns(subjects, cases)]
        )
        plain, *others = np.median([np.roll(each, at) for at, each in enumerate(times)], axis=0)
        row(kind, duration(plain), *(f"{each / plain:.2f}×" for each in others))

    # The first list after any such work finds the processor's cache cold. So the same work is done
    # twice, and once thrown away, and the lists that come after each are compared.
    header("Change of one item", "Rules", "The change", "Next list", "Over that of the old model")
    for name in "stock", "price":
        for label, rules in ("none", {}), ("all four", single):
            timings = []
            for at, (user, item) in enumerate(zip(users[:CHANGES], items, strict=False)):
                change = pl.DataFrame(
                    {"item": [item], name: [1000 + at if name == "price" else at % 2]}
                )
                taken = seconds(changed, model, change)
                unchanged = seconds(model.recommend, user, **rules)
                model = changed(model, change)
                timings.append((taken, seconds(model.recommend, user, **rules), unchanged))
            taken, after, unchanged = map(median, zip(*timings, strict=True))
            row(name, label, duration(taken), duration(after), f"{after / unchanged:.2f}×")


def changed(model, rows):
    return model.masked(catalog=model.catalog.updated(rows))


def turns(subjects, cases):
    """Each subject starts with another case, since the first finds the processor's cache cold."""
    everything = [{}, *cases.values()]
    for at, who in enumerate(subjects):
        start = at % len(everything)
        yield who, everything[start:] + everything[:start]


if __name__ == "__main__":
    main()
