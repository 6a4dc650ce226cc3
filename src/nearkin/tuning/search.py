"""Searching for the best ranker and the best rating predictor, within a budget."""

import math
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import optuna
from optuna.exceptions import ExperimentalWarning
from scipy.optimize import nnls

from nearkin.kernels.sparse import Floats
from nearkin.tuning import spaces
from nearkin.tuning.spaces import Space, Spec
from nearkin.tuning.study import Budget, Study
from nearkin.tuning.validation import Validation

_BLENDING_FROM = 0.8
_MOST_BLENDS = 25
_EASE_STEPS_A_SECOND = 2e10
_EASE_MOST_ITEMS = 15_000


class Attempt(NamedTuple):
    """One trial. Its `score` is on validation data."""

    metric: str
    model: str
    score: float
    seconds: float
    spec: Spec


@contextmanager
def _quiet() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            yield
    finally:
        optuna.logging.set_verbosity(level)


@_quiet()
def rankers(validation: Validation, metric: str, budget: Budget, seed: int) -> list[Attempt]:
    """Try the default, then each kind of ranker, then blends of the best of each kind."""

    def score(settings: Spec) -> float:
        return validation.list_score({"model": "auto", **settings}, metric)

    def run(study: Study) -> None:
        spec, value, seconds = study.step(score, budget)
        if math.isfinite(value):
            attempts.append(Attempt(metric, study.name, value, seconds, spec))

    def around(ranker: Space, leaning: Spec) -> Space:
        if validation.timed:
            return spaces.leaning(ranker, leaning)
        return Space(lambda trial: {"ranker": ranker.draw(trial)}, ranker.starts)

    start = time.monotonic()
    attempts = [Attempt(metric, "default", score({}), time.monotonic() - start, {})]
    calibrated = validation.fitted({"model": "auto"}).pinned().spec()
    kinds = ["user", "item"] + ["ease"] * _ease_is_affordable(validation, budget)
    studies = [
        Study(kind, around(spaces.ranker(kind, validation.timed), calibrated), seed)
        for kind in kinds
    ]
    _share_out(studies, run, budget, _BLENDING_FROM)
    tried = sorted((s for s in studies if s.best_spec), key=lambda study: -study.best)
    if len(tried) > 1:
        parts = {study.name: study.best_spec["ranker"] for study in tried}
        blends = Study("blend", around(spaces.blend(parts), tried[0].best_spec), seed)
        while blends.fits(budget, 1, _MOST_BLENDS * (4 if validation.timed else 1)):
            run(blends)
    return attempts


def _ease_is_affordable(validation: Validation, budget: Budget) -> bool:
    data = validation.corpora[-1].data
    steps = min(data.n_users, data.n_items) ** 3 + 2 * len(data) * data.n_items
    seconds = len(validation.corpora) * steps / _EASE_STEPS_A_SECOND
    return data.n_items <= _EASE_MOST_ITEMS and seconds < budget.seconds / 3


def _share_out(
    studies: list[Study], run: Callable[[Study], None], budget: Budget, until: float
) -> None:
    """Give each study a turn, and then more of the budget the better it is doing."""

    def claim(study: Study) -> float:
        return study.spent * 2.0 ** sum(other.best > study.best for other in studies)

    while able := [study for study in studies if study.fits(budget, until)]:
        run(min(able, key=claim))


@_quiet()
def predictors(validation: Validation, budget: Budget, seed: int) -> list[Attempt]:
    """Improve the parts of an `Additive` in turn. A trial predicts with its one new part only."""
    start = time.monotonic()
    error = validation.rmse(validation.predictions({"model": "auto"}))
    attempts = [Attempt("rmse", "default", error, time.monotonic() - start, {})]
    mix = _Mix(validation)

    def run(study: Study) -> None:
        _, value, seconds = study.step(lambda part: -mix.offer(study.name, part), budget)
        if math.isfinite(value):
            attempts.append(Attempt("rmse", study.name, -value, seconds, mix.latest))

    studies = [Study(name, space, seed) for name, space in spaces.PREDICTORS.items()]
    _share_out(studies, run, budget, 1)
    return attempts


class _Mix:
    """The best part so far for each place, with its corrections to the baseline."""

    def __init__(self, validation: Validation) -> None:
        self._validation = validation
        self._base = validation.predictions({"model": "baseline"})
        self._parts: dict[str, tuple[Spec, Floats]] = {}
        self._error = math.inf
        self.latest: Spec = {}

    def offer(self, place: str, part: Spec) -> float:
        """The RMSE with this part in that place, and weights by least squares."""
        validation = self._validation
        parts = self._parts | {place: (part, validation.predictions(part) - self._base)}
        corrections = np.column_stack([column for _, column in parts.values()])
        weights = nnls(corrections, validation.ratings - self._base)[0].round(2)
        error = validation.rmse(self._base + (corrections * weights).sum(axis=1))
        if error < self._error or place not in self._parts:
            self._parts, self._error = parts, error
        weighted = zip(weights.tolist(), parts.values(), strict=True)
        used = [{"weight": weight, **spec} for weight, (spec, _) in weighted if weight]
        self.latest = {
            "predictor": {"model": "additive", "parts": used} if used else {"model": "baseline"}
        }
        return error
