"""Refusing a job that would not fit in memory, before it starts."""

import psutil

from nearkin import cgroups
from nearkin.errors import TooLargeError

_ALWAYS_FITS = 1 << 26


def available() -> int:
    """Bytes that this process can still take."""
    return int(min(psutil.virtual_memory().available, cgroups.memory_left()))


def require(n_bytes: float, job: str, advice: str) -> None:
    """Raise `TooLargeError`, with the size and the advice, unless `n_bytes` are free."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (free := available()):
        raise TooLargeError(
            f"{job} would need about {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB is free. {advice}"
        )
