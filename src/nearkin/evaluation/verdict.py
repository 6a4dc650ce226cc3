"""Saying in plain words whether a model beats the baselines."""

from typing import Literal, NamedTuple

from nearkin.evaluation.metrics import RATING_ERRORS, Task
from nearkin.evaluation.pooling import PooledRuns
from nearkin.evaluation.recommenders import ALL_TIME, BASELINES, BIASES, RECENT
from nearkin.kernels.sparse import Mask
from nearkin.text import counted

_FEWEST_USERS = 20
_MANY_NEWCOMERS = 0.2

Standing = Literal["better", "level", "worse"]

_CLAIMS = {
    ("lists", "better"): "makes better lists than best sellers",
    ("lists", "level"): "is no better than best sellers",
    ("lists", "worse"): "makes worse lists than best sellers",
    ("ratings", "better"): "predicts ratings better than user and item averages",
    ("ratings", "level"): "predicts ratings no better than user and item averages",
    ("ratings", "worse"): "predicts ratings worse than user and item averages",
}
_BASELINES = {ALL_TIME: "all-time best sellers", RECENT: "recent best sellers", BIASES: "averages"}


class Finding(NamedTuple):
    standing: Standing
    claim: str
    evidence: str

    def __str__(self) -> str:
        return f"{self.claim} {self.evidence}"


def findings(pooled: PooledRuns, headlines: dict[Task, str]) -> list[Finding]:
    """For each task and model, how it stands against the strongest baseline."""
    return [
        _finding(pooled, model, task, column)
        for task, column in headlines.items()
        for model in pooled.models(column)
        if model not in BASELINES
    ]


def _finding(pooled: PooledRuns, model: str, task: Task, column: str) -> Finding:
    def against_baseline(where: Mask | None) -> tuple[Standing, str]:
        baseline = pooled.best_baseline(column, where)
        return compared(pooled, column, model, baseline, _BASELINES[baseline], where)

    standing, evidence = against_baseline(None)
    claim = _CLAIMS[task, standing]
    returning = pooled.cases[task].history > 0
    if _MANY_NEWCOMERS <= (new := 1 - returning.mean()) < 1:
        among, figures = against_baseline(returning)
        if among != standing:
            how = "not clearly" if among == "level" else among
            claim += f", {'and' if (standing, among) == ('level', 'worse') else 'but'} {how}"
            claim += " for users with a history"
        evidence += (
            f" {new:.0%} of the tested {task} are for users with no history, whose taste no model "
            f"could know. For the rest it is {'no better' if among == 'level' else among}: "
            + figures
        )
    return Finding(standing, f"{model} {claim}.", evidence)


def compared(
    pooled: PooledRuns, column: str, model: str, other: str, called: str, where: Mask | None = None
) -> tuple[Standing, str]:
    """How a model stands against another, which the sentence of evidence calls as given."""
    own, theirs = (pooled.estimate(name, column, where) for name in (model, other))
    label = pooled.metrics[column].label
    figures = f"{label} is {own.value:.4f} against {theirs.value:.4f} for {called}"
    if (n_users := pooled.cases_of(column).bootstrap(where).n_users) < _FEWEST_USERS:
        return "level", f"{figures}, on {counted(n_users, 'user')}: too few to tell from chance."
    gap = own.minus(theirs)
    low, high = gap.interval
    interval = f"(95% interval of the difference: {low:+.4f} to {high:+.4f})"
    if low <= 0 <= high:
        return "level", f"{figures}, which could be chance {interval}."
    size = f"{abs(gap.value) / theirs.value:.1%}" if theirs.value else "so"
    evidence = f"{figures}, {size} {'higher' if low > 0 else 'lower'} {interval}."
    return "better" if (low > 0) != (column in RATING_ERRORS) else "worse", evidence
