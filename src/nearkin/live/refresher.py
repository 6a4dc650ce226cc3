"""Running refreshes in the background, and keeping count of them."""

import logging
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

logger = logging.getLogger("nearkin")

_LONGEST_RETRY_SECONDS = 30.0


class Status(NamedTuple):
    """How current a model is."""

    version: int = 0
    pending_writes: int = 0  # Durable, and not yet in the model.
    lag_seconds: float = 0.0  # The age of the oldest of those.
    refreshes: int = 0
    refresh_failures: int = 0
    refresh_seconds: float = 0.0  # Of the last one that succeeded.
    refresh_error: str | None = None  # Of the last one, if it failed.


class Refresher:
    """Calls `refresh` after each `wake`, with at least `interval` seconds between starts."""

    def __init__(self, refresh: Callable[[], object], interval: float) -> None:
        self._refresh, self._interval = refresh, interval
        self._due, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="nearkin-refresher", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._due.set()

    def stop(self) -> None:
        """Wait for the refresh under way, and start no more."""
        self._stopping.set()
        self._due.set()
        self._thread.join()

    def _run(self) -> None:
        pause = self._interval
        while self._due.wait() and not self._stopping.is_set():
            self._due.clear()
            started = time.monotonic()
            try:
                self._refresh()
                pause = self._interval
            except Exception:
                logger.exception("A refresh failed. The old model still answers.")
                pause = max(self._interval, min(2 * pause + 0.1, _LONGEST_RETRY_SECONDS))
                self._due.set()
            self._stopping.wait(started + pause - time.monotonic())
