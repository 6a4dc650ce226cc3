"""`evaluate`, and what it returns."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import polars as pl

from nearkin import progress
from nearkin.errors import MissingExtraError, UnsupportedError
from nearkin.evaluation import recommenders, tables
from nearkin.evaluation.experiment import Experiment
from nearkin.evaluation.fold import Fold
from nearkin.evaluation.options import Split
from nearkin.evaluation.pooling import PooledRuns
from nearkin.evaluation.runs import Run, measured
from nearkin.evaluation.sweep import KS, checked_ks, has_k, swept
from nearkin.evaluation.verdict import Finding, findings
from nearkin.files import PathLike, replacing
from nearkin.text import counted, html_table, printable


def evaluate(
    data: Any,
    models: Any = None,
    split: Split | str | None = None,
    test: Any = None,
    **options: Any,
) -> "Evaluation":
    """Judge models on held-back data, beside the baselines.

    models: A model, a kind such as "ease", a settings file, or any object with `fit(data)` and
        `recommend_many(users, n)`; or a list of these, or a dict of them by name. Each fold fits
        a copy.
    split: "time" (the default where there are times), "holdout", "kfold", "leave-last-out", or a
        `Split` with sizes.
    test: Test data, in place of a split.
    options: The fields of `Split` and `Options` in `nearkin.evaluation.options`, such as
        `n=[10, 20]`, `metrics="lists"`, `folds=5` and `seed=1`.
    """
    by_name = recommenders.named(models)
    return Evaluation(Experiment.of(data, split, test, options), lambda fold: by_name)


class Evaluation:
    """The results. `str()` gives the tables and the verdict.

    `models` are the names of those that were judged, without the baselines.
    """

    def __init__(
        self, experiment: Experiment, models_for: Callable[[Fold], dict[str, Any]]
    ) -> None:
        self.experiment, self.pooled = experiment, PooledRuns(experiment)
        self._pairs, self._untested, self._sampled = Counter[str](), Counter[str](), False
        with progress.task("Evaluating", experiment.n_folds) as advance:
            for fold in experiment.folds():
                judged = recommenders.with_exact_twins(models_for(fold))
                self.models = list(judged)
                self.given = judged | recommenders.baselines(experiment)
                self._test(fold, advance)

    def _test(self, fold: Fold, advance: progress.Advance) -> None:
        """Only the first model's fit is kept, for the sweep and the report's samples."""
        self.last_fold, self.first_fit = fold, None
        runs: dict[int, Run] = {}
        for name, model in self.given.items():
            if id(model) not in runs:
                run, fitted = measured(model, fold, self.experiment, timed=not self.pooled.folds)
                if not run.cases:
                    lists = "lists" in self.experiment.tasks
                    lack = "makes no lists" if lists else "predicts no ratings"
                    raise UnsupportedError(f"{name} {lack}, and nothing else is measured here.")
                if not runs:
                    self.first_fit = fitted
                runs[id(model)] = run
                del fitted
            advance(1 / len(self.given))
        self.pooled.add(fold, {name: runs[id(model)] for name, model in self.given.items()})
        self._untested += fold.untested
        self._sampled |= fold.sampled
        self._pairs.update({task: len(pairs.indices) for task, pairs in fold.truth.items()})

    @property
    def notes(self) -> list[str]:
        """What was left out or put right."""
        notes = list(self.experiment.notes)
        notes += [f"Not tested: {counted(n, 'pair')} {why}." for why, n in self._untested.items()]
        if self._sampled:
            most = self.experiment.options.max_users
            notes.append(f"A random {most:,} users of each fold were tested.")
        if (new := self._pairs["new_items"]) and "lists" in self.experiment.tasks:
            notes.append(
                f"New items, which are in the catalog but not in training: {new:,} of the "
                f"{self._pairs['lists']:,} relevant pairs."
            )
        for name, runs in self.pooled.runs.items():
            if flaws := sum((run.flaws for run in runs), Counter[str]()):
                found = "; ".join(f"{flaw} ({count:,})" for flaw, count in flaws.items())
                notes.append(f"In the output of {printable(name)}: {found}.")
        return notes

    def to_frame(self) -> pl.DataFrame:
        """A row for each model and baseline, and a column for each metric."""
        return self.pooled.summary()

    def intervals(self) -> pl.DataFrame:
        """95% intervals of each accuracy metric, and of its difference from the best baseline."""
        return self.pooled.intervals()

    def by_history(self) -> pl.DataFrame:
        """Accuracy by the number of items that the user had in training."""
        return self.pooled.by_history()

    def by_fold(self) -> pl.DataFrame:
        """Accuracy in each fold or time window."""
        return self.pooled.by_fold()

    def sweep_k(self, ks: Iterable[int] = KS) -> pl.DataFrame:
        """The first model's metrics for each k, on the last fold."""
        fitted: Any = self.first_fit
        return swept(fitted, checked_ks(ks, fitted), self.experiment, self.last_fold)

    @cached_property
    def findings(self) -> list[Finding]:
        """For each model and task: `standing` (better, level or worse), `claim` and `evidence`."""
        return findings(self.pooled, self.experiment.headlines)

    @property
    def verdict(self) -> str:
        """In plain words, whether each model beats the baselines."""
        return "\n".join(map(printable, self.findings))

    def tables(self) -> list[tables.ResultTable]:
        overview = tables.overview(self.to_frame(), self.experiment)
        return overview + tables.breakdowns(self.by_history(), self.experiment)

    def to_html(self, sweep: pl.DataFrame | None = None) -> str:
        """A report that opens offline. Unless given a sweep of k, it runs one."""
        require_report()
        from nearkin.evaluation.report.page import render

        if sweep is None and has_k(self.first_fit):
            sweep = self.sweep_k()
        return render(self, sweep)

    def save_html(self, path: PathLike, sweep: pl.DataFrame | None = None) -> None:
        """Write `to_html` to a file."""
        page = self.to_html(sweep)
        with replacing(path) as file:
            file.write(page.encode(errors="replace"))

    def __str__(self) -> str:
        heading = "\n".join([str(self.experiment), *self.notes])
        return "\n\n".join([heading, *map(str, self.tables()), self.verdict])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        shown = [html_table([each.title, *each.header[1:]], each.rows) for each in self.tables()]
        said = [[str(each)] for each in (*self.findings, *self.notes)]
        return html_table(["Verdict"], said) + "".join(shown)


def require_report() -> None:
    """Say what to install, if a report cannot be drawn."""
    if not find_spec("jinja2"):
        raise MissingExtraError("A report", "report")
