"""What holds for every model."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from polars.testing import assert_frame_equal

import nearkin as nk
from nearkin.data import Catalog
from tests.models.samples import catalog, messy_events, two_tastes

ROWS = two_tastes()
USERS = [f"person{n}" for n in range(0, 80, 9)]
MODELS = {
    "auto": nk.Auto(),
    "auto leaning": nk.Auto(half_life=10, trend=0.5, prior=0.2),
    "auto discounted": nk.Auto(ranker=nk.ItemKNN(discount=0.2), prior=0.3),
    "auto with parts": nk.Auto(ranker=nk.EASE(), predictor=nk.UserKNN()),
    "user": nk.UserKNN(),
    "user decayed": nk.UserKNN(similarity="cosine", half_life=20, k=10, discount=0.3),
    "user textbook": nk.UserKNN(preset="textbook"),
    "item": nk.ItemKNN(similarity="asymmetric", k=12, half_life=30),
    "item by rating": nk.ItemKNN(similarity="adjusted_cosine", rank_by="rating"),
    "ease": nk.EASE(regularization=5),
    "popular": nk.Popular(half_life=7),
    "blend": nk.Blend([(nk.UserKNN(), 0.7), (nk.EASE(), 0.3)]),
    "blend normalized": nk.Blend(
        [(nk.Auto(), 1), (nk.ItemKNN(), 0.5), (nk.Popular(), 0.1)], normalize=True
    ),
    **{search: nk.UserKNN(search=search, candidates=30, k=20) for search in ("svd", "prune")},
    "lsh": nk.ItemKNN(search="lsh", components=8),
    "cluster": nk.Auto(search="cluster"),
    "quick": nk.Auto(effort="quick"),
    "factors": nk.Factors(factors=6),
    "every signal": nk.Auto(
        weights={"learned": 1, "factors": 0.3, "follows": 0.4, "alike": 0.1, "votes": 0},
        short_weights={"votes": 0.5},
        trend=0.5,
    ),
}
EVENTS = messy_events()
ON_EVENTS = "auto", "every signal", "quick", "user decayed", "item", "ease", "factors", "popular"


def fitted(unfitted, rows=ROWS, threads=2):
    return nk.from_settings(unfitted.spec(), threads).fit(nk.read(rows, items=catalog()))


@pytest.fixture(scope="module", params=[*MODELS, *(f"events: {name}" for name in ON_EVENTS)])
def model(request):
    on_events, _, name = request.param.rpartition(": ")
    return fitted(MODELS[name], EVENTS if on_events else ROWS)


def rows_of(model):
    return EVENTS if model.data.weaker else ROWS


def items(found):
    return [each.item for each in found]


def seen(model, user):
    return set(model.data.to_frame().filter(user=user)["item"])


def compares(model, axis):
    try:
        model.finder(axis)
    except nk.NearkinError:
        return False
    return True


def test_lists_are_ordered_and_hold_nothing_seen_repeated_or_unavailable(model):
    for user in USERS:
        found = model.recommend(user, n=100)
        assert found
        assert len(set(items(found))) == len(found)
        assert not set(items(found)) & (seen(model, user) | {"i4"})
        scores = [each.score for each in found if each.source != "fallback"]
        assert scores == sorted(scores, reverse=True)
        assert min(scores) > 0
        assert all(each.title == f"Title {each.item[1:]}" for each in found)
        assert model.recommend(user, n=3) == found[:3]
    assert model.recommend(USERS[0], n=0) == []


def test_filters_apply_before_the_top_n(model):
    user = USERS[1]
    everything = items(model.recommend(user, n=100))
    assert items(model.recommend(user, n=3, exclude=everything[:2])) == everything[2:5]
    assert items(model.recommend(user, n=3, exclude=everything[0])) == everything[1:4]
    assert items(model.recommend(user, n=2, only=[*everything[-3:], "?"])) == everything[-3:-1]
    assert model.recommend(user, only=[]) == []
    high = [item for item in everything if int(item[1:]) >= 20]
    assert items(model.recommend(user, n=3, category="high")) == high[:3]
    assert set(items(model.recommend(user, n=100, exclude_seen=False))) & seen(model, user)


def test_explanations_add_up_and_name_no_other_user(model):
    for user in USERS[:4]:
        for found in model.recommend(user, n=5):
            why = model.explain(user, found.item)
            sums = [(why.ranking, found.score)]
            if model.can_predict:
                sums.append((why.rating, model.predict(user, found.item).value))
            for parts, shown in sums:
                heard = sum(term.contribution for term in parts.terms)
                assert parts.base + heard + sum(parts.adjustments.values()) == pytest.approx(shown)
                assert parts.total == pytest.approx(shown)
                assert user not in [term.neighbor for term in parts.terms]
            assert why.source == found.source
            assert str(why).endswith(".")
            assert "person" not in str(why).replace(" person", "")


def test_batches_equal_single_calls(model):
    frame = model.recommend_many([*USERS, "stranger"], n=5, titles=True, why=True)
    for user in [*USERS, "stranger"]:
        rows = frame.filter(user=user)
        single = model.recommend(user, n=5)
        assert rows.select("item", "score", "source", "title").rows() == single
        assert rows["rank"].to_list() == list(range(1, len(single) + 1))
        assert rows["why"].to_list() == [model.explain(user, r.item).sentence() for r in single]
    assert model.recommend_many([]).columns == ["user", "rank", "item", "score", "source"]


def test_a_user_is_a_history(model):
    history = [row[1:] for row in ROWS if row[0] == USERS[2]]
    if model.data.weaker:
        own = [row for row in EVENTS if row["user"] == USERS[2]]
        oldest = min(row["time"] for row in EVENTS if row["time"])
        history = [(r["item"], r["quantity"], r["time"] or oldest, r["event"]) for r in own]
    given, known = model.recommend(USERS[2], history=history), model.recommend(USERS[2])
    assert items(given) == items(known)
    assert [each.score for each in given] == pytest.approx([each.score for each in known])


def test_unknown_ids_are_marked(model):
    found = model.recommend("stranger")
    assert found.unknown_users == ("stranger",)
    assert {each.source for each in found} <= {"popular"}
    assert model.recommend(history=["i2", "new"]).unknown_items == ("new",)
    best_sellers = model.recommend("stranger", n=11)
    dislike = {"item": "i2", "event": "dislike"} if model.data.weaker else ("i2", 1)
    disliking = model.recommend(history=[dislike])
    assert "i2" not in items(disliking)
    # These two also count a dislike against the item's kin.
    if not any(name in str(model.pinned().spec()) for name in ("learned", "'factors'")):
        assert items(disliking) == [item for item in items(best_sellers) if item != "i2"][:10]
    assert model.explain(USERS[0], "new").source == "unknown_item"
    if model.can_predict:
        pairs = [("stranger", "i1"), (USERS[0], "new"), (USERS[0], "i1"), ("stranger", "i1")]
        frame = model.predict_many(pairs)
        assert frame.select("user", "item").rows() == pairs
        assert frame["source"].to_list()[:2] == ["unknown_user", "unknown_item"]
        singles = [model.predict(*pair).value for pair in pairs]
        assert frame["prediction"].to_list() == pytest.approx(singles)
    else:
        with pytest.raises(nk.NearkinError, match="no ratings"):
            model.predict(USERS[0], "i1")


@pytest.mark.parametrize(("axis", "id"), [("users", "person3"), ("items", "i2")])
def test_nobody_is_their_own_neighbor(model, axis, id):
    similar = getattr(model, f"similar_{axis}")
    if not compares(model, axis):
        with pytest.raises(nk.NearkinError, match="does not compare"):
            similar(id)
        return
    found = similar(id, n=200)
    assert found
    assert not {id, "i4"} & {each.id for each in found}
    sizes = [abs(each.similarity) for each in found]
    assert sizes == sorted(sizes, reverse=True)
    assert similar("stranger") == []
    frame = next(getattr(model, f"similar_{axis}_batches")([id], n=200))
    assert frame.select("neighbor", "similarity", "common").rows() == [row[:3] for row in found]


def test_row_order_threads_saving_and_pickling_change_nothing(model, tmp_path):
    model.save(tmp_path / "model")
    twins = [
        fitted(model, random.Random(1).sample(rows_of(model), len(rows_of(model))), threads=1),
        fitted(model.pinned(), rows_of(model), threads=5),
        nk.load(tmp_path / "model"),
        pickle.loads(pickle.dumps(model)),
    ]
    for twin in twins:
        assert_frame_equal(twin.recommend_many(), model.recommend_many(), check_exact=True)
        assert twin.recommend(USERS[0]) == model.recommend(USERS[0])
        if model.can_predict:
            assert_frame_equal(twin.predict_many(ROWS), model.predict_many(ROWS), check_exact=True)


def test_threads_share_a_model(model):
    fresh = fitted(model, rows_of(model))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(fresh.recommend, USERS * 4))
    assert found == [model.recommend(user) for user in USERS * 4]


def test_an_erased_user_is_unknown_and_nobodys_neighbor(model, tmp_path):
    erased = [f"person{n}" for n in range(2, 40, 2)]
    masked = model.masked(erased)
    assert masked.recommend(erased[0]) == model.recommend("stranger")
    assert not set(masked.recommend_many()["user"]) & set(erased)
    masked.save(tmp_path / "model")
    assert b"person22" not in (tmp_path / "model").read_bytes()
    assert b"person23" in (tmp_path / "model").read_bytes()
    for found in masked.recommend("person0"):
        why = masked.explain("person0", found.item)
        terms = [*why.ranking.terms, *(why.rating.terms if why.rating else ())]
        assert not {term.neighbor for term in terms} & set(erased)
        assert why.ranking.total == pytest.approx(found.score)


def test_data_with_no_rows_give_empty_lists(model):
    data = model.data.select(model.data.log.item < 0).with_catalog(Catalog())
    empty = model.pinned().fit(data).warm()
    assert empty.recommend("anyone") == empty.recommend(history=["i1"]) == []
    assert empty.recommend_many().is_empty()
    if empty.can_predict:
        assert empty.predict("anyone", "i1") == (3, "unknown_user", 0)


def test_a_model_must_be_fitted_first(model):
    with pytest.raises(nk.NearkinError, match="not fitted"):
        model.pinned().recommend("person1")
