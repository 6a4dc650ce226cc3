"""Coordinate search around the default model's settings, within a budget.

The default is already good and a budget buys tens of trials, so each trial moves one setting.
"""

import copy
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from nearkin.errors import SettingError, TooLargeError
from nearkin.progress import Advance

Spec = dict[str, Any]
Path = tuple[str | int, ...]

# By a setting's name or its table's: what a step multiplies it by, or adds to it.
_FACTORS = {
    "weights": 2.0,
    "event_weights": 2.0,
    "prior": 3.0,
    "half_life": 2.0,
    "weight": 1.4,
    "k": 2.0,
    "shrinkage": 3.0,
    "damping": 3.0,
    "regularization": 2.5,
    "factors": 2.0,
}
_INCREMENTS = {"trend": 0.3, "amplify": 0.5}
_STRIDES = (1.0, 0.5)


class Trial(NamedTuple):
    changed: str
    score: float
    seconds: float
    spec: Spec


class Budget:
    """Seconds, and perhaps a number of trials. With the latter, the search is repeatable."""

    def __init__(self, seconds: float, trials: int | None, advance: Advance) -> None:
        self._seconds, self._trials, self._advance = seconds, trials, advance
        self._start, self._count, self.used = time.monotonic(), 0, 0.0

    def charge(self) -> None:
        """Count a trial, and update the share that is used."""
        self._count += 1
        by_time = (time.monotonic() - self._start) / self._seconds
        used = min(max(by_time, self._count / self._trials if self._trials else 0), 1)
        self._advance(used - self.used)
        self.used = used


def search(start: Spec, score: Callable[[Spec], float], budget: Budget) -> list[Trial]:
    """The trials in order. A setting keeps moving while that raises the score."""
    trials: list[Trial] = []

    def improves(spec: Spec, changed: str) -> bool:
        if budget.used >= 1 or any(spec == each.spec for each in trials):
            return False
        began = time.monotonic()
        try:
            value = score(spec)
        except (SettingError, TooLargeError):  # The step left the setting's range, or memory's.
            if not trials:
                raise
            return False
        trials.append(Trial(changed, value, time.monotonic() - began, spec))
        budget.charge()
        return best(trials) is trials[-1]

    def climbs(path: Path, name: str, step: float) -> bool:
        before = best(trials)
        while improves(_moved(best(trials).spec, path, name, step), ".".join(map(str, path))):
            pass
        return best(trials) is not before

    improves(start, "default")
    for stride in _STRIDES:
        moving = True
        while moving:
            moved = [climbs(*at, stride) or climbs(*at, -stride) for at in _coordinates(start)]
            moving = any(moved)
    return trials


def best(trials: list[Trial]) -> Trial:
    return max(trials, key=lambda trial: trial.score)


def _coordinates(spec: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
    """Where each number that has a step stands in a spec, and the name of its step."""
    if isinstance(spec, dict | list):
        for key, value in spec.items() if isinstance(spec, dict) else enumerate(spec):
            yield from _coordinates(value, (*path, key))
    elif isinstance(spec, int | float):
        for name in [str(key) for key in path[-2:] if key in _FACTORS or key in _INCREMENTS][:1]:
            yield path, name


def _moved(spec: Spec, path: Path, name: str, step: float) -> Spec:
    table: Any
    table = spec = copy.deepcopy(spec)
    for key in path[:-1]:
        table = table[key]
    old = table[path[-1]]
    new = old * _FACTORS[name] ** step if name in _FACTORS else old + _INCREMENTS[name] * step
    table[path[-1]] = round(new) if isinstance(old, int) else float(f"{new:.3g}")
    return spec
