"""What an evaluation tests, and on which folds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.data import Data
from nearkin.errors import DataError, SettingError
from nearkin.evaluation.exam import Exam, Task
from nearkin.evaluation.splits import Fold, Split, folds
from nearkin.io.reading import read
from nearkin.text import counted
from nearkin.validation import check

MAX_USERS = 50_000
_LONGEST_LIST = 1000


@dataclass(frozen=True)
class Plan:
    """Checked arguments. `notes` say what cannot be measured, or looks wrong."""

    data: Data
    split: Split | Data
    tasks: tuple[Task, ...]
    n: int
    relevant: float | None
    max_users: int
    seed: int
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        source: Any,
        split: Split | str | None,
        test: Any,
        *,
        metrics: str,
        n: int,
        relevant: float | None,
        max_users: int,
        seed: int,
    ) -> "Plan":
        check("metrics", metrics, str, ("all", "lists", "ratings"))
        n = check("n", n, int, least=1, most=_LONGEST_LIST)
        max_users = check("max_users", max_users, int, least=1)
        seed = check("seed", seed, int)
        if test is not None and split not in (None, Split()):
            raise SettingError("Give test data or a split, not both.")
        data = read(source)
        held: Split | Data
        if test is None:
            held = (split if isinstance(split, Split) else Split(split)).settled(data)
        else:
            ignore_values = data.kind == "events" and not isinstance(test, Data)
            held = read(test, kind="events") if ignore_values else read(test)
        judged = held if isinstance(held, Data) and data.kind == "ratings" else data
        relevant = _relevant(data, relevant)
        if judged.kind == "events":
            relevant = None

        obstacles = _obstacles(judged, relevant, split=judged is data)
        asked = [task for task in obstacles if metrics in ("all", task)]
        tasks = tuple(task for task in asked if not obstacles[task])
        notes = tuple(filter(None, (obstacles[task] for task in asked)))
        if not tasks:
            raise DataError(" ".join(notes))
        notes = () if relevant is None else notes  # Nobody expects rating errors from events.
        if judged is not data:
            notes += _off_scale(data, judged)
        return cls(data, held, tasks, n, relevant, max_users, seed, notes)

    @property
    def n_folds(self) -> int:
        return (self.split.folds or 1) if isinstance(self.split, Split) else 1

    def exams(self) -> Iterator[Exam]:
        """One for each fold that has something to ask, or an error that says why none has."""
        cut: Iterable[Fold]
        if isinstance(self.split, Split):
            cut = folds(self.data, self.split, self.seed)
        else:
            cut = [Fold.of("test data", self.data, self.split)]
        any_new = any_usable = any_known = False
        for fold in cut:
            exam = Exam(fold, self.relevant, self.max_users, self.seed)
            any_new |= len(exam) > 0
            if len(fold.train) and all(len(exam.users(task)) for task in self.tasks):
                any_usable = True
                any_known |= bool(exam.history_lengths(exam.rating_users).any())
                yield exam
        if not any_new:
            raise DataError(
                "There is nothing to test: the training part already has every tested user–item "
                "pair, and only items that are new to a user count."
            )
        if not any_usable:
            raise DataError(
                "There is too little to test: no fold has both training data and a relevant "
                "test item. Hold back more, or lower `relevant`."
            )
        if not any_known:
            given = isinstance(self.split, Data)
            raise DataError(
                "No tested user has a history in the training part, so nothing personal can be "
                "measured. "
                + ("Do both use the same ids?" if given else "Choose the split 'leave-last-out'.")
            )

    def __str__(self) -> str:
        data = self.data
        size = f"{counted(data.n_users, 'user')} and {counted(data.n_items, 'item')}"
        split = self.split if isinstance(self.split, Split) else "the given test data"
        rule = "every test item" if self.relevant is None else f"rated {self.relevant:.3g} or more"
        lists = f" Lists of {self.n}. Relevant: {rule}, if new to the user."
        pairs = counted(len(data), "rating" if data.kind == "ratings" else "pair")
        return f"{pairs} of {size}. Split: {split}." + lists * ("lists" in self.tasks)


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
