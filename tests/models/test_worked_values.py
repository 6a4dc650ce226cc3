import pytest

import nearkin as nk
from tests.models.samples import FIVE, rows

PLAIN = {"min_common": 1, "significance": 0, "negative": True}


@pytest.fixture
def textbook():
    return nk.UserKNN(preset="textbook", k=3, min_common=2).fit(FIVE)


def test_alice(textbook):
    found = {each.id: each.similarity for each in textbook.similar_users("Alice")}
    expected = {"Dave": 0.0546793, "Bob": 0.0499496, "Eve": -0.0470828, "Carol": -0.0398348}
    assert list(found) == list(expected)
    assert found == pytest.approx(expected, abs=5e-8)
    assert textbook.predict("Alice", "D") == (pytest.approx(2.3512062, abs=5e-8), "neighbors", 3)


def test_the_worked_calculation_shows_each_neighbor_and_the_sum(textbook):
    worked = textbook.explain("Alice", "D").worked()
    for text in ("Dave", "0.0546793", "Bob", "Eve", "3.25 (base)", "= 2.3512062"):
        assert text in worked
    assert "Carol" not in worked


@pytest.mark.parametrize(
    ("a", "b", "similarity", "expected"),
    [
        ({"a": 5, "b": 5}, {"a": 5, "c": 5}, "cosine", 0.5),
        ({"a": 5, "b": 5}, {"a": 5, "c": 5}, "cosine_common", 1),
        ({"a": 5, "b": 5}, {"a": 5, "c": 5}, "jaccard", 1 / 3),
        (
            dict(zip("abcde", (1, 2, 3, 5, 5), strict=True)),
            {"a": 3, "b": 4, "c": 5},
            "pearson",
            0.562544,
        ),
        (
            dict(zip("abcde", (1, 2, 3, 5, 5), strict=True)),
            {"a": 3, "b": 4, "c": 5},
            "pearson_common",
            1,
        ),
    ],
)
def test_two_users(a, b, similarity, expected):
    model = nk.UserKNN(similarity=similarity, **PLAIN).fit(rows(A=a, B=b))
    assert model.similar_users("A")[0].similarity == pytest.approx(expected, abs=1e-7)


def test_opposite_items():
    data = rows(A={"x": 5, "y": 1}, B={"x": 1, "y": 5})
    model = nk.ItemKNN(similarity="adjusted_cosine", **PLAIN).fit(data)
    assert model.similar_items("x") == [("y", -1, 2, None)]


def test_zero_is_a_rating():
    model = nk.UserKNN(similarity="cosine").fit(
        rows(A={"a": 0, "b": 4}, B={"a": 4, "b": 4, "c": 4})
    )
    assert model.predict("A", "new") == (2, "unknown_item", 0)
    assert [each.item for each in model.recommend("A")] == ["c"]


def test_a_list_has_no_filler():
    data = rows(A=dict.fromkeys("abc", 5), B=dict.fromkeys("abcd", 5))
    assert [each.item for each in nk.fit(data).recommend("A", n=4)] == ["d"]


@pytest.mark.parametrize("similarity", ["pearson", "pearson_common", "spearman", "adjusted_cosine"])
def test_rounding_invents_no_neighbor(similarity):
    other = {item: at / 10 for at, item in enumerate("abcdefgh")}
    data = rows(A=dict.fromkeys("abcdefg", 0.1), B=other)
    assert nk.UserKNN(similarity=similarity, **PLAIN).fit(data).similar_users("A") == []


def test_the_shorter_id_wins_a_tie():
    data = [("u", "seed"), *(("v", item) for item in ("seed", "10", "9", "b", "B", "aa"))]
    assert [each.item for each in nk.UserKNN().fit(data).recommend("u")] == [
        "9",
        "B",
        "b",
        "10",
        "aa",
    ]


def test_unknown_ids_fall_back_to_means(textbook):
    model, mean = nk.UserKNN().fit(FIVE), sum(row[2] for row in FIVE) / len(FIVE)
    assert model.predict("Alice", "Z") == (3.25, "unknown_item", 0)
    assert model.predict("Zed", "D") == (4, "unknown_user", 0)
    assert model.predict("Zed", "Z").value == pytest.approx(mean)
    assert textbook.predict("Zed", "D").value == 3
