"""`evaluate`, and what it returns."""

from collections.abc import Callable, Iterable
from functools import cached_property
from importlib import import_module
from typing import Any

import polars as pl

from nearkin import progress
from nearkin.errors import MissingExtraError, UnsupportedError
from nearkin.evaluation import entrants, tables
from nearkin.evaluation.entrants import BASELINES, Spec
from nearkin.evaluation.exam import Exam
from nearkin.evaluation.outcome import measure
from nearkin.evaluation.plan import MAX_USERS, Plan
from nearkin.evaluation.scores import Scores
from nearkin.evaluation.splits import Split
from nearkin.evaluation.sweep import KS, checked_ks, has_k, swept
from nearkin.evaluation.verdict import Finding, findings
from nearkin.files import PathLike, replacing
from nearkin.text import counted, html_table, printable


def evaluate(
    data: Any,
    models: Any = None,
    split: Split | str | None = None,
    test: Any = None,
    *,
    n: int = 10,
    metrics: str = "all",
    relevant: float | None = None,
    max_users: int = MAX_USERS,
    seed: int = 0,
    threads: int | None = None,
) -> "Evaluation":
    """Judge models on held-back data, beside the baselines.

    models: A model, a kind such as "ease" or a settings file; or a list of these, or a dict of
        them by name. They are copied, never refitted.
    split: "time" (the default where there are times), "holdout", "kfold", "leave-last-out", or a
        `Split` with sizes.
    test: Test data, in place of a split.
    n: The length of lists.
    metrics: "all", "lists" or "ratings".
    relevant: The lowest rating that counts as a hit. By default, the top third of the scale does.
    max_users: The most users to test in a fold. Past that, a seeded sample is tested.
    """
    specs = entrants.named(models)
    plan = Plan.of(
        data, split, test, metrics=metrics, n=n, relevant=relevant, max_users=max_users, seed=seed
    )
    return Evaluation(plan, lambda exam: specs, threads)


class Evaluation:
    """The results. `str()` gives the tables and the verdict."""

    def __init__(
        self, plan: Plan, models_for: Callable[[Exam], dict[str, Spec]], threads: int | None
    ) -> None:
        self.plan, self.threads = plan, threads
        self.scores = Scores(plan.seed)
        repeats = unsampled = 0
        with progress.task("Evaluating", plan.n_folds) as advance:
            for exam in plan.exams():
                self.specs = entrants.with_exact_twins(models_for(exam)) | entrants.baselines(plan)
                outcomes = {}
                for name, spec in self.specs.items():
                    outcomes[name] = measure(spec, exam, plan, threads, timed=not self.scores.folds)
                    if not outcomes[name].cases:
                        lack = "makes no lists" if "lists" in plan.tasks else "predicts no ratings"
                        raise UnsupportedError(f"{name} {lack}, and nothing else is measured here.")
                    advance(1 / len(self.specs))
                self.scores.add(exam, plan.tasks, outcomes)
                repeats += exam.n_repeats
                unsampled += exam.n_unsampled
        self.last_exam = exam
        self.notes = list(plan.notes)
        if repeats:
            self.notes.append(
                f"Not tested: {counted(repeats, 'pair')} that training already had (repeats)."
            )
        if unsampled:
            self.notes.append(f"A random {plan.max_users:,} users of each fold were tested.")

    @property
    def models(self) -> list[str]:
        """The names of the models, without the baselines."""
        return [name for name in self.specs if name not in BASELINES]

    def to_frame(self) -> pl.DataFrame:
        """A row for each model and baseline, and a column for each metric."""
        return self.scores.summary()

    def intervals(self) -> pl.DataFrame:
        """95% intervals of each accuracy metric, and of its difference from the best baseline."""
        return self.scores.intervals()

    def by_history(self) -> pl.DataFrame:
        """Accuracy by the number of items that the user had in training."""
        return self.scores.by_history()

    def by_fold(self) -> pl.DataFrame:
        """Accuracy in each fold or time window."""
        return self.scores.by_fold()

    def sweep_k(self, ks: Iterable[int] = KS) -> pl.DataFrame:
        """The first model's metrics for each k, on the last fold."""
        spec = self.specs[self.models[0]]
        return swept(spec, checked_ks(ks, spec), self.plan, self.last_exam, self.threads)

    @cached_property
    def findings(self) -> list[Finding]:
        """For each model and task: `standing` (better, level or worse), `claim` and `evidence`."""
        return findings(self.scores, self.plan.n)

    @property
    def verdict(self) -> str:
        """In plain words, whether each model beats the baselines."""
        return "\n".join(map(printable, self.findings))

    def tables(self) -> list[tables.Table]:
        n = self.plan.n
        return tables.overview(self.to_frame(), n) + tables.breakdowns(self.by_history(), n)

    def save_html(self, path: PathLike, sweep: pl.DataFrame | None = None) -> None:
        """Write a report that opens offline. Unless given a sweep of k, it runs one."""
        require_report()
        from nearkin.evaluation.report.page import render

        if sweep is None and has_k(self.specs[self.models[0]]):
            sweep = self.sweep_k()
        page = render(
            self.plan,
            self.scores,
            self.specs,
            findings=self.findings,
            notes=self.notes,
            last_exam=self.last_exam,
            sweep=sweep,
            threads=self.threads,
        )
        with replacing(path) as file:
            file.write(page.encode(errors="replace"))

    def __str__(self) -> str:
        heading = " ".join([str(self.plan), *self.notes])
        return "\n\n".join([heading, *map(str, self.tables()), self.verdict])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        shown = [html_table([each.title, *each.header[1:]], each.rows) for each in self.tables()]
        return html_table(["Verdict"], [[str(each)] for each in self.findings]) + "".join(shown)


def require_report() -> None:
    """Say what to install, if a report cannot be drawn."""
    try:
        import_module("nearkin.evaluation.report.page")
    except ModuleNotFoundError as error:
        raise MissingExtraError("A report", "report") from error
