"""What the command says on standard error: notices and progress bars."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from nearkin import progress
from nearkin.text import printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

_LONG_SECONDS = 0.7  # Shorter work gets no bar.
_CLEAR_BAR = "\r\x1b[2K\x1b[?25h"  # Empties the line and shows the cursor.
_compiling: list[bool] = []  # An entry for each function that Numba is at work on.


@cache
def _console() -> "Console":
    from rich.console import Console

    return Console(stderr=True, markup=False, highlight=False, emoji=False)


def notice(message: str, style: str = "dim") -> None:
    """Say something on standard error. The message may quote users' text."""
    text = "\n".join(map(printable, message.split("\n")))
    _console().print(text, style=style, soft_wrap=True)


class _Bars:
    """Shows the outermost task, once it has run for a while."""

    def __init__(self) -> None:
        self._showing = threading.Lock()

    @contextmanager
    def __call__(self, label: str, total: float) -> Iterator[progress.Advance]:
        if not _console().is_terminal or not self._showing.acquire(blocking=False):
            yield lambda amount: None
            return
        bar = _bar()
        task = bar.add_task(printable(label), total=total or None)
        timer = threading.Timer(_LONG_SECONDS, bar.start)
        timer.start()
        try:
            yield lambda amount: bar.advance(task, amount)
        finally:
            timer.cancel()
            timer.join()
            bar.stop()
            self._showing.release()


def _bar() -> "Progress":
    from rich import progress as bars

    return bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        console=_console(),
        transient=True,
        redirect_stdout=False,
    )


def showing_work() -> AbstractContextManager[None]:
    """Show bars for the long tasks inside this block."""
    return progress.watching(_Bars())


def is_compiling() -> bool:
    return bool(_compiling)


def last_words(message: str) -> None:
    """A notice from a signal handler, which may have interrupted Rich or a progress bar."""
    os.write(2, f"{_CLEAR_BAR if os.isatty(2) else ''}{message}\n".encode())


@cache
def announce_compiling() -> None:
    """From now on, say so once if Numba has to compile. This imports Numba."""
    from numba.core import event

    class Listener(event.Listener):  # type: ignore[misc]
        first = threading.Lock()

        def on_start(self, _: object) -> None:
            _compiling.append(True)
            if self.first.acquire(blocking=False):
                notice("Compiling for this machine. That happens once; later runs start quickly.")

        def on_end(self, _: object) -> None:
            _compiling.pop()

    event.register("numba:compile", Listener())
