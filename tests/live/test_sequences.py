"""Any sequence of writes gives the answers of a fresh fit on the rows that are left."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

import nearkin as nk

USERS = ["1", "007", "ann/b", "Zoë", "李 明"]
ITEMS = ["2", "10", "a b", "x/y", "ü", "NA"]
users, items = st.sampled_from(USERS), st.sampled_from(ITEMS)
MODELS = [
    {"model": "auto"},
    {"model": "user", "min_common": 1, "significance": 0},
    {"model": "item"},
    {"model": "ease"},
]


def same(got, wanted):
    assert [tuple(row) for row in got] == [pytest.approx(tuple(row)) for row in wanted]


class Shop(RuleBasedStateMachine):
    kind = "ratings"
    values = st.sampled_from([1.0, 2.0, 3.5, 5.0])

    @initialize(spec=st.sampled_from(MODELS), timed=st.booleans(), background=st.booleans())
    def make(self, spec, timed, background):
        self.path = Path(tempfile.mkdtemp()) / "shop.db"
        self.spec, self.timed, self.every = spec, timed, 0.0 if background else None
        self.shape = {"kind": self.kind, "scale": (1, 5) if self.kind == "ratings" else None}
        self.live = nk.open(self.path, model=spec, refresh_every=self.every, **self.shape)
        self.rows, self.erased = [], set()

    def teardown(self):
        if hasattr(self, "live"):
            try:
                self.refresh()
            finally:
                self.live.close()
                shutil.rmtree(self.path.parent)

    @rule(data=st.data())
    def add_or_change(self, data):
        days = st.integers(0, 20).map(lambda day: 1.7e9 + 86400 * day)
        row = st.tuples(users, items, self.values, *[days] * self.timed)
        rows = data.draw(st.lists(row, min_size=1, max_size=8))
        self.live.add(rows)
        self.rows += [row for row in rows if not (self.timed and row[0] in self.erased)]
        self.own_history_counts(rows[0][0])

    @rule(user=users, item=items)
    def remove(self, user, item):
        self.live.remove(user, item)
        self.rows = [row for row in self.rows if row[:2] != (user, item)]
        self.own_history_counts(user)

    @rule(user=users)
    def forget(self, user):
        self.live.forget(user)
        self.erased.add(user)
        self.rows = [row for row in self.rows if row[0] != user]
        for other in USERS:
            if self.spec["model"] in ("auto", "user"):
                assert user not in [near.id for near in self.live.similar_users(other)]
        self.own_history_counts(user)

    @rule()
    def reopen(self):
        self.live.close()
        self.live = nk.open(self.path, refresh_every=self.every)

    def own_history_counts(self, user):
        frozen = self.live.frozen()
        history = [row[1:] for row in self.rows if row[0] == user]
        listed = frozen.recommend(user)
        wanted = frozen.model.recommend(user, history=history)
        assert sorted(r.score for r in listed) == pytest.approx(sorted(r.score for r in wanted))
        assert {r.item for r in listed} == {r.item for r in wanted}

    @rule()
    def refresh(self):
        live = self.live
        live.refresh()
        if not self.rows:
            assert len(live.data) == 0 and live.recommend(USERS[0]) == []
            return
        fresh = nk.from_settings(self.spec).fit(nk.read(self.rows, **self.shape))
        assert live.data.to_frame().rows() == fresh.data.to_frame().rows()
        for user in USERS:
            same(live.recommend(user), fresh.recommend(user))
            if self.kind == "events":
                same(live.buy_again(user), fresh.buy_again(user))
            if self.spec["model"] in ("auto", "user"):
                same(live.similar_users(user), fresh.similar_users(user))
            if fresh.can_predict:
                same(
                    [live.predict(user, i) for i in ITEMS], [fresh.predict(user, i) for i in ITEMS]
                )


class Till(Shop):
    kind = "events"
    values = st.sampled_from([1.0, 1.0, 3.0, -1.0])


Shop.TestCase.settings = Till.TestCase.settings = settings(stateful_step_count=20, max_examples=20)
TestRatings, TestEvents = Shop.TestCase, Till.TestCase
