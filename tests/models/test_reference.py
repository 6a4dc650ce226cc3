"""The kernels against the dense reference, across all settings."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nearkin as nk
from tests.models.reference import CENTERED, MEASURES, Reference

LEVELS = [None, (1, 2, 3, 4, 5), (4, 5), (0, 1, 2, 10), (-2, -1, 0, 1, 2), (0.1, 0.2, 0.7), (3,)]
MODELS = {"users": nk.UserKNN, "items": nk.ItemKNN}


def random_table(random, shape, density, levels):
    """Few levels make exact ties, constant rows and users with one rating common."""
    table = random.choice(levels or (1,), shape).astype(float)
    table[random.integers(shape[0])] = table[0, 0]
    blank = random.random(shape) > density
    blank[0, 0] = False
    table[blank] = np.nan
    return table[~blank.all(1)][:, ~blank.all(0)]


def as_data(table, levels):
    rows = [(int(u), int(i), table[u, i]) for u, i in np.argwhere(~np.isnan(table))]
    if levels is None:
        return nk.read([row[:2] for row in rows])
    return nk.read(rows, scale=(min(levels), max(levels)))


@st.composite
def cases(draw, similarity):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))

    def one(*options):
        return options[random.integers(len(options))]

    levels = one(*LEVELS[similarity in CENTERED :])
    table = random_table(random, random.integers(2, 11, 2), one(0.3, 0.6, 0.9), levels)
    options = {
        "iuf": one(False, False, True),
        "shrinkage": one(0, 0, 2.5),
        "amplify": one(1, 1, 2.5, 0.5),
        "k": one(1, 2, 3, 50, None),
        "threshold": one(0, 0, 0.03, 0.5),
        "negative": one(False, True),
        "scope": one("per_target", "global"),
        "predictor": one("average", "mean", "zscore", "baseline"),
        "rank_by": one("votes", "rating" if levels else "votes"),
    }
    options |= one({}, {"min_common": 1, "significance": 0}, {"min_common": 2, "significance": 4})
    if options["predictor"] != "average":
        options["damping"] = one(0, 0.3)
    if similarity == "asymmetric":
        options |= {name: one(0, 0.5, 0.7, 1) for name in ("alpha", "beta", "gamma")}
    return table, levels, options


def assert_same(found, expected):
    assert [row[0] for row in found] == [row[0] for row in expected]
    assert [row[1] for row in found] == pytest.approx([row[1] for row in expected], abs=1e-7)


@pytest.mark.parametrize("axis", MODELS)
@pytest.mark.parametrize("similarity", MEASURES)
@settings(max_examples=25)
@given(st.data())
def test_every_answer_matches_the_reference(similarity, axis, source):
    table, levels, options = source.draw(cases(similarity))
    data = as_data(table, levels)
    reference = Reference(table, data.scale, axis, similarity, **options)
    model = MODELS[axis](similarity=similarity, **options).fit(data)

    similar = model.similar_users if axis == "users" else model.similar_items
    matrix = nk.similarities(data, axis, similarity=similarity, **options).matrix.toarray()
    for row in range(len(reference.rows)):
        assert_same(similar(row, n=4), reference.neighbors(row, 4))
        kept = sorted(reference.neighbors(row, options["k"]))
        assert_same([(at, matrix[row, at]) for at in np.flatnonzero(matrix[row])], kept)

    lists = model.recommend_many(n=4)
    for user, ratings in enumerate(table):
        expected = reference.recommend(user, 4)
        assert_same(model.recommend(user, n=4), expected)
        assert_same(lists.filter(user=user).select("item", "score").rows(), expected)
        history = {item: r for item, r in enumerate(ratings.tolist()) if r == r}
        assert_same(model.recommend(user, n=4, history=history), expected)
        for item, score in expected[:1]:
            assert model.explain(user, item).ranking.total == pytest.approx(score, abs=1e-7)

    if levels:
        pairs = list(np.ndindex(table.shape))
        values, supports = zip(*(reference.predict(*pair) for pair in pairs), strict=True)
        expected = np.clip(values, *data.scale)
        assert model.predict_many(pairs)["prediction"].to_numpy() == pytest.approx(expected)
        for at in range(0, len(pairs), 5):
            value, _, support = model.predict(*pairs[at])
            assert (value, support) == (pytest.approx(expected[at]), supports[at])
            assert model.explain(*pairs[at]).rating.total == pytest.approx(value)


@pytest.mark.parametrize("levels", [None, (0.5, 1, 3, 4.5, 5), (1.1, 2.3)])
@pytest.mark.parametrize("k", [1, 50, 700])
@pytest.mark.parametrize("density", [0.01, 0.3])
def test_large_tables_match_a_dense_product(levels, k, density):
    """Sizes at which the panel, the grouped selection and both scans come into play."""
    random = np.random.default_rng(k)
    table = random_table(random, (900, 150), density * 2 * random.random(150), levels)
    rows = np.nan_to_num(table)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    cosines = rows @ rows.T
    np.fill_diagonal(cosines, 0)
    order = np.argsort(-cosines.round(10), axis=1, kind="stable")
    np.put_along_axis(cosines, order[:, k:], 0, axis=1)
    found = nk.similarities(as_data(table, levels), similarity="cosine", k=k).matrix.toarray()
    np.testing.assert_allclose(found, cosines, atol=1e-9)
