"""What the default model learns of its own weights."""

from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import nearkin as nk
from nearkin import progress
from nearkin.calibration import holdout

DAY = 86400


def series(users=1200, seed=0):
    """Each user goes through a run of items in order, so only the latest says what is next."""
    random = np.random.default_rng(seed)
    steps = np.tile(np.arange(8), users)
    items = (random.integers(300, size=users).repeat(8) + steps) % 300
    days = random.uniform(0, 20, users).repeat(8) + 10 * steps
    return pl.DataFrame(
        {"user": np.arange(users).repeat(8), "item": items, "time": 1.7e9 + days * DAY}
    )


@pytest.fixture(scope="module")
def tastes():
    return nk.synthetic(2500, 600, 50_000, times=True)


@pytest.fixture(scope="module")
def fitted(tastes):
    return nk.fit(tastes)


def test_order_gets_the_weight_where_order_decides():
    model = nk.fit(series())
    assert max(model.weights, key=model.weights.get) == "follows"
    found = model.recommend(history=[10, 11, 12, 13], n=1, why=True)
    assert found[0].item == 14
    assert found.reasons[0].startswith("Often chosen after item 13")
    assert "after" not in model.reasons(items=[9], history=[10, 11])[0]


def test_a_signal_that_does_not_help_is_neither_fitted_nor_kept(tastes):
    class Noise(nk.ItemSignal):
        name, fits = "noise", 0

        def learn(self):
            Noise.fits += 1
            return np.random.default_rng(0).random((self.corpus.data.n_items,) * 2) ** 20

    model = nk.fit(tastes, signals=["learned", Noise])
    model.recommend(1)
    assert model.weights.keys() == {"learned", "popularity"}
    assert Noise.fits == 1  # For the trial alone.


def test_a_fit_is_repeatable_and_its_pinned_settings_give_the_same_lists(tastes, fitted):
    again = nk.fit(tastes.log.to_frame().sample(fraction=1, shuffle=True, seed=1), threads=1)
    assert again.pinned().spec() == fitted.pinned().spec()
    pinned = nk.from_settings(fitted.pinned().spec()).fit(tastes)
    assert_frame_equal(pinned.recommend_many(), fitted.recommend_many(), check_exact=True)


def test_a_few_more_rows_leave_the_weights_and_lists_much_as_they_were(tastes, fitted):
    earlier = nk.fit(tastes.until(np.quantile(tastes.times, 0.99)))
    for name in (fitted.weights.keys() | earlier.weights.keys()) - {"popularity"}:
        assert earlier.weights.get(name, 0) == pytest.approx(fitted.weights.get(name, 0), abs=0.25)
    old, new = (model.recommend_many().select("user", "item") for model in (earlier, fitted))
    assert len(old.join(new, ["user", "item"])) > 0.75 * len(new)


@pytest.mark.parametrize("repeats", [False, True])
def test_large_data_are_calibrated_on_whole_histories_of_some_users(tastes, repeats, monkeypatch):
    monkeypatch.setattr(holdout, "_ENOUGH_PAIRS", 20_000)
    monkeypatch.setattr(holdout, "_ENOUGH_PAIRS_EACH", 1)
    rows = tastes.log.to_frame()
    data = nk.read(pl.concat([rows, rows.head(100 * repeats)]))
    sample = holdout.sampled(nk.models.Corpus(data)).data.to_frame()
    assert len(sample) == pytest.approx(20_000, rel=0.1)
    whole = data.to_frame().filter(pl.col("user").is_in(sample["user"].implode()))
    assert_frame_equal(sample, whole)


def test_what_is_given_is_kept(tastes):
    model = nk.fit(tastes, weights={"learned": 2, "votes": 1}, trend=0.25)
    spec = model.pinned().spec()
    assert (spec["weights"], spec["trend"]) == ({"learned": 2, "votes": 1}, 0.25)
    assert nk.fit(tastes, effort="quick").weights.keys() == {"votes", "popularity"}


def test_tiny_data_get_the_same_weights_whatever_they_hold():
    first, second = (nk.fit(nk.synthetic(40, 30, 300, seed=seed)).weights for seed in (1, 2))
    assert first == second
    assert first["learned"] > first["votes"] > first["popularity"] > 0


def test_a_fit_reports_its_progress_and_can_be_stopped_there(tastes):
    labels = []

    @contextmanager
    def watcher(label, total):
        labels.append(label)
        if label == "Trying signals":
            raise KeyboardInterrupt
        yield lambda amount: None

    with progress.watching(watcher), pytest.raises(KeyboardInterrupt):
        nk.fit(tastes)
    assert "Finding factors" in labels


def test_a_refit_keeps_the_costly_signals_by_item(tastes, fitted, monkeypatch):
    rows = tastes.log.to_frame()
    first = rows.head(1).with_columns(item=pl.lit(0, rows["item"].dtype))  # It renumbers all.
    newer = nk.read(pl.concat([rows, first]))
    state = fitted.learned_state()
    monkeypatch.setattr("nearkin.signals.learned._Solver.solve", None)
    monkeypatch.setattr("nearkin.signals.factors.singular_vectors", None)
    for model in fitted.refit(newer), nk.models.from_learned_state(state, newer):
        assert model.weights == fitted.weights
        assert model.data.n_items == tastes.n_items + 1
        old, new = ({each.item for each in one.recommend(77)} for one in (fitted, model))
        assert len(old & new) >= 9


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"weights": {"lerned": 1}}, "Did you mean 'learned'"),
        ({"weights": {"learned": -1}}, "weight of learned must be a number"),
        ({"signals": {"learned": {"penalty": 3}}}, "Unknown setting 'penalty'"),
        ({"event_weights": {"purchase": 2}}, "weaker event 'purchase'"),
        ({"short_weights": {"votes": 1}}, "give votes a weight"),
        ({"ranker": nk.EASE(), "weights": {"votes": 1}}, "one or the other"),
    ],
)
def test_wrong_weights_are_refused(settings, message):
    with pytest.raises(nk.NearkinError, match=message):
        nk.Auto(**settings)
