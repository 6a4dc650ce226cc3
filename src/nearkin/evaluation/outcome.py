"""Measuring one model on one fold."""

import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.data.corpus import Axis, Corpus, Side
from nearkin.evaluation import metrics
from nearkin.evaluation.entrants import Spec, approximations, exact, spelled_out
from nearkin.evaluation.exam import Exam
from nearkin.evaluation.plan import Plan
from nearkin.kernels.sparse import Floats
from nearkin.models import Model, from_settings
from nearkin.neighbors.settings import Settings

_TIMED_QUERIES = 25
_TIMING_SECONDS = 0.5
_LISTS_FOR_DIVERSITY = 100
_ROWS_FOR_RECALL = 200


@dataclass
class Outcome:
    """`cases` has a number for each list or rating (for RMSE, its squared error)."""

    cases: dict[str, Floats] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    exposure: NDArray[np.int64] | None = None


def measure(spec: Spec, exam: Exam, plan: Plan, threads: int | None, timed: bool) -> Outcome:
    """Fit a model to the fold, and set it those of the plan's tasks that it has an answer to."""
    outcome, tasks, n = Outcome(), plan.tasks, plan.n
    model, corpus = from_settings(spec, threads), Corpus(exam.train, threads)
    if timed:
        # Loading kernels and libraries is no part of a fit's cost.
        model.fit(exam.rehearsal).warm()
    start = time.perf_counter()
    model.fit(corpus).warm()
    outcome.figures["fit_seconds"] = time.perf_counter() - start
    outcome.figures["memory_mb"] = model.nbytes / 1e6
    if "ratings" in tasks and model.can_predict:
        _ratings(model, exam, outcome)
    if listing := "lists" in tasks and model.can_rank:
        _lists(model, exam, n, outcome)
    if timed and outcome.cases:
        users = _evenly(exam.train.users.series, _TIMED_QUERIES)
        item = exam.train.items[int(exam.by_item.lengths.argmax())]
        outcome.figures["latency_ms"] = (
            _latency(lambda user: model.recommend(user, n), users)
            if listing
            else _latency(lambda user: model.predict(user, item), users)
        )
    for part in approximations(spelled_out(model))[:1]:
        part.pop("weight", None)
        if (recall := _neighbor_recall(part, corpus)) is not None:
            outcome.figures["neighbor_recall"] = recall
    return outcome


def _ratings(model: Model, exam: Exam, outcome: Outcome) -> None:
    predicted, from_neighbors = exam.predictions(model)
    errors = predicted - exam.ratings
    outcome.cases.update(
        rmse=errors**2, mae=np.abs(errors), prediction_coverage=from_neighbors.astype(float)
    )


def _lists(model: Model, exam: Exam, n: int, outcome: Outcome) -> None:
    train = exam.train
    lists = exam.lists(model, n)
    outcome.cases.update(metrics.list_accuracy(exam.hits(lists), exam.n_relevant))
    outcome.cases["user_coverage"] = (lists[:, 0] >= 0).astype(float)
    listed = outcome.exposure = metrics.exposure(lists, train.n_items)
    outcome.figures["catalog_coverage"] = float(np.mean(listed > 0))
    if listed.any():
        audience = exam.by_item.lengths
        outcome.figures["novelty"] = metrics.novelty(listed, audience, train.n_users)
        outcome.figures["popularity_bias"] = metrics.popularity_bias(listed, audience)
    if len(longer := lists[(lists >= 0).sum(axis=1) > 1]):
        sample = _evenly(longer, _LISTS_FOR_DIVERSITY)
        spread = metrics.diversity(sample, exam.by_item, train.n_users)
        outcome.figures["diversity"] = float(spread.mean())


def _neighbor_recall(spec: Spec, corpus: Corpus) -> float | None:
    """The share of the exact model's k nearest that the approximate one finds too."""
    axis: Axis = "users" if spec["model"] == "user" else "items"
    side = Side(corpus, axis)
    queries = side.queries(_evenly(np.arange(side.n_rows, dtype=np.int32), _ROWS_FOR_RECALL))
    k = side.n_rows if spec.get("k") == "none" else spec.get("k") or Settings.k
    assert k is not None
    found, truth = (
        from_settings(each).fit(corpus).finder(axis).nearest(queries, k)
        for each in (spec, exact(spec))
    )
    cells = [
        rows.row_of_entries() * np.int64(side.n_rows) + rows.indices for rows in (truth, found)
    ]
    return float(np.isin(cells[0], cells[1]).mean()) if len(truth.indices) else None


def _evenly(rows: Any, most: int) -> Any:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)]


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
