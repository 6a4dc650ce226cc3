"""How current and how healthy a store's model is."""

from collections.abc import Mapping
from typing import NamedTuple


class Status(NamedTuple):
    """Its texts hold no id, host or password."""

    version: int = 0  # The writes that the fitted model holds.
    seen_version: int = 0  # The writes that answers hold, for their own user and for the catalog.
    pending_writes: int = 0  # The difference.
    lag_seconds: float = 0.0  # The age of the oldest of those.
    refreshes: int = 0
    refresh_failures: int = 0
    refresh_seconds: float = 0.0  # Of the last one that succeeded.
    refresh_error: str | None = None  # Of the last one, if it failed.
    refreshed_at: float | None = None  # Unix seconds.
    learned_at: float | None = None  # When the costly signals were.
    weights: Mapping[str, float] = {}  # By signal.
    write_error: str | None = None  # Why writes fail, while they do.
    database_error: str | None = None  # Why others' writes do not arrive, while they do not.
    dropped_rows: int = 0  # Sent to this process, and left out as predating an erasure.
    erasing: bool = False  # Whether an erased id may still lie in the store's files.
