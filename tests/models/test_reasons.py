import re

import polars as pl
import pytest

import nearkin as nk
from tests.models.samples import FIVE, rows


def test_the_default_prediction_can_be_checked_by_hand():
    rating = nk.fit(FIVE).explain("Alice", "D").rating
    text = str(rating)
    assert text.count("base = ") == 1
    assert "\nitem A " in text
    assert "\nuser Bob " in text
    for term in rating.terms:
        if term.signal == "factors":
            assert term.contribution == pytest.approx(0.7 * term.similarity * term.offer, abs=1e-6)
            continue
        part = rf"for {term.kind}s, with contributions times ([\d.]+):.*?damping = ([\d.]+)"
        weight, divisor = map(float, re.search(part, text, re.DOTALL).groups())
        assert term.contribution == pytest.approx(weight * term.similarity * term.offer / divisor)


@pytest.mark.parametrize(
    ("model", "user", "item", "basis", "value"),
    [
        (nk.UserKNN(), "Alice", "?", "mean of the user", 3.25),
        (nk.UserKNN(), "?", "A", "mean of the item", 3.75),
        (nk.UserKNN(), "?", "?", "overall mean", 3.4),
        (nk.ItemKNN(threshold=1), "Alice", "D", "mean of the item", 4),
        (nk.ItemKNN(threshold=1, predictor="average"), "Alice", "D", "mean of the user", 3.25),
        (nk.UserKNN(preset="textbook"), "?", "A", "middle of the scale", 3),
    ],
)
def test_a_fallback_says_what_its_number_is(model, user, item, basis, value):
    rating = model.fit(FIVE).explain(user, item).rating
    assert str(rating) == f"base = {basis}\n{value:g} (base) = {value:g}"


def test_a_sentence_about_a_rating_hears_those_who_disliked_the_item():
    taste = {"a": 5, "b": 4, "c": 1}
    data = rows(me=taste, fan=taste | {"x": 5}, foe=taste | {"x": 1})
    why = nk.UserKNN().fit(data).explain("me", "x")
    assert re.fullmatch(r".* the 2 people most like you rated it, 3\.0 on average\.", str(why))
    assert why.sentence() == "People with tastes like yours liked it."
    assert re.fullmatch(r"2 people .* rated it, 3\.0 on average\.", str(why.of_rating()))
    assert why.of_rating().rating == why.rating


@pytest.mark.parametrize("model", [nk.Auto(), nk.ItemKNN()])
def test_a_blocked_item_is_named_only_when_there_is_no_other(model):
    orders = [(user, item) for user in "abc" for item in ("POST", "cup", "saucer")]
    blocked = pl.DataFrame({"item": ["POST"], "available": [False]})
    model.fit(nk.read(orders, items=blocked))
    for history, named in (["POST", "cup"], "cup"), (["POST"], "POST"):
        why = model.explain(history=history, item="saucer")
        assert [each.item for each in why.shared] == [named]
        assert re.findall(r"item (\w+)", str(why)) == [named]


def test_a_blended_score_can_be_checked_by_hand():
    blend = nk.Blend([(nk.ItemKNN(), 0.3), (nk.UserKNN(), 0.7)]).fit(FIVE)
    score = blend.explain("Alice", "D", variety=0.5).ranking
    assert score.formula.splitlines() == [
        "for item votes, with contributions times 0.3:",
        "  contribution = similarity × preference",
        "then each contribution is multiplied by 0.5 (variety)",
        "for votes, with contributions times 0.7:",
        "  contribution = similarity × preference",
        "then each contribution is multiplied by 0.5 (variety)",
    ]
    for term in score.terms:
        weight = 0.3 if term.kind == "item" else 0.7
        assert term.contribution == pytest.approx(weight * term.similarity * term.offer * 0.5)
