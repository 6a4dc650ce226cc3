"""Work that a thread of its own repeats."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nearkin import progress

logger = logging.getLogger("nearkin")

_LONGEST_RETRY_SECONDS = 30.0


class Stopped(BaseException):
    """Ends a long job from inside, the next time that it reports progress."""


class Repeater:
    """Calls `job` with at least `interval` seconds between starts: always, or after each `wake`."""

    def __init__(
        self, name: str, job: Callable[[], object], interval: float, *, always: bool = False
    ) -> None:
        self._name, self._job, self._interval, self._always = name, job, interval, always
        self._due, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"nearkin-{name}", daemon=True)
        self._due.set()
        self._thread.start()

    def wake(self) -> None:
        self._due.set()

    def stop(self) -> None:
        """End or wait for the job under way, and start no more."""
        self._stopping.set()
        self._due.set()
        self._thread.join()

    @contextmanager
    def _watcher(self, label: str, total: float) -> Iterator[progress.Advance]:
        def advance(amount: float) -> None:
            if self._stopping.is_set():
                raise Stopped

        yield advance

    def _run(self) -> None:
        pause = self._interval
        while self._due.wait() and not self._stopping.is_set():
            if not self._always:
                self._due.clear()
            started = time.monotonic()
            try:
                with progress.watching(self._watcher):
                    self._job()
                pause = self._interval
            except Stopped:
                return
            except Exception:
                logger.exception("The %s failed. The old model still answers.", self._name)
                pause = max(self._interval, min(2 * pause + 0.1, _LONGEST_RETRY_SECONDS))
                self._due.set()
            self._stopping.wait(started + pause - time.monotonic())
