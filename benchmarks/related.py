"""What similar items and bought-together rest on, and how well they foresee held-back baskets.

python -m benchmarks.related
"""

import numpy as np
import polars as pl
from scipy import sparse

import nearkin as nk
from benchmarks.harness import header, public_file, row

HELD_BACK, HUGE = 0.15, 100


def matrix(lines, by, items):
    pairs = lines.drop_nulls(by).select(pl.col(by).rank("dense") - 1, "item").unique()
    places = pairs[by].to_numpy(), items.search_sorted(pairs["item"]).to_numpy()
    return sparse.csr_array(
        (np.ones(len(pairs), np.float32), places), (places[0].max() + 1, len(items))
    )


def slots(ask, asked, items):
    found = [(item, entry[0]) for item in asked for entry in ask(item, 10)]
    return tuple(
        items.search_sorted(pl.Series(each)).to_numpy() for each in zip(*found, strict=True)
    )


def recall(baskets, found):
    """The share of a basket's other items, ten at most, that the list of one of its items holds."""
    baskets = baskets[baskets.sum(axis=1) > 1]
    sizes = baskets.sum(axis=1)
    weights = sparse.diags_array(1 / sizes / np.minimum(sizes - 1, 10) / len(sizes))
    return (baskets.T @ weights @ baskets).toarray()[found].sum()


def main():
    names = {
        "InvoiceNo": "basket",
        "StockCode": "item",
        "CustomerID": "user",
        "InvoiceDate": "time",
    }
    lines = pl.read_csv(public_file("online-retail"), infer_schema=False).rename(names)
    items, times = lines["item"].unique().sort(), lines["time"].sort()
    drawn = lines["basket"].unique().sort().sample(fraction=HELD_BACK, seed=0)
    splits = {
        "latest": pl.col("time") >= times[int(len(times) * (1 - HELD_BACK))],
        "random": pl.col("basket").is_in(drawn.implode()),
    }
    header(
        "Held back", "List", "Slots", "On one customer", f"Only on baskets over {HUGE}", "Recall@10"
    )
    for name, held in splits.items():
        model = nk.fit(lines.filter(~held))
        sales = lines.filter(pl.col("Quantity").cast(int) > 0)
        users, baskets = (matrix(sales.filter(~held), by, items) for by in ("user", "basket"))
        small, tests = (
            baskets[baskets.sum(axis=1) <= HUGE],
            matrix(sales.filter(held), "basket", items),
        )
        for kind in "similar_items", "bought_together":
            found = slots(getattr(model, kind), model.data.items, items)
            lone = (users.T @ users).toarray()[found] == 1
            huge = (small.T @ small).toarray()[found] == 0
            shares = (
                (f"{lone.mean():.1%}", "")
                if kind == "similar_items"
                else ("", f"{huge.mean():.1%}")
            )
            row(name, kind, f"{len(found[0]):,}", *shares, f"{recall(tests, found):.4f}")


if __name__ == "__main__":
    main()
