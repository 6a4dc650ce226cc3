"""The writes that a store takes, and what comes of them, as plain data."""

from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from nearkin.data import Catalog, Kind, Scale
from nearkin.store.series import Array
from nearkin.text import counted

Mode = Literal["add", "replace"]

NOW = np.inf  # The time of a row that happens as it is written. NaN is a time that nobody knows.


class Rows(NamedTuple):
    """Checked interactions. The codes in `records` are positions in the three lists of ids."""

    records: Array
    users: list[str]
    items: list[str]
    baskets: list[str]
    integer: dict[str, bool]  # For "user" and "item": whether every id came as an integer.
    typed: bool  # Whether any row named its type of event.


class Add(NamedTuple):
    rows: Rows
    ids: list[str | None]  # The writer's id for each row, or an empty list.


class Import(NamedTuple):
    rows: Rows
    catalog: Catalog
    kind: Kind
    scale: Scale | None
    mode: Mode | None = None
    name: str = ""  # The file's.
    adopt: bool = False  # Whether an empty store takes this kind and scale.


class Remove(NamedTuple):
    """A user's rows for an item, or the one with a line number."""

    user: str
    item: str | None = None
    line: int | None = None


class RestoreLine(NamedTuple):
    user: str
    line: int


class Forget(NamedTuple):
    user: str


class Merge(NamedTuple):
    source: str
    target: str


class SetItems(NamedTuple):
    changes: pl.DataFrame | Catalog


class Configure(NamedTuple):
    settings: dict[str, Any] | None = None
    scale: Scale | None = None


class ClaimLearning(NamedTuple):
    """Have the other replicas leave the learning to this one, unless one of them was first."""

    learned: dict[str, Any] | None  # What this replica found too old.
    seconds: float


class ShareLearned(NamedTuple):
    """Keep a learned state for the other replicas, unless the store has one of a higher `rank`."""

    description: dict[str, Any]
    state: bytes


Write = (
    Add
    | Import
    | Remove
    | RestoreLine
    | Forget
    | Merge
    | SetItems
    | Configure
    | ClaimLearning
    | ShareLearned
)


class Outcome(NamedTuple):
    """What one write did."""

    rows: int = 0  # Interactions stored, removed or moved.
    items: int = 0  # Catalog entries added or changed.
    repeated: int = 0  # Rows left out because the store had them, or had a later rating.
    dropped: int = 0  # Rows left out because they predate their person's erasure.
    removed: int = 0  # Rows of earlier imports that an import replaced.
    done: bool = False  # Whether a write that counts no rows had its effect.
    version: int = 0  # The first version that holds it.

    @property
    def notices(self) -> list[str]:
        """Sentences about the rows that were not simply stored."""
        sentences = {
            "Left out {} that the store had.": self.repeated,
            "Dropped {} of erased people, from before their erasure or with no time.": self.dropped,
            "Removed {} of earlier imports that this file lacks.": self.removed,
        }
        return [text.format(counted(rows, "row")) for text, rows in sentences.items() if rows]
