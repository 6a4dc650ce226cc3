"""A durable store of interactions, and a model that is kept current over it."""

from nearkin.live.database import is_store
from nearkin.live.errors import ConflictError, DiskFullError, ReadOnlyError, RowError, StoreError
from nearkin.live.live import Live
from nearkin.live.opening import import_file, open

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
