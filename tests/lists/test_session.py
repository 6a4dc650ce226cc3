import numpy as np
import polars as pl
import pytest

import nearkin as nk


@pytest.fixture(scope="module", params=["purchases", "typed", "ratings"])
def model(request):
    """Three tastes, named by the first letter of their items and their users."""
    random = np.random.default_rng(0)
    lines = [
        (f"{taste}{user}", f"{taste}{item}")
        for taste in "abc"
        for user in range(60)
        for item in random.choice(20, 8, replace=False)
    ]
    frame = pl.DataFrame(lines, ["user", "item"], orient="row")
    if request.param == "typed":
        frame = frame.with_columns(event=random.choice(["view", "purchase"], len(frame)))
    if request.param == "ratings":
        frame = frame.with_columns(rating=random.integers(4, 6, len(frame)))
    return nk.fit(nk.read(frame, scale=(1, 5) if "rating" in frame else None))


def tastes(found):
    return "".join(entry.item[0] for entry in found)


def test_a_session_adds_to_the_history_and_its_latest_counts_most(model):
    assert tastes(model.recommend("a1", 3)) == "aaa"
    for user in "a1", None:
        assert tastes(model.recommend(user, 3, session=["b1", "c1"])) == "ccc"
        assert tastes(model.recommend(user, 3, session=["c1", "b1"])) == "bbb"
    found = model.recommend("a1", 100, session=["b1", "?"])
    assert {entry.item[0] for entry in found if entry.source == "neighbors"} == {"a", "b"}
    own = model.data.to_frame().filter(user="a1")["item"]
    assert not {"b1", *own} & {entry.item for entry in found}
    assert found.unknown_items == ("?",)


def test_an_empty_session_changes_nothing(model):
    with_session, without = model.recommend("a1", session=[]), model.recommend("a1")
    assert [entry.item for entry in with_session] == [entry.item for entry in without]


def test_a_bad_line_names_its_argument(model):
    with pytest.raises(nk.NearkinError) as caught:
        model.recommend("a1", session=["b1", {"item": "b2", "time": "soon"}])
    assert caught.value.field == "session[1].time"
