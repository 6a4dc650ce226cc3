import json

import numpy as np
import polars as pl
import pytest

import nearkin as nk
from nearkin.neighbors.search import Search
from nearkin.tuning import tuning

UNHURRIED = 10_000


@pytest.fixture(scope="module")
def tuned(ratings):
    return nk.tune(ratings, UNHURRIED, trials=15)


def test_the_best_is_unfitted_and_won_on_validation(tuned):
    with pytest.raises(nk.NearkinError, match="not fitted"):
        tuned.best.recommend(1)
    trials = tuned.to_frame()
    lists, errors = trials.filter(metric="ndcg"), trials.filter(metric="rmse")
    assert set(lists["model"]) == {"default", "user", "item", "ease", "blend"}
    winners = (
        lists["settings"][lists["score"].arg_max()],
        errors["settings"][errors["score"].arg_min()],
    )
    expected = nk.from_settings({"model": "auto"} | json.loads(winners[0]) | json.loads(winners[1]))
    assert tuned.best.spec() == expected.spec()


def test_the_settings_file_gives_the_reported_figures(tuned, ratings, tmp_path):
    tuned.save(tmp_path / "settings.toml")
    again = nk.evaluate(ratings, nk.from_settings(tmp_path / "settings.toml")).to_frame()
    reported = tuned.evaluation.to_frame().filter(model="Tuned")
    assert again.select("ndcg", "rmse").row(0) == reported.select("ndcg", "rmse").row(0)
    assert "for the default" in str(tuned)


def test_test_data_have_no_say_in_the_choice(events):
    lot = np.random.default_rng(0).integers(10, size=len(events))
    first, second = (
        nk.tune(events.select(lot > 1), UNHURRIED, test=events.select(lot == part), trials=10)
        for part in (0, 1)
    )
    assert first.to_frame().drop("seconds").equals(second.to_frame().drop("seconds"))
    assert first.evaluation.to_frame()["ndcg"][0] != second.evaluation.to_frame()["ndcg"][0]


@pytest.mark.parametrize(("split", "searches"), [(nk.Split("kfold", 3), 3), ("time", 1)])
def test_no_search_sees_a_pair_that_its_winner_is_tested_on(ratings, monkeypatch, split, searches):
    seen = []

    class Watched(tuning.Validation):
        def __init__(self, plan, train, *others):
            seen.append(set(train.to_frame().select("user", "item").rows()))
            super().__init__(plan, train, *others)

    monkeypatch.setattr(tuning, "Validation", Watched)
    result = nk.tune(ratings, UNHURRIED, split, trials=1, metrics="ratings")
    assert len(seen) == searches
    for fold, exam in enumerate(result.evaluation.experiment.folds()):
        assert not seen[min(fold, searches - 1)] & set(exam.rated_pairs.rows())


def test_trials_share_similarities(events, monkeypatch):
    built, build = [], Search.table_span
    monkeypatch.setattr(Search, "table_span", lambda self: built.append(self) or build(self))
    validation = tuning.Validation(nk.evaluate(events).experiment, events, 1000, None)
    item, user = {"model": "item", "k": 20}, {"model": "user"}
    built.clear()
    for weight in (0.2, 0.5, 1.0):
        parts = [item | {"weight": weight}, user]
        validation.list_score({"model": "blend", "parts": parts}, "ndcg")
    assert len(built) == len(validation.exams)


def test_the_time_ends_a_search_of_many_trials(events):
    assert len(nk.tune(events, 0.1, trials=10**6).to_frame()) < 100


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"seconds": 0}, "seconds must be"), ({"objective": "recal"}, "Did you mean 'recall'")],
)
def test_bad_arguments_say_why(events, options, cause):
    with pytest.raises(nk.NearkinError, match=cause):
        nk.tune(events, **options)


def test_too_little_to_split_twice_says_why():
    with pytest.raises(nk.NearkinError, match="splits the training part again"):
        nk.tune(pl.DataFrame({"user": np.arange(55) % 5, "item": np.arange(55) % 12}))
