"""Random writes through two connections, on tiny pages, against a plain list of rows."""

import random

import polars as pl
import pytest

from nearkin.store import contents, series, writes
from nearkin.store.checking import addition
from nearkin.store.profile import Profile
from nearkin.store.store import Store
from nearkin.store.views import history_of, tables_of


def stored(store):
    return pl.concat(tables_of(store.contents)).select("user", "item").rows()


@pytest.mark.parametrize("seed", range(2))
def test_two_writers_and_a_fresh_reader_agree_with_a_list(location, monkeypatch, seed):
    for name, size in {"PAGE": 4, "_BLOCK": 3, "_RECENT": 40, "_FEW_KEYS": 3}.items():
        monkeypatch.setattr(series, name, size)
    monkeypatch.setattr(contents, "PAGE", 4)
    rng, profile, rows, merged, prices = (
        random.Random(seed),
        Profile.new("events", None),
        [],
        {},
        {},
    )
    with Store(location, new=lambda: profile) as one, Store(location) as two:
        for store in one, two:
            store.listen(lambda *_: None)  # Which has it keep indexes.
        for step in range(120):
            name, item = f"u{rng.randrange(25)}", f"i{rng.randrange(14)}"
            user, store, kind = merged.get(name, name), rng.choice([one, two]), rng.random()
            if kind < 0.5:
                new = [(f"u{rng.randrange(25)}", f"i{n}") for n in range(rng.randrange(10))]
                store.write(addition(new, profile))
                rows += [(merged.get(who, who), what) for who, what in new]
            elif kind < 0.6:
                store.write(writes.Remove(name, item))
                rows = [row for row in rows if row != (user, item)]
            elif kind < 0.7:
                store.write(writes.Forget(name))
                rows = [row for row in rows if row[0] != user]
                merged = {source: target for source, target in merged.items() if target != user}
            elif kind < 0.8 and any(row[0] == name for row in rows):
                store.write(writes.Merge(name, target := f"customer {step}"))
                rows = [(target if who == name else who, what) for who, what in rows]
                merged[name] = target
            else:
                store.write(writes.SetItems(pl.DataFrame({"item": [item], f"a{step % 3}": [step]})))
                prices[item] = prices.get(item, {}) | {f"a{step % 3}": step}
            history = history_of(store.contents, store.contents.person(name))
            own = [what for who, what in rows if who == merged.get(name, name)]
            assert [line[0] for line in history] == own
        with Store(location, read_only=True) as fresh:
            for store in one, two, fresh:
                store.follow()
                assert stored(store) == rows
                assert store.contents.catalog.frame.equals(fresh.contents.catalog.frame)
    entries = fresh.contents.catalog.entries(prices)
    assert all(prices[entry["item"]].items() <= entry.items() for entry in entries)
