import numpy as np
import polars as pl
import pytest

import nearkin as nk

N_SOLD, N_NEW = 150, 10


@pytest.fixture(scope="session")
def catalog():
    """Most items are Acme's, so that a cap has far to look. The last ones were never sold."""
    random, count = np.random.default_rng(1), N_SOLD + N_NEW

    def some(values, shares=None):
        return [values[at] for at in random.choice(len(values), count, p=shares)]

    return pl.DataFrame(
        {
            "item": range(1, count + 1),
            "title": [f"{a} {b}" for a, b in zip(some("ABCDE"), some(["mug", "pot"]), strict=True)],
            "categories": some([["tea"], ["home"], ["tea", "home"], ["toys"], []]),
            "available": some([True, False], [0.9, 0.1]),
            "brand": some(["Acme", "Zed", "Orb", None], [0.85, 0.08, 0.04, 0.03]),
            "price": some([5.0, 9.5, 20.0, 20.5, 99.0, None]),
        }
    )


@pytest.fixture(scope="session")
def orders():
    random, lines = np.random.default_rng(0), []
    for order in range(900):
        user = int(random.integers(1, 200))
        items = (user % 5 * 30 + random.geometric(0.06, random.integers(1, 7))) % N_SOLD + 1
        lines += [(user, int(item), 1.7e9 + order * 9000, order) for item in items]
    return pl.DataFrame(lines, ["user", "item", "time", "basket"], orient="row")


@pytest.fixture(scope="session")
def model(orders, catalog):
    return nk.fit(nk.read(orders, items=catalog))
