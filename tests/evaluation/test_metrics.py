from math import log2

import numpy as np
import pytest
from sklearn import metrics as outside
from sklearn.metrics.pairwise import cosine_similarity

from nearkin.evaluation import metrics
from nearkin.evaluation.bootstrap import Bootstrap
from nearkin.kernels.sparse import Sparse, offsets


def test_list_accuracy_worked_by_hand():
    hits = np.array([[0, 1, 0, 1], [1, 1, 1, 1], [0, 0, 0, 0]], bool)
    found = metrics.list_accuracy(hits, np.array([3, 8, 2]))
    ndcg = (1 / log2(3) + 1 / log2(5)) / (1 + 1 / log2(3) + 1 / log2(4))
    assert found["ndcg"] == pytest.approx([ndcg, 1, 0])
    assert found["precision"] == pytest.approx([0.5, 1, 0])
    assert found["recall"] == pytest.approx([2 / 3, 0.5, 0])
    assert found["map"] == pytest.approx([(1 / 2 + 2 / 4) / 3, 0.5, 0])
    assert found["mrr"] == pytest.approx([0.5, 1, 0])
    assert found["hit_rate"] == pytest.approx([1, 1, 0])


@pytest.mark.parametrize("n", [1, 5, 30])
def test_list_accuracy_agrees_with_scikit_learn(n):
    random = np.random.default_rng(n)
    truth = random.random((40, 30)) < 0.15
    truth[np.arange(40), random.integers(30, size=40)] = True
    scores = random.random(truth.shape)
    lists = np.argsort(-scores)[:, :n]
    found = metrics.list_accuracy(np.take_along_axis(truth, lists, 1), truth.sum(axis=1))
    listed = scores >= np.sort(scores)[:, [-n]]

    assert found["ndcg"].mean() == pytest.approx(outside.ndcg_score(truth, scores, k=n))
    for name, score in (("precision", outside.precision_score), ("recall", outside.recall_score)):
        assert found[name].mean() == pytest.approx(score(truth, listed, average="samples"))
    assert found["hit_rate"].mean() == pytest.approx((truth & listed).any(axis=1).mean())
    for user in np.flatnonzero(found["hit_rate"]) if n > 1 else ():
        relevant, ranking = truth[user, lists[user]], scores[user, lists[user]]
        within_list = outside.average_precision_score(relevant, ranking)
        assert found["map"][user] == pytest.approx(within_list * found["recall"][user])
        first = relevant & (relevant.cumsum() == 1)
        assert found["mrr"][user] == pytest.approx(outside.average_precision_score(first, ranking))


def test_novelty_and_popularity_bias_worked_by_hand():
    audience = np.array([8, 4, 2, 2])
    listed = metrics.exposure(np.array([[0, 1], [0, -1]]), 4)
    assert listed.tolist() == [2, 1, 0, 0]
    assert metrics.novelty(listed, audience, 16) == pytest.approx((1 + 1 + 2) / 3)
    assert metrics.popularity_bias(listed, audience) == pytest.approx((20 / 3) / (88 / 16))


def test_diversity_agrees_with_scikit_learn(monkeypatch):
    monkeypatch.setattr(metrics, "_ENTRIES_AT_ONCE", 50)
    random = np.random.default_rng(0)
    has = random.random((12, 40)) < 0.3
    lists = np.array([random.permutation(12)[:4] for _ in range(6)], np.int32)
    lists[0, 2:] = lists[1, 1:] = -1
    by_item = Sparse.of(offsets(has.sum(axis=1)), has.nonzero()[1])
    expected = []
    for items in np.delete(lists, 1, axis=0):
        cosines = cosine_similarity(has[items[items >= 0]])
        expected.append(1 - cosines[np.triu_indices(len(cosines), 1)].mean())
    assert metrics.diversity(lists, by_item, 40) == pytest.approx(expected)


@pytest.mark.parametrize("n_users", [300, 20_000])
def test_interval_has_the_width_that_theory_gives(n_users):
    values = np.random.default_rng(1).normal(size=n_users)
    low, high = Bootstrap(np.arange(n_users), seed=0).mean(values).interval
    assert low < values.mean() < high
    assert high - low == pytest.approx(2 * 1.96 / n_users**0.5, rel=0.15)


def test_one_users_cases_do_not_pass_for_many_users():
    values = np.random.default_rng(1).normal(size=100)
    once = Bootstrap(np.arange(100), seed=0).mean(values)
    repeated = Bootstrap(np.arange(100).repeat(50), seed=0).mean(values.repeat(50))
    assert repeated.interval == pytest.approx(once.interval)


def test_pairing_finds_a_small_steady_gain_among_very_different_users():
    values = np.random.default_rng(1).normal(size=100)
    bootstrap = Bootstrap(np.arange(100), seed=0)
    gap = bootstrap.mean(values + 0.01).minus(bootstrap.mean(values))
    assert gap.interval == pytest.approx((0.01, 0.01))
