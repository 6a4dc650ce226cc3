from math import log2

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

import nearkin as nk
from nearkin.evaluation.recommenders import ALL_TIME, BIASES, RECENT


def row(result, model):
    return result.to_frame().row(by_predicate=pl.col("model") == model, named=True)


def table(text):
    return pl.DataFrame([list(pair) for pair in text.split()], ["user", "item"], orient="row")


def test_a_run_worked_by_hand_counts_users_who_get_nothing():
    # Best sellers are x, y, z. User a is listed y, z and wants z; the stranger s wants x and the
    # unknown item q. The repeat (b, x) is not tested.
    train, test = table("ax bx by cx cy cz"), table("az sx sq bx")
    result = nk.evaluate(train, nk.UserKNN(), test=test, n=2)
    second = 1 / log2(3)
    popular, neighbors = row(result, ALL_TIME), row(result, "UserKNN")
    assert popular["ndcg"] == pytest.approx((second + 1 / (1 + second)) / 2)
    assert (popular["recall"], popular["mrr"], popular["user_coverage"]) == (0.75, 0.75, 1)
    assert neighbors["ndcg"] == pytest.approx(second / 2)
    assert (neighbors["hit_rate"], neighbors["user_coverage"]) == (0.5, 0.5)
    assert neighbors["catalog_coverage"] == pytest.approx(2 / 3)
    assert "1 pair that training already had" in str(result)
    assert "too few to tell" in result.verdict


def test_figures_equal_those_of_single_calls(ratings):
    lot = np.random.default_rng(0).random(len(ratings)) < 0.05
    train, test = ratings.select(~lot), ratings.select(lot).to_frame()
    model = nk.ItemKNN(min_common=25).fit(train)
    found = row(nk.evaluate(train, model, test=ratings.select(lot)), "ItemKNN")
    predicted = [model.predict(user, item) for user, item in test.select("user", "item").rows()]
    values = [each.value for each in predicted]
    assert found["rmse"] == pytest.approx(root_mean_squared_error(test["value"], values))
    assert found["mae"] == pytest.approx(mean_absolute_error(test["value"], values))
    covered = np.mean([each.source == "neighbors" for each in predicted])
    assert found["prediction_coverage"] == pytest.approx(covered)
    assert 0 < covered < 1
    liked = test.filter(pl.col("value") >= 1 + 4 * 2 / 3).group_by("user").agg("item").rows()
    recalls = [
        np.isin(items, [r.item for r in model.recommend(user)]).mean() for user, items in liked
    ]
    assert found["recall"] == pytest.approx(np.mean(recalls))


def test_every_run_has_baselines_intervals_and_breakdowns(ratings):
    result = nk.evaluate(ratings)
    assert result.to_frame()["model"].to_list() == ["Auto", ALL_TIME, RECENT, BIASES]
    intervals = result.intervals()
    assert (intervals["low"] <= intervals["value"]).all()
    assert (intervals["value"] <= intervals["high"]).all()
    assert result.by_fold()["fold"].n_unique() == 3
    for parts in (result.by_history(), result.by_fold()):
        own = parts.filter(model="Auto").drop_nulls("ndcg")
        pooled = np.average(own["ndcg"], weights=own["lists"])
        assert pooled == pytest.approx(row(result, "Auto")["ndcg"])


def test_the_verdict_tells_taste_from_chance(events):
    assert "Auto makes better lists than best sellers" in nk.evaluate(events).verdict
    random = np.random.default_rng(0)
    tasteless = {"user": random.integers(400, size=8000), "item": random.geometric(0.03, 8000)}
    assert "Auto is no better than best sellers" in nk.evaluate(pl.DataFrame(tasteless)).verdict


def test_models_are_named_apart_and_left_as_they_were(events):
    fitted = nk.UserKNN(k=5).fit(events)
    result = nk.evaluate(events, [fitted, nk.UserKNN(k=9), nk.EASE(), nk.EASE()])
    assert result.models == ["UserKNN(k=5)", "UserKNN(k=9)", "EASE 1", "EASE 2"]
    assert fitted.data is events
    assert nk.evaluate(events, {"mine": fitted}).models == ["mine"]


def test_a_run_repeats_on_any_number_of_threads(events):
    one, two = (nk.evaluate(events, max_users=100, threads=threads) for threads in (1, 2))
    assert one.intervals().equals(two.intervals())
    assert one.by_fold()["lists"][0] == 100
    assert "A random 100 users" in str(one)


