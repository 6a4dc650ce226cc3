"""Signals and models that are defined outside the package."""

from dataclasses import dataclass

import pytest
from sklearn.base import clone

import nearkin as nk
from tests.models.samples import two_tastes


@dataclass(frozen=True)
class Strength:
    power: float = 1.0


class Together(nk.ItemSignal):
    name, schema = "together", Strength
    reason = "It is often chosen with {items}."

    def learn(self):
        pairs = self.corpus.data.to_sparse().matrix
        return (pairs.T @ pairs).power(self.settings.power)


class FewNeighbors(nk.UserKNN):
    def __init__(self, few=2):
        super().__init__(similarity="cosine", k=few)


MODELS = [
    nk.SignalModel(Together, power=2),
    nk.Blend([(Together, 1), (FewNeighbors(3), 0.5)], normalize=True),
    nk.Auto(signals=["learned", Together]),
    FewNeighbors(3),
]


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_it_is_fitted_explained_copied_saved_and_loaded(model, tmp_path):
    model.fit(two_tastes()).save(tmp_path / "model")
    expected = model.recommend("person1")
    assert model.explain("person1", expected[0].item).ranking.total == pytest.approx(
        expected[0].score
    )
    copies = clone(model), nk.from_settings(model.spec())
    for twin in nk.load(tmp_path / "model"), *(each.fit(two_tastes()) for each in copies):
        assert type(twin) is type(model)
        assert twin.recommend("person1") == expected


def test_what_a_signal_learned_is_saved_with_it(tmp_path, monkeypatch):
    nk.SignalModel("together").fit(two_tastes()).save(tmp_path / "model")
    monkeypatch.setattr(Together, "learn", None)
    found = nk.load(tmp_path / "model").recommend("person1", why=True)
    assert found.reasons[0].startswith("It is often chosen with item i")


def test_a_subclass_is_evaluated_as_itself():
    models = {
        "few": FewNeighbors(1),
        "same": nk.UserKNN(similarity="cosine", k=1),
        "parent": nk.UserKNN(),
    }
    ndcg = dict(
        nk.evaluate(two_tastes(), models, "holdout").to_frame().select("model", "ndcg").rows()
    )
    assert ndcg["few"] == ndcg["same"] != ndcg["parent"]


def test_scikit_learn_sets_a_models_settings():
    model = clone(nk.ItemKNN(k=5, threads=1)).set_params(k=7)
    assert (model.settings.k, model.get_params()) == (7, {"k": 7, "threads": 1})


def test_a_built_in_name_cannot_be_taken_and_an_absent_class_is_named():
    with pytest.raises(nk.NearkinError, match="'learned' is a built-in name"):
        type("Mine", (nk.ItemSignal,), {"name": "learned"})
    with pytest.raises(nk.NearkinError, match=r"'Absent'.*must be imported first"):
        nk.from_settings({"model": "Absent"})
