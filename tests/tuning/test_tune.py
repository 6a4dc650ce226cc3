import json
from math import log

import numpy as np
import polars as pl
import pytest

import nearkin as nk
from nearkin.errors import SettingError
from nearkin.signals.votes import UserVotes
from nearkin.tuning import validation
from nearkin.tuning.search import Budget, best, search

UNHURRIED = 10_000
RATINGS = nk.synthetic(300, 150, 9000, kind="ratings", times=True, seed=2)
EVENTS = nk.synthetic(300, 150, 5000, seed=1)


def pairs(data):
    return set(data.to_frame().select("user", "item").rows())


def test_the_search_climbs_to_the_top_and_stays_in_range():
    def score(spec):
        if spec["activity"] > 1:
            raise SettingError("out of range")
        return spec["activity"] - abs(log(spec["parts"][0]["k"] / 400))

    start = {"activity": 0.4, "parts": [{"k": 50, "beta": 0.7}]}
    trials = search(start, score, Budget(UNHURRIED, None, lambda share: None))
    assert best(trials).spec == {"activity": 0.9, "parts": [{"k": 400, "beta": 0.7}]}
    assert len(search(start, score, Budget(UNHURRIED, 4, lambda share: None))) == 4
    assert len(search(start, score, Budget(1e-9, None, lambda share: None))) == 1


def test_a_lead_that_is_only_luck_leaves_the_default():
    random = np.random.default_rng(0)
    tasteless = {"user": random.integers(300, size=5000), "item": random.integers(100, size=5000)}
    tuned = nk.tune(pl.DataFrame(tasteless), UNHURRIED, trials=20)
    scores = tuned.to_frame()["score"]
    assert scores.max() > scores[0]
    assert tuned.best.spec() == nk.Auto().spec()
    assert "The default stays for lists. The best trial did not hold up" in tuned.verdict


def test_a_real_gain_is_kept_and_its_file_gives_the_reported_figures(monkeypatch, tmp_path):
    poor = nk.Additive([(nk.UserKNN(k=2, predictor="baseline"), 2)])
    monkeypatch.setattr("nearkin.models.auto.default_predictor", lambda *effort: poor)
    tuned = nk.tune(RATINGS, UNHURRIED, "holdout", trials=12, metrics="ratings")
    assert "On test data, tuning helped" in str(tuned)
    trials = tuned.to_frame()
    winner = json.loads(trials["settings"][trials["score"].arg_min()])
    assert tuned.best.spec() == {"model": "auto"} | winner
    with pytest.raises(nk.NearkinError, match="not fitted"):
        tuned.best.recommend(1)

    tuned.save(tmp_path / "settings.toml")
    again = nk.evaluate(RATINGS, tmp_path / "settings.toml", "holdout", metrics="ratings")
    assert again.to_frame()["rmse"][0] == tuned.evaluation.to_frame()["rmse"][0]


def test_a_tuned_signal_leaves_the_weights_to_calibration(monkeypatch):
    monkeypatch.setattr("nearkin.models.auto.BUILT_IN", [UserVotes])
    monkeypatch.setattr(validation, "BUILT_IN", [UserVotes])
    monkeypatch.setattr(UserVotes, "variants", lambda corpus: [{"similarity": "cosine", "k": 1}])
    spec = nk.tune(EVENTS, UNHURRIED, trials=12).best.spec()
    assert spec["signals"]["votes"]["k"] >= 8
    assert "weights" not in spec


def test_test_data_have_no_say_in_the_choice():
    lot = np.random.default_rng(0).integers(10, size=len(EVENTS))
    first, second = (
        nk.tune(EVENTS.select(lot > 1), UNHURRIED, test=EVENTS.select(lot == part), trials=5)
        for part in (0, 1)
    )
    assert first.to_frame().drop("seconds").equals(second.to_frame().drop("seconds"))
    assert first.evaluation.to_frame()["ndcg"][0] != second.evaluation.to_frame()["ndcg"][0]


@pytest.mark.parametrize(("split", "searches"), [(nk.Split("kfold", 2), 2), ("time", 1)])
def test_a_search_sees_neither_the_confirmation_nor_the_test(monkeypatch, split, searches):
    seen, searched = [], validation._searched

    def watched(outer, fold, *others):
        searching = pairs(fold.train) | pairs(fold.test)
        confirming = pairs(next(outer.folds()).test)
        assert not searching & confirming
        seen.append(searching | confirming)
        return searched(outer, fold, *others)

    monkeypatch.setattr(validation, "_searched", watched)
    nk.tune(RATINGS, UNHURRIED, split, trials=1, metrics="ratings")
    assert len(seen) == searches
    for at, (_, test) in enumerate(nk.split(RATINGS, split)):
        assert not seen[min(at, searches - 1)] & pairs(test)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"seconds": 0}, "seconds must be"), ({"objective": "recal"}, "Did you mean 'recall'")],
)
def test_bad_arguments_say_why(options, cause):
    with pytest.raises(nk.NearkinError, match=cause):
        nk.tune(EVENTS, **options)


def test_too_little_to_split_twice_says_why():
    with pytest.raises(nk.NearkinError, match="splits the training part again"):
        nk.tune(pl.DataFrame({"user": np.arange(55) % 5, "item": np.arange(55) % 12}))
