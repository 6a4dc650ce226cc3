"""The store's current rows in memory, so that a refresh need not read the file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.data import Catalog, Data, Ids, Log
from nearkin.data.ids import Codes, ranks_of, used
from nearkin.store.profile import Profile

Columns = dict[str, NDArray[Any]]

# No user and no basket are -1, and no time is NaN.
TYPES = {
    "seq": np.int64,
    "user": np.int32,
    "item": np.int32,
    "value": np.float64,
    "time": np.float64,
    "basket": np.int32,
}


class Line(NamedTuple):
    """One stored row of a user. `seq` is its number in the store."""

    seq: int
    item: str
    value: float
    time: float | None
    basket: int = -1


@dataclass(slots=True)
class Edit:
    """The rows that one write gave to a user, and took away."""

    added: list[Line] = field(default_factory=list)
    dropped: list[int] = field(default_factory=list)


@dataclass(slots=True)
class Change:
    """What one write did. After an import, `mirror` takes the place of all earlier rows."""

    rows: int = 0  # Interactions stored or removed.
    items: int = 0  # Catalog entries added or changed.
    configured: bool = False
    edits: dict[str | None, Edit] = field(default_factory=dict)
    erased: str | None = None
    mirror: "Mirror | None" = None
    version: int = 0  # The first version of the model that holds it.
    at: float = 0.0  # When it became durable, on the monotonic clock.

    @property
    def is_empty(self) -> bool:
        return not (self.rows or self.items or self.configured or self.erased)

    def of(self, user: str | None) -> Edit:
        return self.edits.setdefault(user, Edit())


@dataclass(frozen=True, eq=False)
class Mirror:
    """Rows by user, and then in the order of writing. It never changes."""

    users: Ids
    items: Ids
    columns: Columns

    @classmethod
    def of(cls, users: Ids, items: Ids, columns: Columns) -> "Mirror":
        """From rows in the order of writing."""
        order = columns["user"].argsort(kind="stable")
        return cls(users, items, {name: rows[order] for name, rows in columns.items()})._trimmed()

    def data(self, profile: Profile, catalog: Catalog) -> Data:
        columns = self.columns
        log = Log(
            Ids(self.users.keys, profile.integer.get("user", False)),
            Ids(self.items.keys, profile.integer.get("item", False)),
            columns["user"],
            columns["item"],
            columns["value"],
            columns["time"] if profile.timed else None,
            columns["basket"] if columns["basket"].max(initial=-1) >= 0 else None,
        )
        return Data.from_log(log, profile.kind, profile.scale, catalog)

    def history(self, user: str, edits: Sequence[Edit]) -> list[tuple[Any, ...]]:
        """A user's (item, value[, time]) rows, once these edits are made."""
        span = self._span(user)
        seq, item, value, time = (self.columns[name][span].tolist() for name in Line._fields[:4])
        lines = list(zip(seq, self.items.list(item), value, time, strict=True))
        lines += [line[:4] for edit in edits for line in edit.added]
        dropped = {number for edit in edits for number in edit.dropped}
        return [
            (item, value) if time is None or time != time else (item, value, time)
            for number, item, value, time in lines
            if number not in dropped
        ]

    def after(self, changes: Iterable[Change]) -> "Mirror":
        """The rows as they are once these changes are made, in order."""
        start, dropped = self, set[int]()
        added: list[tuple[str | None, Line]] = []
        for change in changes:
            if change.mirror is not None:
                start, added, dropped = change.mirror, [], set()
            for user, edit in change.edits.items():
                added += [(user, line) for line in edit.added]
                dropped.update(edit.dropped)
        added = [(user, line) for user, line in added if line.seq not in dropped]
        return start._without(dropped)._with(added)

    def _span(self, user: str) -> slice:
        code = self.users.code(user)
        if code < 0:
            return slice(0, 0)
        return slice(*self.columns["user"].searchsorted(np.array([code, code + 1], np.int32)))

    def _without(self, dropped: set[int]) -> "Mirror":
        if not dropped:
            return self
        keep = ~pl.Series(self.columns["seq"]).is_in(list(dropped)).to_numpy()
        columns = {name: rows[keep] for name, rows in self.columns.items()}
        return Mirror(self.users, self.items, columns)._trimmed()

    def _with(self, added: list[tuple[str | None, Line]]) -> "Mirror":
        if not added:
            return self
        old = dict(self.columns)
        fields = dict(
            zip(Line._fields, zip(*(line for _, line in added), strict=True), strict=True)
        )
        users, old["user"], user = _extended(self.users, old["user"], [user for user, _ in added])
        items, old["item"], item = _extended(self.items, old["item"], fields["item"])
        given: dict[str, Any] = fields | {"user": user, "item": item}
        order = user.argsort(kind="stable")
        places = old["user"].searchsorted(user[order], side="right")
        columns = {
            name: np.insert(old[name], places, np.array(given[name], dtype)[order])
            for name, dtype in TYPES.items()
        }
        return Mirror(users, items, columns)

    def _trimmed(self) -> "Mirror":
        """Without the ids that no row has."""
        ids, columns = {"user": self.users, "item": self.items}, dict(self.columns)
        for role in ids:
            if not (keep := used(columns[role], len(ids[role]))).all():
                ids[role] = ids[role].where(keep)
                columns[role] = renumbered(columns[role], ranks_of(keep))
        return Mirror(ids["user"], ids["item"], columns)


def renumbered(codes: Codes, new: Codes) -> Codes:
    """new[codes], where -1 stays -1."""
    return np.append(new, np.int32(-1))[codes]


def _extended(ids: Ids, codes: Codes, names: Sequence[str | None]) -> tuple[Ids, Codes, Codes]:
    """Ids that include `names`, with `codes` and `names` in their numbering."""
    given = pl.Series(names, dtype=pl.String)
    found = ids.codes(given)
    if (found < 0).sum() == given.null_count():
        return ids, codes, found
    wider, new = Ids.encode(pl.concat([ids.series.cast(pl.String), given]))
    return wider, renumbered(codes, new[: len(ids)]), new[len(ids) :]
