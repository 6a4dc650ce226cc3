"""Settings, refusals, users' own measures and the row cache."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nearkin as nk
from nearkin.kernels.sparse import Sparse
from nearkin.neighbors.cache import RowCache
from nearkin.neighbors.measures import MEASURES
from tests.models.samples import FIVE, catalog, two_tastes

EVENTS = [row[:2] for row in FIVE]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nk.UserKNN(similarty="cosine"), "Did you mean 'similarity'"),
        (lambda: nk.UserKNN(similarity="pearsen"), "Did you mean 'pearson'"),
        (lambda: nk.ItemKNN(k=0), "k must be a whole number of at least 1"),
        (lambda: nk.ItemKNN(k=2.5), "k must be a whole number"),
        (lambda: nk.ItemKNN(shrinkage=math.nan), "shrinkage must be"),
        (lambda: nk.ItemKNN(predictor="average", damping=1), "toward zero"),
        (lambda: nk.UserKNN(similarity="pearson").fit(EVENTS), "these data are events"),
        (lambda: nk.UserKNN(rank_by="rating").fit(EVENTS), "needs ratings"),
        (lambda: nk.UserKNN(beta=1).fit(FIVE), "belong to similarity 'asymmetric'"),
        (lambda: nk.UserKNN(half_life=7).fit(FIVE), "needs times"),
        (lambda: nk.fit(EVENTS).predict("Alice", "D"), "no ratings to predict"),
        (lambda: nk.fit(FIVE, threads=0), "threads must be"),
        (lambda: nk.fit(FIVE).recommend(), "Give a user or a history"),
        (lambda: nk.fit(FIVE).recommend("Alice", n=-1), "n must be"),
        (lambda: nk.fit(FIVE).recommend("Alice", variety=2), "variety must be"),
        (lambda: nk.fit(FIVE).recommend(history={"A": 9}), "outside the scale"),
        (lambda: nk.fit(FIVE).recommend(history={"A": math.nan}), "not a number"),
        (lambda: nk.fit(FIVE).recommend("Alice", category="Low"), "needs a catalog"),
        (lambda: nk.fit(nk.read(FIVE, items=catalog())).recommend("Bob", category="Lo"), "'Low'"),
        (lambda: nk.Blend([nk.EASE()]), "pairs"),
        (lambda: nk.Baseline().fit(FIVE).recommend("Alice"), "makes no lists"),
        (lambda: nk.from_settings({"model": "esae"}), "Did you mean 'ease'"),
        (lambda: nk.similarities(FIVE, between="user"), "Did you mean 'users'"),
    ],
)
def test_what_makes_no_sense_is_refused_with_the_reason(call, message):
    with pytest.raises(nk.NearkinError, match=message):
        call()


def test_a_settings_file_takes_the_keywords_names(tmp_path):
    (tmp_path / "s.toml").write_text('model = "item"\nsimilarity = "jaccard"\nk = "none"\n')
    model = nk.from_settings(tmp_path / "s.toml")
    assert repr(model) == "ItemKNN(similarity='jaccard', k=None)"


def test_a_measure_of_ones_own(tmp_path):
    nk.register_measure("dice", prepare=lambda entries: 1, finish=lambda s: 2 * s.xy / (s.a + s.b))
    data = two_tastes()
    jaccard = nk.similarities(data, similarity="jaccard", k=None).matrix.toarray()
    for search in "exact", "prune":
        dice = nk.similarities(data, similarity="dice", k=None, search=search).matrix.toarray()
        np.testing.assert_allclose(dice, 2 * jaccard / (1 + jaccard))

    nk.UserKNN(similarity="dice").fit(data).save(tmp_path / "model")
    assert nk.load(tmp_path / "model").recommend("person1")
    del MEASURES["dice"]
    with pytest.raises(nk.NearkinError, match=r"'dice'.*register_measure"):
        nk.load(tmp_path / "model")


def test_a_measure_that_cannot_work_is_refused():
    with pytest.raises(nk.NearkinError, match="built-in"):
        nk.register_measure("cosine", finish=lambda sums: sums.xy)
    with pytest.raises(nk.NearkinError, match="cannot compile"):
        nk.register_measure("broken", finish=lambda sums: sums.nothing)


def test_the_row_cache_is_bounded_and_keeps_what_was_used_last():
    cache, computed = RowCache(capacity=20_000), []

    def get(code):
        def compute():
            computed.append(code)
            return Sparse.of([0, 100], np.full(100, code), np.ones(100))

        return cache.get(code, compute).indices[0]

    codes = [code % 50 for code in range(1000)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(get, codes)) == codes
    assert 0 < cache.nbytes <= 20_000
    computed.clear()
    assert [get(code) for code in (77, 78, 77, 78)] == [77, 78, 77, 78]
    assert computed == [77, 78]


def test_results_show_as_tables_in_which_text_stays_text():
    model = nk.fit([(user, f"<b>{item}\x1b", rating) for user, item, rating in FIVE])
    why = model.explain("Alice", "<b>D\x1b")
    for shown in model.recommend("Alice"), model.similar_items("<b>A\x1b"), why, why.rating:
        html = shown._repr_html_()
        assert "<table>" in html
        assert "&lt;b&gt;" in html
        assert "<b>" not in html
    assert "\x1b" not in str(why) + why.worked()
