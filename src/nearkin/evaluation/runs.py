"""Measuring one model on one fold."""

import inspect
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.errors import NearkinError
from nearkin.evaluation import metrics
from nearkin.evaluation.experiment import Experiment
from nearkin.evaluation.fold import Fold
from nearkin.evaluation.outputs import predictions, top_lists
from nearkin.evaluation.recommenders import approximate_parts, exact_twin, fresh, spec_of
from nearkin.kernels.sparse import Floats
from nearkin.models import Corpus, Model, from_settings

_WARM_UP_ROWS = 300
_TIMED_QUERIES = 25
_TIMING_SECONDS = 0.5
_LISTS_FOR_DIVERSITY = 100
_ROWS_FOR_RECALL, _NEIGHBORS_FOR_RECALL = 200, 50


@dataclass
class Run:
    """By column, `cases` has a number for each list or rating, and `figures` one for the fold.

    The cases of RMSE are squared errors. `exposure` counts the lists that hold each item.
    """

    cases: dict[str, Floats] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    flaws: Counter[str] = field(default_factory=Counter)
    exposure: NDArray[np.int64] | None = None


def measured(
    model: Any, fold: Fold, experiment: Experiment, timed: bool, corpus: Corpus | None = None
) -> tuple[Run, Any]:
    """Fit a copy of the model, and set it the tasks that it has an answer to. Also the copy.

    `corpus` is the training data with work that an earlier fit has done.
    """
    run, threads = Run(), experiment.options.threads
    if timed and isinstance(model, Model):
        # Loading kernels and libraries is no part of a fit's cost.
        rows = np.flatnonzero(fold.train.log.user >= 0)[:_WARM_UP_ROWS]
        with suppress(NearkinError):
            fresh(model, threads).fit(fold.train.select(rows)).warm()
    model = fresh(model, threads)
    start = time.perf_counter()
    model.fit(corpus or fold.train)
    if isinstance(model, Model):
        run.figures["memory_mb"] = model.warm().nbytes / 1e6
    run.figures["fit_seconds"] = time.perf_counter() - start

    ranks = getattr(model, "can_rank", hasattr(model, "recommend_many"))
    rates = getattr(model, "can_predict", hasattr(model, "predict_many"))
    if rates and "ratings" in experiment.tasks:
        _ratings(model, fold, run)
    if listing := ranks and "lists" in experiment.tasks:
        _lists(model, fold, experiment, run)
    if timed and run.cases:
        ask = _single_query(model, fold, experiment.options.n[0] if listing else None)
        run.figures["latency_ms"] = _latency(ask, _evenly(fold.train.users.series, _TIMED_QUERIES))
    if approximate_parts(spec_of(model)):
        for part in approximate_parts(model.pinned().spec())[:1]:
            run.figures |= {} if part["model"] == "auto" else _neighbor_recall(part, model)
    return run, model


def _ratings(model: Any, fold: Fold, run: Run) -> None:
    predicted, from_neighbors, flaws = predictions(model, fold)
    errors = predicted - fold.truth["ratings"].values
    run.cases.update(rmse=errors**2, mae=np.abs(errors))
    if from_neighbors is not None:
        run.cases["prediction_coverage"] = from_neighbors.astype(float)
    run.flaws += flaws


def _lists(model: Any, fold: Fold, experiment: Experiment, run: Run) -> None:
    cutoffs, users, wanting = experiment.options.n, fold.users("lists"), fold.users("new_items")
    lists = top_lists(model, fold, users, max(cutoffs))
    among_new = None
    if _takes_only(model):
        among_new = top_lists(model, fold, wanting, max(cutoffs), only=fold.new_items)
    for n in cutoffs:
        found = lists.accuracy(fold, "lists", n)
        theirs = users.searchsorted(wanting)
        found["new_item_recall"] = lists.accuracy(fold, "new_items", n, theirs)["recall"]
        if among_new:
            found["new_item_ndcg"] = among_new.accuracy(fold, "new_items", n)["ndcg"]
        for column, metric in experiment.metrics.items():
            if metric.cutoff == n and metric.name in found:
                run.cases[column] = found[metric.name]
    run.cases["user_coverage"] = (lists.lengths > 0).astype(float)
    run.flaws += lists.flaws

    train, audience = fold.train, fold.by_item.lengths
    items = lists.codes(train.items, cutoffs[0])
    items = np.where(np.append(audience, 0)[items] > 0, items, -1)
    listed = run.exposure = metrics.exposure(items, train.n_items)
    run.figures["catalog_coverage"] = float(np.mean(listed[audience > 0] > 0))
    if listed.any():
        run.figures["novelty"] = metrics.novelty(listed, audience, train.n_users)
        run.figures["popularity_bias"] = metrics.popularity_bias(listed, audience)
    if len(longer := items[(items >= 0).sum(axis=1) > 1]):
        sample = _evenly(longer, _LISTS_FOR_DIVERSITY)
        spread = metrics.diversity(sample, fold.by_item, train.n_users)
        run.figures["diversity"] = float(spread.mean())


def _takes_only(model: Any) -> bool:
    try:
        inspect.signature(model.recommend_many).bind([], 1, only=[])
    except (TypeError, ValueError):
        return False
    return True


def _neighbor_recall(part: dict[str, Any], fitted: Model) -> dict[str, float]:
    """The share of the exact search's nearest that this part's search finds too."""
    spec = {name: value for name, value in part.items() if name != "weight"}
    search = fitted if part == fitted.spec() else from_settings(spec).fit(fitted.corpus)
    k = spec["k"] if isinstance(spec.get("k"), int) else _NEIGHBORS_FOR_RECALL

    def neighbors(model: Model) -> pl.DataFrame:
        by_item = spec["model"] == "item"
        ids = _evenly((model.data.items if by_item else model.data.users).series, _ROWS_FOR_RECALL)
        find = model.similar_items_batches if by_item else model.similar_users_batches
        return pl.concat(find(ids, k)).select(pl.first(), "neighbor")

    truth = neighbors(exact_twin(search).fit(fitted.corpus))
    found = truth.join(neighbors(search), truth.columns, "semi")
    return {"neighbor_recall": len(found) / len(truth)} if len(truth) else {}


def _evenly(rows: Any, most: int) -> Any:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)]


def _single_query(model: Any, fold: Fold, n: int | None) -> Callable[[Any], object]:
    """One user's list of n, or without n one prediction."""
    item = fold.train.items[int(fold.by_item.lengths.argmax())]
    if isinstance(model, Model):
        return lambda user: model.recommend(user, n) if n else model.predict(user, item)
    if n:
        return lambda user: model.recommend_many([user], n)
    return lambda user: model.predict_many(pl.DataFrame({"user": [user], "item": [item]}))


def _latency(ask: Callable[[Any], object], users: Iterable[Any]) -> float:
    seconds: list[float] = []
    for user in users:
        start = time.perf_counter()
        ask(user)
        seconds.append(time.perf_counter() - start)
        # The first query may load a kernel, so it neither counts nor uses up the time.
        if sum(seconds[1:]) > _TIMING_SECONDS:
            break
    return 1000 * statistics.median(seconds[1:] or seconds)
