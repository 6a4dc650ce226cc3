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

# What a step multiplies each setting by. Exponents of popularity are left out: their best values
# depend on how the test data were drawn, and do not carry over.
_FACTORS = {
    "regularization": 2.5,
    "relative": 2.0,
    "activity": 1.5,
    "factors": 2.0,
    "k": 2.0,
    "amplify": 1.4,
    "reach": 2.0,
    "memory": 2.0,
    "backward": 2.0,
    "half_life": 3.0,
    "trend": 3.0,
    "prior": 5.0,
    "weight": 1.4,
    "shrinkage": 3.0,
    "damping": 3.0,
}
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

    def climbs(path: Path, step: float) -> bool:
        before = best(trials)
        while improves(_moved(best(trials).spec, path, step), ".".join(map(str, path))):
            pass
        return best(trials) is not before

    improves(start, "default")
    for stride in _STRIDES:
        moving = True
        while moving:
            moved = [climbs(path, stride) or climbs(path, -stride) for path in _paths(start)]
            moving = any(moved)
    return trials


def best(trials: list[Trial]) -> Trial:
    return max(trials, key=lambda trial: trial.score)


def _paths(spec: Any, path: Path = ()) -> Iterator[Path]:
    """Where each number that has a step stands in a spec."""
    if isinstance(spec, dict | list):
        for key, value in spec.items() if isinstance(spec, dict) else enumerate(spec):
            yield from _paths(value, (*path, key))
    elif isinstance(spec, int | float) and path[-1] in _FACTORS:
        yield path


def _moved(spec: Spec, path: Path, step: float) -> Spec:
    table: Any
    table = spec = copy.deepcopy(spec)
    for key in path[:-1]:
        table = table[key]
    old = table[path[-1]]
    new = old * _FACTORS[str(path[-1])] ** step
    table[path[-1]] = round(new) if isinstance(old, int) else float(f"{new:.3g}")
    return spec
