"""How long work tells a caller, such as the command's progress bar, how far it is."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Watcher = Callable[[str, float], AbstractContextManager[Advance]]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def task(label: str, total: float) -> AbstractContextManager[Advance]:
    """Announce work of size `total`; call the result with each amount done."""
    watcher = _watcher.get()
    return watcher(label, total) if watcher else nullcontext(lambda amount: None)


@contextmanager
def watching(watcher: Watcher | None) -> Iterator[None]:
    """Send the tasks that start inside this block to `watcher`."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)
