"""The shortcuts for large data and large batches must not change any answer."""

import numpy as np
import polars as pl
import pytest

import nearkin as nk
from nearkin.neighbors import search


@pytest.fixture(scope="module")
def ratings():
    return nk.synthetic(400, 600, 12_000, kind="ratings")


@pytest.mark.parametrize("axis", ["users", "items"])
@pytest.mark.parametrize("similarity", ["cosine", "adjusted_cosine", "asymmetric"])
@pytest.mark.parametrize("how", [{}, {"search": "prune", "candidates": 20}])
def test_an_index_of_bytes_gives_the_same_neighbors(ratings, monkeypatch, similarity, axis, how):
    settings = {"similarity": similarity, "iuf": True, "threshold": 0.05, "k": 10, **how}
    expected = nk.similarities(ratings, axis, **settings).matrix.toarray()
    monkeypatch.setattr(search, "_CACHED_VALUES", 1000)
    found = nk.similarities(ratings, axis, **settings).matrix.toarray()
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("model", [nk.UserKNN, nk.ItemKNN])
@pytest.mark.parametrize("scope", ["per_target", "global"])
@pytest.mark.parametrize("similarity", ["adjusted_cosine", "jaccard"])
def test_a_user_s_ratings_of_all_items_are_the_single_ones(ratings, model, scope, similarity):
    fitted = model(similarity=similarity, scope=scope, k=5, negative=True).fit(ratings)
    items = list(ratings.items)
    found = fitted.predict_many(pl.DataFrame({"user": 7, "item": items}))["prediction"]
    np.testing.assert_allclose(found[::5], [fitted.predict(7, item).value for item in items[::5]])
