"""Refusing a job that would not fit in memory, before it starts."""

from pathlib import Path

import psutil

from nearkin.errors import TooLargeError

_ALWAYS_FITS = 1 << 26
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available() -> int:
    """Bytes that this process can still take."""
    free = int(psutil.virtual_memory().available)
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        return min(free, int(limit) - int(psutil.Process().memory_info().rss))
    return free


def require(n_bytes: float, job: str, advice: str) -> None:
    """Raise `TooLargeError`, with the size and the advice, unless `n_bytes` are free."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (free := available()):
        raise TooLargeError(
            f"{job} would need about {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB is free. {advice}"
        )
