import numpy as np
import pytest

import nearkin as nk
from nearkin.data.corpus import Corpus
from nearkin.neighbors.similarities import search_between
from tests.models.reference import MEASURES
from tests.models.samples import FIVE, two_tastes

SEARCHES = ["svd", "lsh", "cluster", "prune"]


@pytest.fixture(scope="module")
def planted():
    return nk.synthetic(1500, 1200, 40_000, groups=10)


@pytest.mark.parametrize("axis", ["users", "items"])
@pytest.mark.parametrize("similarity", MEASURES)
def test_with_every_row_a_candidate_rescoring_is_exact(similarity, axis):
    settings = {"similarity": similarity, "negative": True, "iuf": True, "k": 7}
    exact = nk.similarities(two_tastes(), axis, **settings).matrix
    found = nk.similarities(two_tastes(), axis, search="prune", candidates=500, **settings).matrix
    np.testing.assert_allclose(found.toarray(), exact.toarray(), atol=1e-9)


@pytest.mark.parametrize("axis", ["users", "items"])
@pytest.mark.parametrize("search", SEARCHES)
def test_few_candidates_find_true_similarities_far_above_chance(planted, search, axis):
    everything = nk.similarities(planted, axis, k=None).matrix.toarray()
    nearest = nk.similarities(planted, axis, k=10).matrix.toarray() > 0
    found = nk.similarities(planted, axis, k=10, search=search, candidates=60).matrix.toarray()
    np.testing.assert_allclose(found[found > 0], everything[found > 0])
    recall, chance = (found[nearest] > 0).mean(), 60 / len(found)
    assert 3 * chance < recall < 1


@pytest.mark.parametrize("model", [nk.UserKNN, nk.ItemKNN])
@pytest.mark.parametrize("search", SEARCHES)
def test_tiny_data_give_the_exact_answers(search, model):
    for data in FIVE, [("u", "a", 5), ("v", "a", 5), ("v", "b", 4)], [("u", "a", 3)]:
        exact = model(similarity="cosine").fit(data)
        found = model(similarity="cosine", search=search, candidates=50).fit(data)
        for history in {"A": 5}, {"a": 5}:
            expected = [(r.item, pytest.approx(r.score)) for r in exact.recommend(history=history)]
            assert [r[:2] for r in found.recommend(history=history)] == expected


def test_the_reduced_space_can_give_the_similarity_itself():
    # With as many components as items, that space keeps every cosine.
    settings = {"similarity": "cosine", "search": "svd", "rescore": False, "k": 3}
    exact = nk.similarities(FIVE, similarity="cosine", k=3).matrix.toarray()
    np.testing.assert_allclose(nk.similarities(FIVE, **settings).matrix.toarray(), exact, atol=1e-5)
    assert abs(nk.similarities(FIVE, components=2, **settings).matrix.toarray() - exact).max() > 0.1


def test_an_inverted_file_survives_saving(tmp_path):
    model = nk.UserKNN(search="svd", components=8, candidates=300).fit(
        nk.synthetic(11_000, 300, 60_000)
    )
    model.save(tmp_path / "model")
    assert model.recommend(5)
    assert nk.load(tmp_path / "model").recommend(5) == model.recommend(5)


@pytest.fixture(scope="module")
def many_tastes():
    """Far more groups than components, and columns so long that approximation pays."""
    return Corpus(nk.synthetic(150_000, 1500, 3_000_000, groups=20))


@pytest.mark.parametrize("search", SEARCHES)
def test_a_search_widens_until_it_finds_most_neighbors(many_tastes, search):
    settings = {"similarity": "asymmetric", "beta": 0.7, "gamma": 0.7, "k": 100, "components": 2}
    queries = many_tastes.users.queries(np.arange(0, 150_000, 500, dtype=np.int32))

    def finding(**more):
        found = search_between(many_tastes, "users", settings | more)
        return found, found.nearest(queries, 100, ordered=True).values.reshape(-1, 100)

    weakest = finding()[1][:, -1:] * (1 - 1e-9)
    assert (finding(search=search, candidates=300)[1] >= weakest).mean() < 0.85
    widened, similarities = finding(search=search)
    assert widened.n_candidates > 300
    assert 0.87 < (similarities >= weakest).mean() < 1


@pytest.mark.parametrize("search", SEARCHES)
def test_a_search_that_would_save_nothing_is_exact(planted, search):
    found, exact = (nk.similarities(planted, search=each).matrix for each in (search, "exact"))
    assert (found != exact).nnz == 0


def test_ratings_rest_on_all_who_rated_the_item():
    data = nk.synthetic(150_000, 1500, 3_000_000, kind="ratings", groups=20)
    settings = {"similarity": "asymmetric", "beta": 0.7, "gamma": 0.7}
    exact, found = (nk.UserKNN(search=s, **settings).fit(data) for s in ("exact", "prune"))
    assert not found.finder("users").exact
    assert found.predict(1, 700) == exact.predict(1, 700)
