import numpy as np
import pytest

import nearkin as nk
from nearkin.models import Additive
from nearkin.models.auto import default_predictor


@pytest.fixture(scope="module")
def ratings():
    return nk.synthetic(400, 200, 12_000, kind="ratings", times=True, seed=2)


def test_corrections_add_up(ratings):
    parts = [(nk.UserKNN(damping=5), 0.4), (nk.ItemKNN(predictor="baseline", damping=5), 1.3)]
    pairs = ratings.to_frame().select("user", "item").head(200)

    def predicted(model):
        return model.fit(ratings).predict_many(pairs)["prediction"].to_numpy()

    base, user, item = map(predicted, (nk.Baseline(), parts[0][0], parts[1][0]))
    unclipped = (np.abs(np.array([base, user, item]) - 3) < 2).all(axis=0)
    expected = (base + 0.4 * (user - base) + 1.3 * (item - base)).clip(1, 5)
    assert unclipped.sum() > 150
    assert predicted(Additive(parts))[unclipped] == pytest.approx(expected[unclipped])


@pytest.mark.parametrize("who", [{"user": 3}, {"user": "stranger"}, {"history": {1: 5, 2: 1}}])
def test_reasons_add_up_with_one_term_for_each_neighbor(ratings, who):
    model = default_predictor().fit(ratings)
    for item in (5, 40, "unknown"):
        parts = model.explain(item=item, **who).rating
        total = (
            parts.base + sum(t.contribution for t in parts.terms) + sum(parts.adjustments.values())
        )
        assert total == pytest.approx(model.predict(item=item, **who).value)
        assert len({(t.signal, t.kind, t.neighbor) for t in parts.terms}) == len(parts.terms)


def test_it_survives_saving(ratings, tmp_path):
    model = default_predictor().fit(ratings)
    model.save(tmp_path / "model")
    assert nk.load(tmp_path / "model").predict(3, 5) == model.predict(3, 5)


def test_a_part_must_predict(ratings):
    with pytest.raises(nk.NearkinError, match="Popular predicts no ratings"):
        Additive([(nk.Popular(), 1)]).fit(ratings)


@pytest.mark.parametrize("name", ["movielens-small/ratings.csv", "movietweetings/ratings.dat"])
def test_it_beats_biases_on_real_ratings(public_data, name):
    result = nk.evaluate(public_data / name, default_predictor(), "holdout", metrics="ratings")
    assert [finding.standing for finding in result.findings] == ["better"]
