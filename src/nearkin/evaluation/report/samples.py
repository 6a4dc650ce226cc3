"""A few tested users with their history, list and reasons."""

from typing import NamedTuple

import numpy as np

from nearkin.evaluation.exam import Exam
from nearkin.models import Model
from nearkin.text import counted, printable

_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
_MOST_SHOWN = 12


class Pick(NamedTuple):
    title: str
    reason: str
    hit: bool


class Sample(NamedTuple):
    id: str
    summary: str
    history: list[str]
    more: int
    picks: list[Pick]


def samples(model: Model, exam: Exam, n: int) -> list[Sample]:
    """Users from short histories to long ones, whatever the model makes of them."""
    lengths = exam.history_lengths(exam.list_users)
    ordered = exam.list_users[np.argsort(lengths, kind="stable")][np.sum(lengths == 0) :]
    places = sorted({int(len(ordered) * share) for share in _QUANTILES if len(ordered)})
    return [_sample(model, exam, int(ordered[place]), min(n, _MOST_SHOWN)) for place in places]


def _sample(model: Model, exam: Exam, code: int, n: int) -> Sample:
    train = exam.train
    user = exam.ids(np.array([code], np.int32))[0]
    relevant = set(map(str, exam.relevant_items(code)))
    listed = model.recommend(user, n)
    reasons = model.explain_many(user, [each.item for each in listed])
    picks = [
        Pick(printable(each.title or each.item), printable(why), str(each.item) in relevant)
        for each, why in zip(listed, reasons, strict=True)
    ]

    row = train.users.code(user)
    entries = np.arange(*train.pairs.indptr[row : row + 2])
    ratings = train.pairs.values
    keys = [
        -values[entries] for values in (train.times, ratings) if values is not None and len(values)
    ]
    history = []
    for entry in entries[np.lexsort((entries, *keys))][:_MOST_SHOWN]:
        item = train.items[int(train.pairs.indices[entry])]
        rated = f" · rated {ratings[entry]:g}" if len(ratings) else ""
        history.append(printable(train.catalog.title(item) or item) + rated)
    found = f"{sum(pick.hit for pick in picks)} of {counted(len(relevant), 'relevant test item')}"
    summary = f"{counted(len(entries), 'item')} in their history · {found} listed"
    return Sample(printable(user), summary, history, len(entries) - len(history), picks)
