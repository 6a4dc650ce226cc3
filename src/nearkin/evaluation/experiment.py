"""What an evaluation tests, and on which folds."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nearkin.data import Data
from nearkin.data.events import NAMES
from nearkin.errors import DataError, SettingError
from nearkin.evaluation import metrics
from nearkin.evaluation.fold import Fold
from nearkin.evaluation.metrics import Metric, Task
from nearkin.evaluation.options import Options, Split, parsed
from nearkin.evaluation.splits import Cut, cuts
from nearkin.forks import require_polars
from nearkin.io.reading import read
from nearkin.text import counted
from nearkin.validation import check


@dataclass(frozen=True)
class Experiment:
    """Checked arguments. `notes` say what cannot be measured, or looks wrong."""

    data: Data
    split: Split | Data
    options: Options
    tasks: tuple[Task, ...]
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, source: Any, split: Split | str | None, test: Any, keywords: Mapping[str, Any]
    ) -> "Experiment":
        require_polars("An evaluation")
        split, options = parsed(split, keywords)
        if test is not None and split != Split():
            raise SettingError("Give test data or a split, not both.")
        data = read(source)
        held = split.settled(data.times is not None) if test is None else _test_data(test, data)
        judged = held if isinstance(held, Data) and data.kind == "ratings" else data
        relevant = _relevant(data, options.relevant)
        if judged.kind == "events":
            relevant = None

        obstacles = _obstacles(judged, relevant, split=judged is data)
        asked = [task for task in obstacles if options.metrics in ("all", task)]
        tasks = tuple(task for task in asked if not obstacles[task])
        notes = tuple(filter(None, (obstacles[task] for task in asked)))
        if not tasks:
            raise DataError(" ".join(notes))
        notes = () if relevant is None else notes  # Nobody expects rating errors from events.
        if judged is not data:
            notes += _off_scale(data, judged)
        return cls(data, held, replace(options, relevant=relevant), tasks, notes)

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """What can be measured, by its column."""
        return metrics.at_cutoffs(self.options.n)

    def column(self, metric: str) -> str:
        """A metric's column at the first cutoff."""
        return next(column for column, each in self.metrics.items() if each.name == metric)

    @property
    def headlines(self) -> dict[Task, str]:
        """The column that decides each task's verdict."""
        return {task: self.column("ndcg" if task == "lists" else "rmse") for task in self.tasks}

    @property
    def n_folds(self) -> int:
        return (self.split.folds or 1) if isinstance(self.split, Split) else 1

    def folds(self) -> Iterator[Fold]:
        """Those that have something to ask, or an error that says why none has."""
        parts: Iterable[Cut]
        if isinstance(self.split, Split):
            parts = cuts(self.data, self.split, self.options.seed)
        else:
            parts = [Cut("test data", self.data, self.split)]
        any_new = any_usable = any_known = False
        for cut in parts:
            fold = Fold(cut, self.options)
            tested = fold.users("ratings")
            any_new |= len(tested) > 0
            if len(fold.train) and all(len(fold.users(task)) for task in self.tasks):
                any_usable = True
                any_known |= bool(fold.history_lengths(tested).any())
                yield fold
        if not any_new:
            raise DataError(
                "There is nothing to test: the training part already has every tested user–item "
                "pair, and only items that are new to a user count."
            )
        if not any_usable:
            raise DataError(
                "There is too little to test: no fold has both training data and a relevant "
                "test item that is available. Hold back more, or lower `relevant`."
            )
        if not any_known:
            given = isinstance(self.split, Data)
            raise DataError(
                "No tested user has a history in the training part, so nothing personal can be "
                "measured. "
                + ("Do both use the same ids?" if given else "Choose the split 'leave-last-out'.")
            )

    def __str__(self) -> str:
        data, relevant = self.data, self.options.relevant
        size = f"{counted(data.n_users, 'user')} and {counted(data.n_items, 'item')}"
        split = self.split if isinstance(self.split, Split) else "the given test data"
        rule = f"every {data.goal if data.weaker else 'test item'}"
        if relevant is not None:
            rule = f"rated {relevant:.3g} or more"
        lists = f" Relevant: {rule}, if new to the user." if "lists" in self.tasks else ""
        pairs = counted(len(data), "rating" if data.kind == "ratings" else "pair")
        return f"{pairs} of {size}. Split: {split}.{lists}"


def _test_data(source: Any, data: Data) -> Data:
    ignore_values = data.kind == "events" and not isinstance(source, Data)
    test = read(source, kind="events") if ignore_values else read(source)
    if NAMES.index(test.goal) < NAMES.index(data.goal):
        raise DataError(f"The goal to predict is {data.goal!r}, and the test data have none.")
    return test


def _relevant(data: Data, given: float | None) -> float | None:
    """The lowest rating that counts as relevant: by default, the top third of the scale does."""
    if data.kind != "ratings" or data.scale is None:
        if given is not None:
            raise SettingError("relevant is a rating, but these data are events: all are relevant.")
        return None
    lowest, highest = data.scale
    if given is None:
        return round(lowest + (highest - lowest) * 2 / 3, 9)
    return float(check("relevant", given, float, least=lowest, most=highest))


def _off_scale(data: Data, test: Data) -> tuple[str, ...]:
    if data.scale is None or test.kind != "ratings":
        return ()
    (lowest, highest), ratings = data.scale, test.pairs.values
    if not (outside := int(np.count_nonzero((ratings < lowest) | (ratings > highest)))):
        return ()
    scale = f"Outside the training data's scale of {lowest:g} to {highest:g}"
    return (f"{scale}, and so beyond any prediction: {counted(outside, 'test rating')}.",)


def _obstacles(judged: Data, relevant: float | None, split: bool) -> dict[Task, str]:
    """For each task, why it cannot be measured; empty where it can."""
    if relevant is None:
        return {"lists": "", "ratings": "Events have no ratings to predict."}
    lowest, highest = np.min(judged.pairs.values), np.max(judged.pairs.values)
    none_liked = f"Lists cannot be judged: no rating is {relevant:.3g} or more. Lower `relevant`."
    all_same = f"The ratings are too uniform to judge predictions: every one is {highest:g}."
    return {
        "lists": none_liked if highest < relevant else "",
        "ratings": all_same if split and lowest == highest else "",
    }
