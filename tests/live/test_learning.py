"""The two speeds of refreshing, and replicas that share what one of them learned."""

import pytest

import nearkin as nk
from nearkin.live import fitter, import_file
from nearkin.live.fitter import Fitter
from tests.waiting import until


@pytest.fixture
def fits(monkeypatch):
    """For each time that anything is learned, whether it was calibrated too."""
    seen, fit = [], Fitter.fit

    def counted(*arguments, **options):
        result = fit(*arguments, **options)
        seen.append(bool(result.learned.rank[1]))
        return result

    monkeypatch.setattr(Fitter, "fit", counted)
    monkeypatch.setattr(fitter, "SMALL", 1000)
    return seen


@pytest.fixture
def store(location):
    import_file(nk.synthetic(200, 80, 3500, kind="ratings"), location)
    return location


def lists(model):
    return [model.recommend(user) for user in range(1, 20)]


def test_a_background_refresh_learns_nothing_and_an_explicit_one_is_a_fresh_fit(store, fits):
    with nk.open(store, refresh_every=0.01) as one, nk.open(store, refresh_every=0.01) as two:
        assert fits == [True] and lists(one) == lists(two)
        weights = one.status().weights
        one.add([("new", 3, 5), ("new", "unseen", 5), (1, 4, 1)])
        until(lambda: one.version == two.version == 2)
        assert fits == [True] and two.status().weights == weights and lists(one) == lists(two)

        assert one.refresh() == two.refresh() == 2 and fits == [True, True]
        fresh = nk.fit(nk.read(one.interactions(), scale=one.scale))
        assert lists(one) == lists(two) == lists(fresh)


def test_one_replica_learns_anew_after_an_erasure(store, fits, monkeypatch):
    monkeypatch.setattr(fitter, "URGENT_PAUSE", (0.0, 0.0))
    with nk.open(store, refresh_every=0.01) as one, nk.open(store, refresh_every=0.01) as two:
        before = one.status().learned_at
        one.forget(1)
        until(lambda: before < one.status().learned_at == two.status().learned_at)
        until(lambda: one.version == two.version == 2 and 1 not in two.data.users)
        assert fits == [True, False]
        assert lists(one) == lists(two) == lists(one.model.pinned().fit(one.data))


def test_what_was_learned_is_reused_only_while_it_is_valid(tmp_path, fits):
    path, data = tmp_path / "shop.db", nk.synthetic(200, 80, 3500, kind="ratings")
    import_file(data, path)

    def reopen(write=lambda live: None, **options):
        fits.clear()
        with nk.open(path, refresh_every=None, **options) as live:
            write(live)
        return fits

    assert reopen() == [True]
    assert reopen(lambda live: live.forget(1)) == []
    assert reopen() == [False]
    assert reopen(read_only=True, model=nk.ItemKNN()) == [True]
    assert reopen(lambda live: live.add((f"u{n}", n % 80, 3) for n in range(2000))) == []
    assert reopen() == [True]


def test_a_first_time_or_type_of_event_holds_up_no_refresh(tmp_path, fits, monkeypatch):
    import_file(nk.synthetic(200, 80, 3500), tmp_path / "shop.db")
    monkeypatch.setattr(fitter, "URGENT_PAUSE", (1e9, 0.0))
    with nk.open(tmp_path / "shop.db", refresh_every=0.01) as live:
        live.add([{"user": 1, "item": 2, "event": "view", "time": 1.7e9}])
        until(lambda: live.version == 2)
        assert fits == [True] and "view" in live.data.weaker and live.recommend(1)
        monkeypatch.setattr(fitter, "URGENT_PAUSE", (0.0, 0.0))
        until(lambda: fits == [True, True])
