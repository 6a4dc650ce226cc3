"""The outcomes of all models on all folds, pooled into figures and tables."""

import statistics
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from nearkin.data import Ids
from nearkin.evaluation.bootstrap import Bootstrap, Estimate
from nearkin.evaluation.entrants import BASELINES
from nearkin.evaluation.exam import Exam, Task
from nearkin.evaluation.metrics import LIST_ACCURACY, METRICS, RATING_ERRORS, RATINGS
from nearkin.evaluation.outcome import Outcome
from nearkin.kernels.sparse import Codes, Mask

HEADLINES: dict[Task, str] = {"lists": "ndcg", "ratings": "rmse"}
HISTORIES = {"0": 0, "1–4": 1, "5–9": 5, "10–19": 10, "20–49": 20, "50–199": 50, "200+": 200}


def task_of(metric: str) -> Task:
    return "ratings" if metric in RATINGS else "lists"


class Cases:
    """Whose each list or rating is, in which fold, and how long their history was there."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._parts: list[tuple[pl.Series, np.ndarray, np.ndarray]] = []

    def add(self, exam: Exam, task: Task) -> None:
        users, counts = np.unique(exam.users(task), return_counts=True)
        self._parts.append((exam.ids(users).cast(pl.String), counts, exam.history_lengths(users)))

    @cached_property
    def user(self) -> Codes:
        _, codes = Ids.encode(pl.concat([ids for ids, _, _ in self._parts]))
        return codes.repeat(np.concatenate([counts for _, counts, _ in self._parts]))

    @cached_property
    def fold(self) -> np.ndarray:
        return np.arange(len(self._parts)).repeat([counts.sum() for _, counts, _ in self._parts])

    @cached_property
    def history(self) -> np.ndarray:
        return np.concatenate([lengths.repeat(counts) for _, counts, lengths in self._parts])

    @cached_property
    def everyone(self) -> Bootstrap:
        return self.among(np.ones(len(self.user), bool))

    def among(self, where: Mask) -> Bootstrap:
        return Bootstrap(self.user[where], self._seed)


class Scores:
    """Accuracy is a mean over all cases of all folds; other figures are medians over folds."""

    def __init__(self, seed: int) -> None:
        self.folds: list[str] = []
        self.outcomes: dict[str, list[Outcome]] = {}
        self.cases: dict[Task, Cases] = {task: Cases(seed) for task in HEADLINES}

    def add(self, exam: Exam, tasks: Iterable[Task], outcomes: dict[str, Outcome]) -> None:
        self.folds.append(exam.name)
        for task in tasks:
            self.cases[task].add(exam, task)
        for name, outcome in outcomes.items():
            self.outcomes.setdefault(name, []).append(outcome)

    def models(self, metric: str) -> list[str]:
        """The models that have a value of this metric for each case."""
        return [name for name, each in self.outcomes.items() if metric in each[0].cases]

    def value(self, model: str, metric: str, where: Mask | None = None) -> float | None:
        outcomes = self.outcomes[model]
        if metric not in outcomes[0].cases:
            figures = [each.figures[metric] for each in outcomes if metric in each.figures]
            return statistics.median(figures) if figures else None
        values = self._pooled(model, metric, where)
        return float(values.mean() ** (0.5 if metric == "rmse" else 1)) if len(values) else None

    def estimate(self, model: str, metric: str, where: Mask | None = None) -> Estimate:
        cases = self.cases[task_of(metric)]
        bootstrap = cases.everyone if where is None else cases.among(where)
        mean = bootstrap.mean(self._pooled(model, metric, where))
        return mean.root() if metric == "rmse" else mean

    def rival(self, metric: str, where: Mask | None = None) -> str:
        """The baseline that does best on this metric."""
        sign = -1 if metric in RATING_ERRORS else 1
        rivals = [name for name in self.models(metric) if name in BASELINES]
        return max(rivals, key=lambda name: sign * (self.value(name, metric, where) or 0))

    def summary(self) -> pl.DataFrame:
        rows = [
            {"model": name} | {metric: self.value(name, metric) for metric in METRICS}
            for name in self.outcomes
        ]
        frame = pl.DataFrame(rows, infer_schema_length=None)
        return frame.select(column for column in frame if column.null_count() < len(frame))

    def intervals(self) -> pl.DataFrame:
        rows = []
        for metric in LIST_ACCURACY | RATING_ERRORS:
            estimates = {name: self.estimate(name, metric) for name in self.models(metric)}
            for name, own in estimates.items():
                gap = own.minus(estimates[rival := self.rival(metric)])
                rows.append(
                    (name, metric, own.value, *own.interval, rival, gap.value, *gap.interval)
                )
        columns = "model metric value low high baseline difference difference_low difference_high"
        return pl.DataFrame(rows, columns.split(), orient="row")

    def by_history(self) -> pl.DataFrame:
        starts = list(HISTORIES.values())
        return self._by("history", list(HISTORIES), lambda c: np.digitize(c.history, starts) - 1)

    def by_fold(self) -> pl.DataFrame:
        return self._by("fold", self.folds, lambda cases: cases.fold)

    def _by(self, column: str, labels: list[str], group_of: Any) -> pl.DataFrame:
        measured = [metric for metric in LIST_ACCURACY | RATING_ERRORS if self.models(metric)]
        groups = {
            task: group_of(self.cases[task]) for task in dict.fromkeys(map(task_of, measured))
        }
        rows = []
        for number, label in enumerate(labels):
            masks = {task: group == number for task, group in groups.items()}
            sizes = {task: int(mask.sum()) for task, mask in masks.items()}
            for name in self.outcomes if any(sizes.values()) else ():
                values = {m: self.value(name, m, masks[task_of(m)]) for m in measured}
                rows.append({column: label, "model": name} | sizes | values)
        return pl.DataFrame(rows, infer_schema_length=None)

    def _pooled(self, model: str, metric: str, where: Mask | None) -> np.ndarray:
        values = np.concatenate([outcome.cases[metric] for outcome in self.outcomes[model]])
        return values if where is None else values[where]
