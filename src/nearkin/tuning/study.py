"""Searching one space of settings with Optuna, within a budget."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution

from nearkin.errors import TooLargeError
from nearkin.progress import Advance
from nearkin.tuning.spaces import Space, Spec

_MOST_TRIALS = 300  # Past this, more trials only fit the validation data's noise.
_EXPLORE_EVERY = 4
_STRIDES = (2, 1)


class Budget:
    """Seconds, and perhaps a number of trials. With the latter, the search is reproducible."""

    def __init__(self, seconds: float, trials: int | None, advance: Advance) -> None:
        self.seconds, self._trials, self._advance = seconds, trials, advance
        self._start, self._count, self._shown = time.monotonic(), 0, 0.0

    @property
    def used(self) -> float:
        """The share that is spent."""
        share = (time.monotonic() - self._start) / max(self.seconds, 1e-9)
        return share if self._trials is None or share >= 1 else self._count / self._trials

    def charge(self, seconds: float) -> float:
        """Count a trial that took so long, and return its share of the budget."""
        self._count += 1
        shown, self._shown = self._shown, min(self.used, 1)
        self._advance(self._shown - shown)
        return 1 / self._trials if self._trials else seconds / max(self.seconds, 1e-9)


class Study:
    """The search for the highest score in one space.

    A budget buys tens of trials, which is too few for TPE alone. So TPE explores, and the trials
    between take one step from the best so far, in one parameter.
    """

    def __init__(self, name: str, space: Space, seed: int) -> None:
        self.name, self._space = name, space
        sampler = optuna.samplers.TPESampler(
            seed=seed % 2**32, n_startup_trials=len(space.starts) + 2, multivariate=True, group=True
        )
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        for start in space.starts:
            self._study.enqueue_trial(start)
        self.best, self.count, self.spent = -math.inf, 0, 0.0
        self.best_spec: Spec = {}
        self._leader: optuna.Trial | None = None
        self._tried: list[Spec] = []
        self._last_moved = ""

    def fits(self, budget: Budget, until: float, most: int = _MOST_TRIALS) -> bool:
        """Whether another trial is likely to end before this share of the budget does."""
        return self.count < most and budget.used + self.spent / max(self.count, 1) / 2 < until

    def step(self, score: Callable[[Spec], float], budget: Budget) -> tuple[Spec, float, float]:
        """Run one trial, and return its settings, score and seconds."""
        start = time.monotonic()
        past_starts = self.count - len(self._space.starts)
        if past_starts >= 0 and (past_starts + 1) % _EXPLORE_EVERY:
            self._enqueue_a_step()
        trial = self._study.ask()
        spec = self._space.draw(trial)
        try:
            value = score(spec)
        except TooLargeError:
            value = -math.inf
        self._study.tell(trial, value)
        self._tried.append(trial.params)
        if value > self.best:
            self.best, self.best_spec, self._leader = value, spec, trial
        seconds = time.monotonic() - start
        self.count += 1
        self.spent += budget.charge(seconds)
        return spec, value, seconds

    def _enqueue_a_step(self) -> None:
        """Stay with the parameter that moved last while that pays, and then take the next."""
        if self._leader is None:
            return
        best, ranges = self._leader.params, self._leader.distributions
        names = list(best)
        first = names.index(self._last_moved) if self._last_moved in names else 0
        for stride in _STRIDES:
            for name in names[first:] + names[:first]:
                for value in _steps(best[name], ranges[name], stride):
                    if (params := best | {name: value}) not in self._tried:
                        self._last_moved = name
                        self._study.enqueue_trial(params)
                        return


def _steps(value: Any, within: BaseDistribution, stride: int) -> Iterator[float]:
    """The values a stride above and below. Choices without an order are left to TPE."""
    if isinstance(within, IntDistribution | FloatDistribution):
        for move in (stride, -stride):
            moved = value + move * within.step if within.step else value * 2 ** (move * 0.6)
            if within.low <= (moved := round(moved, 6)) <= within.high:
                yield moved
