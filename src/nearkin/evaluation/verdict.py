"""Saying in plain words whether a model beats the baselines."""

from typing import Literal, NamedTuple

import numpy as np

from nearkin.evaluation.entrants import BASELINES, RECENT
from nearkin.evaluation.exam import Task
from nearkin.evaluation.metrics import RATING_ERRORS
from nearkin.evaluation.scores import HEADLINES, Scores, task_of
from nearkin.kernels.sparse import Mask
from nearkin.text import counted

_FEWEST_USERS = 20
_MANY_NEWCOMERS = 0.2

Standing = Literal["better", "level", "worse"]


class Finding(NamedTuple):
    standing: Standing
    claim: str
    evidence: str

    def __str__(self) -> str:
        return f"{self.claim} {self.evidence}"


def findings(scores: Scores, n: int) -> list[Finding]:
    """For each model and task, how it stands against the strongest baseline."""
    return [
        _finding(scores, model, task, n)
        for task, metric in HEADLINES.items()
        for model in scores.models(metric)
        if model not in BASELINES
    ]


def _finding(scores: Scores, model: str, task: Task, n: int) -> Finding:
    standing, evidence = _compare(scores, model, task, n, None)
    if task == "lists":
        claim = "makes better lists than" if standing == "better" else "is no better than"
        claim += " best sellers"
    else:
        claim = "predicts ratings " + ("better" if standing == "better" else "no better")
        claim += " than user and item averages"
    returning = scores.cases[task].history > 0
    if _MANY_NEWCOMERS <= (new := 1 - returning.mean()) < 1:
        among, figures = _compare(scores, model, task, n, returning)
        if standing == "better" and among != "better":
            claim += ", but not clearly for users with a history"
        evidence += (
            f" {new:.0%} of the tested {task} are for users with no history, whose taste no model "
            "could know. "
            f"For the rest it is {'better' if among == 'better' else 'no better'}: {figures}"
        )
    return Finding(standing, f"{model} {claim}.", evidence)


def _compare(
    scores: Scores, model: str, task: Task, n: int, where: Mask | None
) -> tuple[Standing, str]:
    metric = HEADLINES[task]
    rival = scores.rival(metric, where)
    own, theirs = (scores.estimate(name, metric, where) for name in (model, rival))
    gap = own.minus(theirs)
    low, high = gap.interval
    if task == "lists":
        whose = "recent best sellers" if rival == RECENT else "all-time best sellers"
        figures = f"nDCG@{n} is {own.value:.3f} against {theirs.value:.3f} for {whose}"
        ahead, behind = low > 0, high < 0
    else:
        figures = f"RMSE is {own.value:.3f} against {theirs.value:.3f} for biases alone"
        ahead, behind = high < 0, low > 0
    users = scores.cases[task].user
    n_users = len(np.unique(users if where is None else users[where]))
    if n_users < _FEWEST_USERS:
        return "level", f"{figures}, on {counted(n_users, 'user')}: too few to tell from chance."
    interval = f"(95% interval of the difference: {low:+.3f} to {high:+.3f})"
    if not (ahead or behind):
        return "level", f"{figures}, which could be chance {interval}."
    size = f", {abs(gap.value) / theirs.value:.1%} " if theirs.value else ", so "
    change = size + ("higher" if gap.value > 0 else "lower")
    return "better" if ahead else "worse", f"{figures}{change} {interval}."


def gain(scores: Scores, tuned: str, default: str, metric: str, label: str) -> str:
    """Whether tuned settings beat the default ones."""
    own, theirs = (scores.estimate(name, metric) for name in (tuned, default))
    low, high = own.minus(theirs).interval
    enough = scores.cases[task_of(metric)].everyone.n_users >= _FEWEST_USERS
    if enough and (low > 0 or high < 0):
        helped = (low > 0) != (metric in RATING_ERRORS)
        claim = "Tuning helped" if helped else "Tuning did harm, so keep the default"
    else:
        claim = "Tuning made no clear difference"
    return (
        f"{claim}: {label} on test data is {own.value:.4f} against the default's "
        f"{theirs.value:.4f} (95% interval of the difference: {low:+.4f} to {high:+.4f})."
    )
