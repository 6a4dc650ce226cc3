"""A model that is kept current, over a durable store or over files."""

from nearkin.live.fixed import Fixed
from nearkin.live.live import Live
from nearkin.live.opening import open
from nearkin.live.recommender import Recommender
from nearkin.live.status import Status
from nearkin.store.errors import (
    ConflictError,
    DamagedError,
    DiskFullError,
    ReadOnlyError,
    RowError,
    StoreError,
    UnavailableError,
)
from nearkin.store.location import is_store, shown
from nearkin.store.reading import import_file, read_for
from nearkin.store.writes import Outcome

__all__ = [
    "ConflictError",
    "DamagedError",
    "DiskFullError",
    "Fixed",
    "Live",
    "Outcome",
    "ReadOnlyError",
    "Recommender",
    "RowError",
    "Status",
    "StoreError",
    "UnavailableError",
    "import_file",
    "is_store",
    "open",
    "read_for",
    "shown",
]
