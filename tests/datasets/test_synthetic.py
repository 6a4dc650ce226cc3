import numpy as np
import pytest

import nearkin as nk
from nearkin.datasets.synthetic import plant
from nearkin.kernels import threads


@pytest.mark.parametrize("size", [(1, 1, 1), (5, 4, 10), (300, 200, 300), (50, 40, 1000)])
def test_exactly_the_asked_number_of_distinct_pairs(size):
    frame = nk.synthetic(*size).to_frame()
    assert len(frame) == frame.n_unique(["user", "item"]) == size[2]
    assert frame["user"].n_unique() == size[0]


def test_the_seed_decides_the_data_and_threads_do_not(monkeypatch):
    def make(seed):
        return nk.synthetic(30_000, 5000, kind="ratings", times=True, seed=seed).to_frame()

    first = make(1)
    monkeypatch.setattr(threads, "all_cores", lambda: 1)
    assert make(1).equals(first)
    assert not make(2).equals(first)
    assert set(first["value"]) == {1, 2, 3, 4, 5}


def test_the_top_item_reaches_5_percent_and_popularity_falls_with_rank():
    data = nk.synthetic(100_000, 100_000, 2_000_000)
    counts = np.sort(np.bincount(data.pairs.indices))[::-1]
    assert counts[0] / data.n_users == pytest.approx(0.05, abs=0.005)
    ranks = np.array([10, 30, 100])
    assert counts[ranks - 1] / counts[0] == pytest.approx(21 / (ranks + 20), rel=0.2)
    assert counts[: len(counts) // 10].sum() > 0.5 * len(data)


def test_users_favor_and_like_their_own_group():
    planted = plant(2000, 1000, 40_000, groups=10, rated=True, timed=False, seed=0)
    pairs = planted.pairs
    own = planted.user_groups[pairs.row_of_entries()] == planted.item_groups[pairs.indices]
    assert own.mean() > 0.4
    assert pairs.values[own].mean() > pairs.values[~own].mean() + 0.5


@pytest.mark.parametrize(
    "wrong",
    [{"users": 0}, {"items": 2.5}, {"interactions": 10**9}, {"kind": "stars"}, {"seed": -1}],
)
def test_impossible_requests_are_refused(wrong):
    with pytest.raises(nk.NearkinError, match=next(iter(wrong))):
        nk.synthetic(**wrong)


def test_every_demo_film_has_its_own_title():
    data = nk.demo_data()
    assert data.catalog.frame["title"].drop_nulls().n_unique() == data.n_items == 160
