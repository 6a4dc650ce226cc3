"""Anyone's model is evaluated as itself, and by the same rules."""

import threading
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import nearkin as nk
from nearkin.evaluation.recommenders import ALL_TIME


class Wrapped:
    """Best sellers, with the output passed through a function."""

    def __init__(self, spoil=lambda frame, model: frame):
        self.spoil, self.lock, self.fits = spoil, threading.Lock(), []

    def fit(self, data):
        assert not self.fits, "a fold saw another's fit"
        self.fits.append(data)
        self.inner = nk.Popular().fit(data)

    def recommend_many(self, users, n):
        assert isinstance(users, list)
        frame = self.inner.recommend_many(users, n).select("user", "item", "rank")
        return self.spoil(frame, self.inner)


def accuracy(result, model):
    columns = "ndcg", "recall", "precision", "map", "catalog_coverage"
    return result.to_frame().filter(model=model).select(columns).row(0)


def with_seen_items_first(frame, model):
    seen = model.data.to_frame().join(frame, "user", "semi")
    return pl.concat([frame, seen.select("user", "item", rank=pl.lit(0, pl.Int64))])


def with_a_longer_list(frame, model):
    return model.recommend_many(frame["user"].unique(), 25)


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda frame, _: frame.to_pandas(), None),
        (lambda frame, _: pa.table(frame.cast({"user": str, "item": str})), None),
        (lambda frame, _: frame.to_dict(as_series=False), None),
        (lambda frame, _: frame.to_dicts(), None),
        (lambda frame, _: frame.iter_rows(), None),
        (lambda frame, _: frame.to_numpy(), None),
        (lambda frame, _: frame.reverse().with_columns(pl.col("rank") * 2 - 2), None),
        (lambda frame, _: pl.concat([frame, frame]), "repeats within a list"),
        (with_seen_items_first, "already had"),
        (with_a_longer_list, "past place 10"),
        (lambda f, _: pl.concat([f, f.with_columns(pl.col("user") + 10**6)]), "not asked about"),
    ],
)
def test_the_same_lists_get_the_same_figures_in_any_form(events, spoil, said):
    mine = Wrapped(spoil)
    result = nk.evaluate(events, {"mine": mine}, "kfold", folds=2)
    assert accuracy(result, "mine") == accuracy(result, ALL_TIME)
    assert [said in note for note in result.notes] == ([True] if said else [])
    assert not mine.fits


def test_unknown_ids_take_their_places_and_miss(events):
    def spoil(frame, _):
        item = pl.when(pl.col("rank") > 3).then(pl.format("x{}", "rank")).otherwise("item")
        return frame.with_columns(item=item)

    result = nk.evaluate(events, Wrapped(spoil), n=[10, 3])
    mine, popular = result.to_frame().rows(named=True)
    assert mine["recall@10"] == mine["recall@3"] == popular["recall@3"] < popular["recall@10"]
    assert "counted as misses" in str(result)


@pytest.mark.parametrize("nothing", [[], pl.DataFrame(), pd.DataFrame()])
def test_a_model_with_no_lists_is_called_worse(events, nothing):
    result = nk.evaluate(events, Wrapped(lambda *_: nothing))
    assert result.findings[0][:2] == ("worse", "Wrapped makes worse lists than best sellers.")
    assert "Best sellers, with the output" in result.to_html()


def test_a_model_that_cannot_look_up_strangers_misses_only_them():
    def spoil(frame, model):
        if "stranger" in frame["user"]:
            raise KeyError("stranger")
        return frame

    train, test = [("a", "x"), ("b", "x"), ("b", "y")], [("a", "y"), ("stranger", "x")]
    result = nk.evaluate(train, Wrapped(spoil), test=test)
    assert result.to_frame()["ndcg"].to_list() == [0.5, 1]
    assert "raised KeyError (1)" in str(result)


@pytest.mark.parametrize("spoil", [lambda frame, _: frame.drop("rank"), lambda *_: None])
def test_output_that_is_no_list_says_what_is_expected(events, spoil):
    with pytest.raises(nk.NearkinError, match=r"Wrapped\.recommend_many must return a table"):
        nk.evaluate(events, Wrapped(spoil))


def test_a_subclass_is_not_scored_as_its_parent(events):
    class Backwards(nk.UserKNN):
        def __init__(self, sign):
            super().__init__(k=20)
            self.sign = sign

        def recommend_many(self, users, n):
            return super().recommend_many(users, n).with_columns(pl.col("rank") * self.sign)

    assert "Sample users" in nk.evaluate(events, Backwards(1)).to_html()
    frame = nk.evaluate(events, [nk.UserKNN(k=20), Backwards(1), Backwards(-1)]).to_frame()
    assert frame["model"].to_list()[:3] == ["UserKNN", "Backwards(sign=1)", "Backwards(sign=-1)"]
    assert frame["ndcg"][0] == frame["ndcg"][1] > frame["ndcg"][2]


def test_missing_predictions_count_as_the_mean_rating(ratings):
    class Silent:
        def fit(self, data): ...

        def predict_many(self, pairs):
            return pairs.with_columns(prediction=None)

    [(train, test)] = nk.split(ratings, "holdout")
    result = nk.evaluate(train, Silent(), test=test, metrics="ratings")
    errors = test.pairs.values - train.pairs.values.mean()
    assert result.to_frame()["rmse"][0] == pytest.approx((errors**2).mean() ** 0.5)
    assert "predicts ratings worse" in result.verdict
    assert f"missing predictions, taken as the mean rating ({len(test):,})" in str(result)


def test_the_documented_als_beats_best_sellers():
    pytest.importorskip("implicit")
    page = (Path(__file__).parents[2] / "docs/evaluation.md").read_text()
    names = {"__name__": "example"}
    exec(page.partition("```py\n")[2].partition("```")[0], names)
    assert [each.standing for each in names["result"].findings] == ["better", "better"]
    assert names["result"].notes == []
