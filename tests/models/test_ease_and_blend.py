import numpy as np
import pytest
import scipy.sparse

import nearkin as nk
from nearkin import memory
from tests.models.samples import two_tastes


def scores(model, user):
    return {each.item: each.score for each in model.recommend(user, n=1000)}


@pytest.mark.parametrize("shape", [(300, 150), (140, 260)])
def test_ease_matches_its_closed_form(shape):
    table = (np.random.default_rng(0).random(shape) < 0.2).astype(float)
    inverse = np.linalg.inv(table.T @ table + 20 * np.eye(shape[1]))
    weights = np.eye(shape[1]) - inverse / inverse.diagonal()
    expected = (table @ weights * (table == 0))[7]
    found = scores(nk.EASE(regularization=20).fit(scipy.sparse.csr_matrix(table)), 7)
    positive = {item: expected[item] for item in np.flatnonzero(expected > 0)}
    assert found == pytest.approx(positive, abs=1e-6)


def test_jobs_too_large_for_memory_are_refused_with_their_size(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 10**8)
    with pytest.raises(nk.NearkinError, match=r"EASE on 20,000 items .* 4\.8 GB.*ItemKNN"):
        nk.EASE().fit(scipy.sparse.identity(20_000, format="csr"))
    with pytest.raises(nk.NearkinError, match=r"all neighbors for each of 20,000 users .* 9\.6 GB"):
        nk.similarities([(user, "hit") for user in range(20_000)], k=None)


def test_a_blend_is_the_weighted_sum_of_its_parts():
    data = nk.read(two_tastes())
    by_user, by_item = nk.UserKNN().fit(data), nk.ItemKNN().fit(data)
    blend = nk.Blend([(nk.UserKNN(), 3), (nk.ItemKNN(), 1)]).fit(data)
    a, b = scores(by_user, "person1"), scores(by_item, "person1")
    expected = {item: 3 * a.get(item, 0) + b.get(item, 0) for item in a | b}
    assert scores(blend, "person1") == pytest.approx(expected)
    a, b = (model.predict("person1", "i7").value for model in (by_user, by_item))
    assert blend.predict("person1", "i7").value == pytest.approx(0.75 * a + 0.25 * b)
