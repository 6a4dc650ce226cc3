"""Polars' threads do not survive a fork, and a child process that calls on them waits forever."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from nearkin.errors import UnsupportedError

_POOLS = re.compile(r"polars-\d|async-executor|tokio-|rayon-")
_state = {"in use": False, "lost": False}


def polars_is_lost() -> bool:
    """Whether this process was forked from one in which Polars had started its threads."""
    return _state["lost"]


def require_polars(what: str) -> None:
    """Refuse work on whole tables where it would hang."""
    if _state["lost"]:
        raise UnsupportedError(
            f"{what} cannot run in a process that was forked after Polars had started its threads. "
            "Single queries work here, on a model that was warmed before the fork with "
            "model.warm(). For the rest, do it before forking, load everything after forking, or "
            "start processes with multiprocessing's 'spawn'."
        )


def _in_use() -> bool:
    tasks = Path("/proc/self/task")
    if "polars" not in sys.modules or not tasks.is_dir():
        return "polars" in sys.modules
    for task in tasks.iterdir():
        with suppress(OSError):  # The thread has ended.
            if _POOLS.match((task / "comm").read_text(errors="replace")):
                return True
    return False


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lambda: _state.update({"in use": _state["lost"] or _in_use()}),
        after_in_child=lambda: _state.update({"lost": _state["in use"]}),
    )
