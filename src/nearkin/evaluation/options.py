"""The options of an evaluation, from which its keywords and flags derive. It needs no NumPy."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from nearkin.errors import SettingError, unknown
from nearkin.text import counted
from nearkin.validation import checked, setting

_SIZES: dict[str, dict[str, Any]] = {
    "time": {"folds": 3, "test_size": 0.2, "days": None},
    "kfold": {"folds": 5},
    "holdout": {"test_size": 0.2},
    "leave-last-out": {},
}


@dataclass(frozen=True)
class Split:
    """How to hold data back. What is None takes its default."""

    method: str | None = setting(
        None,
        "time (the default where there are times), holdout, kfold or leave-last-out.",
        kind=str,
    )
    folds: int | None = setting(
        None, "How many time windows (3) or folds (5).", kind=int, least=1, most=100
    )
    test_size: float | None = setting(
        None, "The share to hold back, in all windows (0.2).", kind=float, least=0.001, most=0.9
    )
    days: float | None = setting(
        None, "The length of a time window.", kind=float, least=1e-6, most=1e6
    )

    def settled(self, timed: bool) -> "Split":
        """This split, checked, with the defaults for data with or without times filled in."""
        given = checked(Split, {name: v for name, v in vars(self).items() if v is not None})
        method = _spelled(given.pop("method", "time" if timed or self.days else "holdout"))
        sizes = dict(_SIZES[method])
        beside = " with days" if method == "time" and "days" in given else ""
        if beside:
            del sizes["test_size"]
        for name in given.keys() - sizes.keys():
            raise SettingError(f"{name} has no meaning for the split {method!r}{beside}.")
        if method == "kfold" and given.get("folds") == 1:
            raise SettingError("folds must be 2 or more for the split 'kfold'.")
        return Split(method, **(sizes | given))

    def __str__(self) -> str:
        if self.method == "time":
            windows = f"by time, {counted(self.folds or 3, 'window')}"
            if self.days:
                return f"{windows} of {self.days:g} days"
            return f"{windows} in the last {self.test_size:.0%} of the rows"
        if self.method == "holdout":
            return f"a random {self.test_size:.0%} held out"
        if self.method == "kfold":
            return f"{self.folds} random folds"
        return "one item of each user held out, the latest where there are times"


def _spelled(method: str) -> str:
    def letters(name: str) -> str:
        return "".join(filter(str.isalpha, name.lower()))

    for name in _SIZES:
        if letters(name) == letters(method):
            return name
    raise unknown("split", method, _SIZES)


def split_of(split: Split | str | None, sizes: Mapping[str, Any]) -> Split:
    """A method or a `Split`, with the sizes that were given as keywords."""
    return replace(split if isinstance(split, Split) else Split(split), **checked(Split, sizes))


@dataclass(frozen=True)
class Options:
    """What to measure on the held-back data."""

    n: tuple[int, ...] = setting(
        (10,),
        "The length of lists (10), or several, of which the first decides the verdict.",
        kind=int,
        least=1,
        most=1000,
    )
    metrics: str = setting("all", "What to judge.", choices=("all", "lists", "ratings"))
    relevant: float | None = setting(
        None,
        "The lowest rating that is a hit. By default, the top third of the scale is.",
        kind=float,
        least=-math.inf,
    )
    max_users: int = setting(50_000, "The most users to test in a fold (50,000).", least=1)
    seed: int = setting(0, "Decides every random choice (0).")
    name: str | None = setting(None, "What to call the data, if not by their file.", kind=str)
    threads: int | None = setting(
        None, "Threads to use. Default: all cores.", kind=int, least=1, most=1024
    )


def parsed(split: Split | str | None, keywords: Mapping[str, Any]) -> tuple[Split, Options]:
    """The split and the options that keywords give."""
    given = dict(keywords)
    sizes = [each.name for each in fields(Split)[1:]]
    known = [*sizes, *(each.name for each in fields(Options))]
    for name in given.keys() - set(known):
        raise unknown("option", name, known)
    split = split_of(split, {name: given.pop(name) for name in sizes if name in given})
    n = given.pop("n", Options.n)
    lengths = list(n) if isinstance(n, Iterable) and not isinstance(n, str) else [n]
    cutoffs = dict.fromkeys(checked(Options, {"n": each})["n"] for each in lengths or [n])
    return split, Options(tuple(cutoffs), **checked(Options, given))
