"""A container's limits on processor time and memory, from Linux's control groups, v1 or v2."""

import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_ROOT = Path("/")


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of those above it, whose limits also bind it."""
    for line in _words(_ROOT / "proc/self/cgroup"):
        controllers, _, group = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            mount = _ROOT / "sys/fs/cgroup" / (controllers and controller)
            own = Path(group.lstrip("/"))
            yield from (mount / each for each in (own, *own.parents))


@cache
def cpu_quota() -> float:
    """The cores' worth of time that this process may take, or infinity."""
    quotas = [math.inf]
    for group in _groups("cpu"):
        names = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
        words = [word for name in names for word in _words(group / name)]
        if len(words) == 2 and words[0].isdigit():  # No limit is "max" or "-1".
            quotas.append(int(words[0]) / int(words[1]))
    return min(quotas)


def memory_left() -> float:
    """Bytes until the nearest limit, or infinity. Cached files count as free, as they give way."""
    left = [math.inf]
    for group in _groups("memory"):
        limit = _words(group / "memory.max") or _words(group / "memory.limit_in_bytes")
        if limit and limit[0].isdigit():
            words = _words(group / "memory.stat")
            stats = dict(zip(words[::2], words[1::2], strict=True))
            held = ("anon", "shmem") if "anon" in stats else ("total_rss", "total_shmem")
            left.append(max(int(limit[0]) - sum(int(stats.get(name, 0)) for name in held), 0))
    return min(left)
