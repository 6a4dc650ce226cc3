"""A few tested users with their history, list and reasons."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.evaluation.fold import Fold
from nearkin.evaluation.outputs import top_lists
from nearkin.models import Model

_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
_MOST_SHOWN = 12


class Sample(NamedTuple):
    id: str
    history: list[str]  # The latest first.
    picks: list[tuple[str, str, bool]]  # Title, reason, and whether it is a hit.
    n_relevant: int


def samples(model: Any, fold: Fold, n: int) -> list[Sample]:
    """Users from short histories to long ones, whatever the model makes of them."""
    users = fold.users("lists")
    lengths = fold.history_lengths(users)
    ordered = users[np.argsort(lengths, kind="stable")][np.sum(lengths == 0) :]
    places = sorted({int(len(ordered) * share) for share in _QUANTILES if len(ordered)})
    return [_sample(model, fold, int(ordered[place]), min(n, _MOST_SHOWN)) for place in places]


def _sample(model: Any, fold: Fold, code: int, n: int) -> Sample:
    train, user = fold.train, fold.test.users[code]

    def title(item: Any) -> str:
        return str(train.catalog.title(item) or item)

    lists = top_lists(model, fold, np.array([code], np.int32), n)
    items = lists.ids.take(lists.places[0, : lists.lengths[0]]).drop_nulls().to_list()
    relevant = fold.truth["lists"].row(code).indices
    reasons = [""] * len(items)
    if isinstance(model, Model):
        reasons = model.reasons(user, items, min_people=1, voice="they")
    picks = [
        (title(item), why, fold.test.items.code(item) in relevant)
        for item, why in zip(items, reasons, strict=True)
    ]

    log = train.log
    rows = log.select(log.user == log.users.code(user)).to_frame()
    rows = rows.sort("time" if "time" in rows.columns else "value", maintain_order=True)
    history = []
    for row in rows.reverse().unique("item", keep="first", maintain_order=True).rows(named=True):
        detail = f"rated {row['value']:g}" if train.kind == "ratings" else row.get("event")
        history.append(title(row["item"]) + (f" · {detail}" if detail else ""))
    return Sample(str(user), history, picks, len(relevant))
