"""The same messy rows give the same data, whichever way they come in."""

import os
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin as nk
from tests.server.processes import serving

USERS = ["7", "007", "+447700900123", "=1+1", "Zoë", "a,b", 'say "hi"', "null", "-5", "x y", "7.5"]
ITEMS = ["1", "01", "1.0", "@home", "'tis", "茶", "a/b?c", "<b>", "1e3", *map(str, range(20, 35))]
EVENTS = ["purchase", "Order Completed", "view_item", "addtocart", "remove_from_cart", "refund"]
FORMATS = ["%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%d %b %Y %H:%M UTC", "%Y-%m-%d %H:%M+00:00"]


def messy_rows(seed):
    """Guests, blank times, returns, repeats, odd ids and several spellings of types and times."""
    random, rows = np.random.default_rng(seed), []
    for line in range(400):
        event = str(random.choice(EVENTS, p=[0.35, 0.15, 0.25, 0.12, 0.08, 0.05]))
        bought = event in EVENTS[:2]
        time = datetime.fromtimestamp(1_704_067_200 + 60 * random.integers(100_000), UTC)
        blank = bought and random.random() < 0.05
        rows.append(
            {
                "user": None if bought and random.random() < 0.1 else str(random.choice(USERS)),
                "item": str(random.choice(ITEMS)),
                "quantity": int(random.choice([1, 1, 1, 2, 12, -1])) if bought else 1,
                "time": None if blank else time.strftime(random.choice(FORMATS)),
                "basket": f"b{line // 3}",
                "event": event,
            }
        )
    return rows + rows[:20]


def contents(data, rows):
    """All that the data hold. A live row without a time gets the present, so those are left out."""
    undated = {(row["user"], row["item"]) for row in rows if row["time"] is None}
    found = {
        "purchase": [
            (user, item, value, None if (user, item) in undated else time)
            for user, item, value, time in data.to_frame().rows()
        ],
        "guests": sorted(data.items.codes(data.log.items.take(data.log.item[data.log.user < 0]))),
        "ids": (list(data.users), list(data.items)),
    }
    for name, (pairs, times, _) in data.weaker.items():
        found[name] = [each.tolist() for each in (*pairs, times)]
    return found


@pytest.mark.parametrize("seed", range(int(os.environ.get("NEARKIN_TEST_SEEDS", "1"))))
def test_every_way_in_gives_the_same_data(tmp_path, seed):
    rows = messy_rows(seed)
    frame, file = pl.DataFrame(rows), tmp_path / "rows.csv"
    frame.write_csv(file)
    found = {
        "file": nk.read(file),
        "Polars": nk.read(frame),
        "pandas": nk.read(pd.DataFrame(rows)),
        "dicts": nk.read(rows),
    }
    with nk.open(tmp_path / "import.db", kind="events") as live:
        live.import_data(file)
        nk.export(live.interactions(), tmp_path / "export.csv")
    with nk.open(tmp_path / "export.db", kind="events") as live:
        live.import_data(tmp_path / "export.csv")
    with nk.open(tmp_path / "add.db", kind="events") as live:
        live.add(rows)
    with serving(tmp_path / "http.db", "--kind", "events") as client:
        answer = client.post("/v1/interactions", json=rows)
        assert answer.status_code == 200, answer.text
    for way in "import", "export", "add", "http":
        with nk.open(tmp_path / f"{way}.db") as live:
            found[way] = live.model.data

    expected = contents(found["file"], rows)
    assert expected.keys() >= {"view", "cart"} and expected["guests"]
    for way, data in found.items():
        assert contents(data, rows) == expected, way
        lists = nk.fit(data).recommend_many(n=5)
        assert lists["user"].n_unique() == len(USERS) and lists["score"].is_finite().all(), way
