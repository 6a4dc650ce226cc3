"""What the number of neighbors does to coverage, accuracy, diversity and cost."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from nearkin import progress
from nearkin.errors import SettingError
from nearkin.evaluation.entrants import Spec, named, neighborhoods, spelled_out
from nearkin.evaluation.exam import Exam
from nearkin.evaluation.outcome import measure
from nearkin.evaluation.plan import MAX_USERS, Plan
from nearkin.evaluation.scores import Scores
from nearkin.evaluation.splits import Split
from nearkin.models import from_settings
from nearkin.validation import check

KS = (5, 10, 20, 50, 100, 200, 500)


def sweep_k(
    data: Any,
    model: Any = None,
    ks: Iterable[int] = KS,
    split: Split | str | None = None,
    test: Any = None,
    *,
    n: int = 10,
    metrics: str = "all",
    relevant: float | None = None,
    max_users: int = MAX_USERS,
    seed: int = 0,
    threads: int | None = None,
) -> pl.DataFrame:
    """One row of metrics for each k, on the last fold. The arguments are those of `evaluate`."""
    spec = next(iter(named(model).values()))
    ks = checked_ks(ks, spec)
    plan = Plan.of(
        data, split, test, metrics=metrics, n=n, relevant=relevant, max_users=max_users, seed=seed
    )
    *_, exam = plan.exams()
    return swept(spec, ks, plan, exam, threads)


def checked_ks(ks: Iterable[int], spec: Spec) -> list[int]:
    if not has_k(spec):
        raise SettingError("This model has no k to sweep. Use the default, UserKNN or ItemKNN.")
    if not isinstance(ks, Iterable) or not (values := {check("k", k, int, least=1) for k in ks}):
        raise SettingError("A sweep takes a list of values of k, such as [10, 50, 200].")
    return sorted(values)


def has_k(spec: Spec) -> bool:
    return spec["model"] == "auto" or bool(neighborhoods(spec))


def swept(spec: Spec, ks: list[int], plan: Plan, exam: Exam, threads: int | None) -> pl.DataFrame:
    """Every neighborhood within the model takes each k in turn. All else stays as fitted."""
    spec = spelled_out(from_settings(spec, threads=threads).fit(exam.train))
    outcomes = {}
    with progress.task("Sweeping k", len(ks)) as advance:
        for k in ks:
            for part in neighborhoods(spec):
                part["k"] = k
            outcomes[str(k)] = measure(spec, exam, plan, threads, timed=True)
            advance(1)
    scores = Scores(plan.seed)
    scores.add(exam, plan.tasks, outcomes)
    return scores.summary().select(pl.col("model").cast(pl.Int64).alias("k"), pl.exclude("model"))
