"""Calling a function in a process of its own, where it can neither slow lists nor crash them."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from nearkin import progress
from nearkin.errors import NearkinError, TooLargeError

Result = TypeVar("Result")

_NICENESS = 10
_POLL_SECONDS = 0.1


class Abandoned(Exception):
    """Nobody waits for the result any more."""


class Meter:
    """A watcher of progress that passes on the outermost task's label and the share done."""

    def __init__(self, report: Callable[[str, float | None], None]) -> None:
        self._report = report
        self._measuring, self._adding = threading.Lock(), threading.Lock()

    @contextmanager
    def __call__(self, label: str, total: float) -> Iterator[progress.Advance]:
        if not self._measuring.acquire(blocking=False):
            yield lambda amount: None
            return
        done = 0.0

        def advance(amount: float) -> None:
            nonlocal done
            with self._adding:
                done += amount
                self._report(label, min(done / total, 1.0) if total else None)

        try:
            advance(0)
            yield advance
        finally:
            self._measuring.release()


def call_in_child(
    function: Callable[[], Result],
    report: Callable[[str, float | None], None],
    abandoned: threading.Event,
) -> Result:
    """What the picklable `function` returns or raises. Setting `abandoned` ends it."""
    context = multiprocessing.get_context("spawn")  # Polars hangs after a fork.
    near, far = context.Pipe()
    child = context.Process(target=_answer, args=(far,), daemon=True)
    with far:
        child.start()
    try:
        near.send(function)
        while not abandoned.is_set():
            match near.recv() if near.poll(_POLL_SECONDS) else None:
                case ("progress", label, share):
                    report(label, share)
                case ("error", error):
                    raise error
                case ("result", value):
                    result: Result = value
                    return result
        raise Abandoned
    except (EOFError, ConnectionError):
        raise TooLargeError(
            "The job stopped short. Unless it ran out of memory, the service's log has the cause."
        ) from None
    finally:
        child.kill()
        child.join()
        near.close()


def _answer(parent: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which ends this.
    if sys.platform != "win32":
        os.nice(_NICENESS)
    os.environ["POLARS_MAX_THREADS"] = "1"
    function: Callable[[], Any] = parent.recv()
    try:
        with progress.watching(Meter(lambda *state: parent.send(("progress", *state)))):
            parent.send(("result", function()))
    except NearkinError as error:
        parent.send(("error", error))
