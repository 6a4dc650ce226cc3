"""Choosing settings from a fold's training part alone.

The winner of a search owes part of its lead to luck. So the training part is split twice: trials
are scored on the inner split, and the winner must then beat the default on the outer one.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nearkin.data import Data
from nearkin.errors import DataError
from nearkin.evaluation.evaluation import Evaluation
from nearkin.evaluation.experiment import Experiment
from nearkin.evaluation.fold import Fold
from nearkin.evaluation.metrics import Task
from nearkin.evaluation.options import Split
from nearkin.evaluation.outputs import predictions, top_lists
from nearkin.evaluation.verdict import compared
from nearkin.models import Auto, Corpus, from_settings
from nearkin.progress import Advance
from nearkin.signals import BUILT_IN
from nearkin.tuning.options import SearchOptions
from nearkin.tuning.search import Budget, Spec, Trial, best, search

_HELD_BACK = 0.15
_USERS_A_SECOND, _FEWEST_USERS = 50, 2000  # A longer search can afford a larger sample.
_SHARES: dict[Task, float] = {"lists": 0.65, "ratings": 0.35}


class Choice(NamedTuple):
    """What a task's search tried, the settings that it adds to the default's, and why."""

    metric: str
    trials: list[Trial]
    settings: Spec
    reason: str


def choose(
    experiment: Experiment, train: Data, options: SearchOptions, advance: Advance
) -> list[Choice]:
    """A choice for each of the experiment's tasks."""
    try:
        outer = _within(experiment, train, experiment.options.max_users)
        sample = max(int(options.seconds * _USERS_A_SECOND), _FEWEST_USERS)
        *_, fold = _within(experiment, next(outer.folds()).train, sample).folds()
    except DataError as error:
        raise DataError(f"Tuning splits the training part again, and cannot. {error}") from error
    trials = _searched(outer, fold, options, advance)
    winners = {task: _settings(each) for task, each in trials.items() if best(each) is not each[0]}
    if winners:
        spec = {name: value for each in winners.values() for name, value in each.items()}
        models = {"winner": from_settings({"model": "auto"} | spec), "default": Auto()}
        pooled = Evaluation(outer, lambda _: models).pooled

    choices = []
    for task, tried in trials.items():
        metric, settings = options.objective if task == "lists" else "rmse", {}
        reason = "No trial beat the default."
        if task in winners:
            column = outer.column(metric)
            standing, evidence = compared(pooled, column, "winner", "default", "the default")
            settings = winners[task] if standing == "better" else {}
            outcome = "held up" if settings else "did not hold up"
            reason = f"The best trial {outcome} on validation data that the search never saw: "
            reason += evidence
        choices.append(Choice(metric, tried, settings, reason))
    return choices


def _settings(trials: list[Trial]) -> Spec:
    """What the best trial changed. All else is left to calibration."""

    def changes(old: Spec, new: Spec) -> Spec:
        return {name: value for name, value in new.items() if value != old[name]}

    found = changes(trials[0].spec, best(trials).spec)
    if "signals" in found:
        usual: Spec = {signal.name: {} for signal in BUILT_IN}
        found["signals"] = usual | changes(trials[0].spec["signals"], found["signals"])
    return found


def _searched(
    experiment: Experiment, fold: Fold, options: SearchOptions, advance: Advance
) -> dict[Task, list[Trial]]:
    threads, n = experiment.options.threads, experiment.options.n[0]
    default = Auto(threads=threads).fit(fold.train).warm()
    pinned, weights = default.pinned().spelled_out().spec(), default.weights
    used = sorted(pinned["signals"].keys() & weights, key=lambda name: (-weights[name], name))
    starts = {
        "lists": {name: pinned[name] for name in ("trend", "prior", "half_life")}
        | {"signals": {name: pinned["signals"][name] for name in used}},
        "ratings": {"predictor": pinned["predictor"]},
    }

    def score(spec: Spec) -> float:
        # A trial keeps the calibrated weights, and builds only what it changes.
        signals = pinned["signals"] | spec.get("signals", {})
        whole = spec.get("predictor") or pinned | spec | {"signals": signals}
        corpus = Corpus(fold.train, threads, default.corpus.derived)
        model = from_settings(whole, threads).fit(corpus)
        if "predictor" in spec:
            errors = predictions(model, fold)[0] - fold.truth["ratings"].values
            return -float(np.mean(errors**2) ** 0.5)
        found = top_lists(model, fold, fold.users("lists"), n).accuracy(fold, "lists", n)
        return float(found[options.objective].mean())

    total = sum(_SHARES[task] for task in experiment.tasks)
    return {
        task: search(
            starts[task],
            score,
            Budget(options.seconds * _SHARES[task] / total, options.trials, advance),
        )
        for task in experiment.tasks
    }


def _within(experiment: Experiment, train: Data, most_users: int) -> Experiment:
    """A split of the training part that asks what the test will: the future, or random pairs."""
    split = experiment.split
    if isinstance(split, Data):
        past, future = train.times, split.times
        later = past is not None and future is not None and future.min() >= past.max()
        split = Split("time" if later else "holdout")
    if split.method == "time":
        split = Split("time", 1, None if split.days else _HELD_BACK, split.days)
    elif split.method != "leave-last-out":
        split = Split("holdout", test_size=_HELD_BACK)
    options = replace(experiment.options, max_users=min(experiment.options.max_users, most_users))
    return replace(experiment, data=train, split=split, options=options)
