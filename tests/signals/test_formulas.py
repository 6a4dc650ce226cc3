"""Each signal against its formula, written plainly with dense matrices."""

import numpy as np
import polars as pl
import pytest
import scipy.sparse

import nearkin as nk
from nearkin.signals import learned

DAY = 86400


def table_of(shape, density=0.15):
    table = (np.random.default_rng(0).random(shape) < density).astype(float)
    table[np.arange(shape[0]), np.arange(shape[0]) % shape[1]] = 1
    table[np.arange(shape[1]) % shape[0], np.arange(shape[1])] = 1
    return table


def unseen_scores(model, table, user=3):
    items = np.flatnonzero(table[user] == 0)
    return items, model.score_many([(user, item) for item in items.tolist()])["score"].to_numpy()


def learned_weights(table):
    m, n = table.sum(axis=1), table.sum(axis=0)
    weights = m**-0.4 * m.sum() / (m**0.6).sum()
    gram = table.T @ (table * weights[:, None])
    inverse = np.linalg.inv(gram + np.diag(20 + 1.5 * gram.diagonal()))
    return (np.eye(len(n)) - inverse / inverse.diagonal()) * (n[:, None] / n) ** 0.1


@pytest.mark.parametrize("shape", [(300, 90), (60, 400)], ids=["by items", "by users"])
def test_learned_is_its_closed_form(shape):
    table = table_of(shape)
    model = nk.SignalModel("learned", regularization=20).fit(scipy.sparse.csr_matrix(table))
    items, found = unseen_scores(model, table)
    assert found == pytest.approx((table[3] @ learned_weights(table))[items], abs=1e-5)


def test_learned_item_by_item_is_the_closed_form_where_the_neighbors_are_all_items():
    table = table_of((300, 35), density=0.3)
    model = nk.SignalModel("learned", regularization=20, local=True)
    items, found = unseen_scores(model.fit(scipy.sparse.csr_matrix(table)), table)
    assert found == pytest.approx((table[3] @ learned_weights(table))[items], abs=3e-3)


def test_learned_on_a_large_catalog_holds_a_bounded_number_of_weights():
    data = nk.synthetic(4000, 9000, 60_000)
    assert data.n_items > learned._MOST_FOR_ITEMS
    model = nk.SignalModel("learned", k=30).fit(data).warm()
    assert model.nbytes < 100 * len(data) + 12 * 30 * data.n_items
    assert len(model.recommend(1)) == 10


def test_factors_project_onto_the_top_singular_vectors():
    random = np.random.default_rng(0)
    alike = np.arange(240)[:, None] % 4 == np.arange(80) % 4
    table = (random.random((240, 80)) < np.where(alike, 0.7, 0.02)).astype(float)
    m, n = table.sum(axis=1), table.sum(axis=0)
    vectors = np.linalg.svd(table / m[:, None] ** 0.5 / n**0.4)[2][:4].T
    expected = table[3] / n**0.4 @ vectors @ vectors.T * n**0.4
    model = nk.Factors(factors=4, balance=0.4).fit(scipy.sparse.csr_matrix(table))
    items, found = unseen_scores(model, table)
    assert found == pytest.approx(expected[items], abs=0.01)

    users, every_item = model.embeddings("users"), model.embeddings("items")
    assert (users.ids, every_item.ids) == (list(range(240)), list(range(80)))
    assert found == pytest.approx((users.matrix[3] @ every_item.matrix.T)[items], abs=1e-5)


def test_factors_are_few_on_small_data():
    result = nk.evaluate(nk.demo_data(), nk.Factors(), "holdout", metrics="lists").to_frame()
    assert result["ndcg"][0] > 3 * result["ndcg"][1:].max()


def test_factors_predict_ratings_and_fold_in_a_new_history():
    random = np.random.default_rng(0)
    truth = 3 + np.tanh(random.normal(size=(400, 2)) @ random.normal(size=(2, 60))) * 1.9
    users, items = np.nonzero(random.random(truth.shape) < 0.6)
    known = users > 0
    rows = pl.DataFrame({"user": users, "item": items, "rating": truth[users, items]})
    history = dict(rows.filter(~known).select("item", "rating").iter_rows())
    errors = []
    for model in nk.Factors(factors=8), nk.Baseline():
        model.fit(rows.filter(known))
        wanted = [item for item in range(60) if item not in history]
        found = [model.predict(item=item, history=history).value for item in wanted]
        errors.append(np.abs(found - truth[0, wanted]).mean())
    assert errors[0] < errors[1] / 2


def test_follows_counts_what_comes_up_to_ten_steps_apart():
    random = np.random.default_rng(0)
    sequences = [random.permutation(30)[: random.integers(2, 25)] for _ in range(60)]
    after, n = np.zeros((30, 30)), np.bincount(np.concatenate(sequences))
    for items in sequences:
        for gap in range(1, 11):
            np.add.at(after, (items[:-gap], items[gap:]), np.exp(-(gap - 1) / 4))
    weights = (after + after.T / 2) / n[:, None] ** 0.5 / n**0.15
    rows = [
        {"user": user, "item": int(item), "time": 1.7e9 + step * DAY}
        for user, items in enumerate(sequences)
        for step, item in enumerate(items)
    ]
    history = [4, 17, 9]
    expected = np.exp(-np.array([2, 1, 0]) / 2) @ weights[history]
    found = nk.SignalModel("follows").fit(pl.DataFrame(rows)).recommend(history=history, n=30)
    assert {each.item: each.score for each in found} == pytest.approx(
        {item: expected[item] for item in range(30) if item not in history}
    )


def test_own_lists_what_was_looked_at_and_not_bought_and_says_so():
    events = [("lamp", "view"), ("lamp", "view"), ("rug", "cart"), ("sofa", "cart")]
    events += [("sofa", "purchase"), ("vase", "cart"), ("vase", "remove_from_cart")]
    frame = pl.DataFrame(
        [("ann", *each) for each in events], ["user", "item", "event"], orient="row"
    )
    found = nk.SignalModel("own").fit(frame).recommend("ann", why=True, exclude_seen=False)
    assert [each[:3] for each in found] == [
        ("rug", pytest.approx(np.log(1.8)), "history"),
        ("lamp", pytest.approx(np.log(1.6)), "history"),
    ]
    assert found.reasons == ["You put it in your cart.", "You looked at it."]


def test_an_item_that_was_looked_at_says_so_though_other_signals_give_it_more():
    rows = [(user, item, "purchase") for user in "abcd" for item in ("tea", "mug")]
    rows += [("e", "tea", "purchase"), ("e", "mug", "view")]
    model = nk.fit(rows, weights={"learned": 1, "own": 0.1})
    assert model.recommend("e", why=True).reasons == ["You looked at it."]