@pytest.mark.parametrize("model", [nk.UserKNN, nk.ItemKNN, nk.Auto])
def test_approximate_search_is_reported_beside_exact(events, model):
    result = nk.evaluate(events, model(search="lsh"))
    name = model.__name__
    assert result.models == [f"{name}(search=lsh)", f"{name}(search=exact)"]
    approximate, exact = (row(result, each) for each in result.models)
    assert 0 < approximate["neighbor_recall"] <= 1
    assert exact["ndcg"] == row(nk.evaluate(events, model()), name)["ndcg"]
    assert all(approximate[cost] > 0 for cost in ("fit_seconds", "latency_ms", "memory_mb"))


def test_a_sweep_equals_separate_runs(ratings):
    def model(k):
        return nk.UserKNN(scope="global", k=k)

    sweep = nk.sweep_k(ratings, model(7), [40, 2], split="holdout")
    assert sweep["k"].to_list() == [2, 40]
    assert sweep["prediction_coverage"][0] < sweep["prediction_coverage"][1]
    alone = row(nk.evaluate(ratings, model(40), "holdout"), "UserKNN")
    for metric in ("ndcg", "rmse", "diversity", "catalog_coverage"):
        assert sweep[metric][1] == alone[metric]


def test_the_default_model_sweeps_its_own_parts(events):
    result = nk.evaluate(events)
    assert result.sweep_k([3, 60])["ndcg"].n_unique() == 2
    with pytest.raises(nk.NearkinError, match="no k to sweep"):
        nk.sweep_k(events, nk.EASE())


def test_a_model_can_be_given_by_its_kind(events):
    assert nk.evaluate(events, ["item", "ease"]).models == ["ItemKNN", "EASE"]


def test_test_ratings_off_the_scale_get_a_note(ratings):
    test = [(ratings.users[0], "new", 9), (ratings.users[0], "newer", 4)]
    assert nk.evaluate(ratings, test=test, metrics="ratings").notes == [
        "Outside the training data's scale of 1 to 5, and so beyond any prediction: 1 test rating."
    ]


def test_the_claim_says_when_only_newcomers_gain():
    # The baselines list the old hit or the fad. Only a half-life finds what newcomers want.
    day, start = 86_400, 1.7e9
    sales = [("old", 60, 0), ("wanted", 30, 90), ("fad", 5, 100)]
    train = [(f"{item}{n}", item, 1, start + at * day) for item, k, at in sales for n in range(k)]
    test = [(f"new{n}", "wanted") for n in range(40)] + [(f"old{n}", "other") for n in range(25)]
    [finding] = nk.evaluate(train, nk.Popular(half_life=30), test=test, n=1).findings
    assert finding.claim == (
        "Popular makes better lists than best sellers, but not clearly for users with a history."
    )


def test_several_cutoffs_equal_separate_runs(events):
    together = nk.evaluate(events, nk.UserKNN(), n=[20, 5])
    for n in (5, 20):
        alone = row(nk.evaluate(events, nk.UserKNN(), n=n), "UserKNN")
        for metric in ("ndcg", "precision", "recall", "map", "mrr", "hit_rate"):
            assert row(together, "UserKNN")[f"{metric}@{n}"] == alone[metric]
    assert "nDCG@20 is" in together.verdict
    assert "Lists of 5" in str(together)
    assert "recall@5" in together.intervals()["metric"]


def test_new_items_are_reported_apart():
    class Fixed:
        def fit(self, data): ...

        def recommend_many(self, users, n, only="ypq"):
            return [(user, item, at) for user in users for at, item in enumerate(list(only)[:n])]

    # p and q are new. The catalog lacks r, so it is a plain miss, and nobody can buy s.
    catalog = {"item": list("xypqs"), "available": [True] * 4 + [False]}
    train = nk.read(table("ax bx cx cy"), items=pl.DataFrame(catalog))
    result = nk.evaluate(train, Fixed(), test=table("ay aq ar as bp cr"), n=2)
    found = row(result, "Fixed")
    assert found["new_item_recall"] == 0.5
    assert found["new_item_ndcg"] == pytest.approx((1 / log2(3) + 1) / 2)
    assert found["recall"] == pytest.approx((1 / 3 + 1 + 0) / 3)
    assert result.notes == [
        "Not tested: 1 pair whose item is unavailable.",
        "New items, which are in the catalog but not in training: 2 of the 5 relevant pairs.",
        "In the output of Fixed: items that the user already had, skipped (1).",
    ]
