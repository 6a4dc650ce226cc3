"""The runs of all models on all folds, pooled into figures and frames."""

import statistics
from collections.abc import Callable
from functools import cached_property
from typing import get_args

import numpy as np
import polars as pl

from nearkin.data import Ids
from nearkin.evaluation.bootstrap import Bootstrap, Estimate
from nearkin.evaluation.experiment import Experiment
from nearkin.evaluation.fold import Fold
from nearkin.evaluation.metrics import RATING_ERRORS, Task
from nearkin.evaluation.recommenders import BASELINES
from nearkin.evaluation.runs import Run
from nearkin.kernels.sparse import Codes, Mask

HISTORIES = {"0": 0, "1–4": 1, "5–9": 5, "10–19": 10, "20–49": 20, "50–199": 50, "200+": 200}


class Cases:
    """Whose each list or rating is, in which fold, and how long their history was there."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._ids: list[pl.Series] = []
        self._counts = self.fold = self.history = np.empty(0, np.int64)

    def add(self, fold: Fold, task: Task) -> None:
        users, counts = np.unique(fold.users(task), return_counts=True)
        self.fold = np.append(self.fold, np.full(counts.sum(), len(self._ids)))
        self.history = np.append(self.history, fold.history_lengths(users).repeat(counts))
        self._counts = np.append(self._counts, counts)
        self._ids.append(fold.test.users.take(users).cast(pl.String))

    @cached_property
    def user(self) -> Codes:
        return Ids.encode(pl.concat(self._ids))[1].repeat(self._counts)

    @cached_property
    def _everyone(self) -> Bootstrap:
        return Bootstrap(self.user, self._seed)

    def bootstrap(self, where: Mask | None = None) -> Bootstrap:
        return self._everyone if where is None else Bootstrap(self.user[where], self._seed)


class PooledRuns:
    """Accuracy is a mean over all cases of all folds; other figures are medians over folds."""

    def __init__(self, experiment: Experiment) -> None:
        self.metrics = experiment.metrics
        self.folds: list[str] = []
        self.runs: dict[str, list[Run]] = {}
        self.cases: dict[Task, Cases] = {t: Cases(experiment.options.seed) for t in get_args(Task)}

    def add(self, fold: Fold, runs: dict[str, Run]) -> None:
        self.folds.append(fold.name)
        for task, cases in self.cases.items():
            cases.add(fold, task)
        for name, run in runs.items():
            self.runs.setdefault(name, []).append(run)

    def cases_of(self, column: str) -> Cases:
        return self.cases[self.metrics[column].task or "lists"]

    def models(self, column: str) -> list[str]:
        """The models that have a value in this column for each case."""
        return [name for name, runs in self.runs.items() if column in runs[0].cases]

    def value(self, model: str, column: str, where: Mask | None = None) -> float | None:
        runs = self.runs[model]
        if column not in runs[0].cases:
            figures = [run.figures[column] for run in runs if column in run.figures]
            return statistics.median(figures) if figures else None
        values = self._values(model, column, where)
        return float(values.mean() ** (0.5 if column == "rmse" else 1)) if len(values) else None

    def estimate(self, model: str, column: str, where: Mask | None = None) -> Estimate:
        mean = self.cases_of(column).bootstrap(where).mean(self._values(model, column, where))
        return mean.root() if column == "rmse" else mean

    def best_baseline(self, column: str, where: Mask | None = None) -> str:
        sign = -1 if column in RATING_ERRORS else 1
        baselines = [name for name in self.models(column) if name in BASELINES]
        return max(baselines, key=lambda name: sign * (self.value(name, column, where) or 0))

    def summary(self) -> pl.DataFrame:
        rows = [
            {"model": name} | {column: self.value(name, column) for column in self.metrics}
            for name in self.runs
        ]
        frame = pl.DataFrame(rows, infer_schema_length=None)
        return frame.select(column for column in frame if column.null_count() < len(frame))

    def _accuracies(self) -> list[str]:
        """The columns of accuracy that were measured, those of lists first."""
        columns = [*(c for c, each in self.metrics.items() if each.cutoff), *RATING_ERRORS]
        return [c for c in columns if self.models(c) and len(self.cases_of(c).fold)]

    def intervals(self) -> pl.DataFrame:
        rows = []
        for column in self._accuracies():
            estimates = {name: self.estimate(name, column) for name in self.models(column)}
            baseline = self.best_baseline(column)
            for name, own in estimates.items():
                gap = own.minus(estimates[baseline])
                rows.append(
                    (name, column, own.value, *own.interval, baseline, gap.value, *gap.interval)
                )
        columns = "model metric value low high baseline difference difference_low difference_high"
        return pl.DataFrame(rows, columns.split(), orient="row")

    def by_history(self) -> pl.DataFrame:
        starts = list(HISTORIES.values())
        return self._by("history", list(HISTORIES), lambda c: np.digitize(c.history, starts) - 1)

    def by_fold(self) -> pl.DataFrame:
        return self._by("fold", self.folds, lambda cases: cases.fold)

    def _by(
        self, key: str, labels: list[str], group_of: Callable[[Cases], np.ndarray]
    ) -> pl.DataFrame:
        tasks = {column: self.metrics[column].task for column in self._accuracies()}
        groups = {task: group_of(self.cases_of(column)) for column, task in tasks.items()}
        rows = []
        for number, label in enumerate(labels):
            masks = {task: group == number for task, group in groups.items()}
            sizes = {task: int(mask.sum()) for task, mask in masks.items()}
            for name in self.runs if any(sizes.values()) else ():
                values = {c: self.value(name, c, masks[task]) for c, task in tasks.items()}
                rows.append({key: label, "model": name} | sizes | values)
        return pl.DataFrame(rows, infer_schema_length=None)

    def _values(self, model: str, column: str, where: Mask | None) -> np.ndarray:
        values = np.concatenate([run.cases[column] for run in self.runs[model]])
        return values if where is None else values[where]
