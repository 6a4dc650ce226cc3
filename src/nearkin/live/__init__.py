"""A durable store of interactions, and a model that is kept current over it."""

from nearkin.live.live import Live
from nearkin.live.opening import import_file, open
from nearkin.store.database import is_store
from nearkin.store.errors import ConflictError, DiskFullError, ReadOnlyError, RowError, StoreError

__all__ = [
    "ConflictError",
    "DiskFullError",
    "Live",
    "ReadOnlyError",
    "RowError",
    "StoreError",
    "import_file",
    "is_store",
    "open",
]
