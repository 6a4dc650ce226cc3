"""Group commit: writes that wait at the same time share one trip to the disk."""

import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from nearkin.store.errors import StoreError
from nearkin.store.writes import Outcome, Write


class Writer:
    """Hands all waiting writes to `commit`, which returns an outcome or an error for each."""

    def __init__(self, commit: Callable[[Sequence[Write]], Sequence[Outcome | Exception]]) -> None:
        self._commit = commit
        self._waiting: queue.SimpleQueue[tuple[Write, Future[Outcome]] | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="nearkin-writer", daemon=True)
        self._thread.start()

    def submit(self, write: Write) -> Future[Outcome]:
        """The future is done once the write is on disk."""
        future: Future[Outcome] = Future()
        future.set_running_or_notify_cancel()  # A caller who leaves does not undo a write.
        with self._lock:
            if self._closed:
                raise StoreError("The store is closed.")
            self._waiting.put((write, future))
        return future

    def close(self) -> None:
        """Finish the waiting writes, and take no more."""
        with self._lock:
            self._closed = True
            self._waiting.put(None)
        self._thread.join()

    def _run(self) -> None:
        while self._serve_group():
            pass

    def _serve_group(self) -> bool:
        taken = [self._waiting.get()]
        while not self._waiting.empty():
            taken.append(self._waiting.get())
        group = [entry for entry in taken if entry]
        try:
            outcomes = self._commit([write for write, _ in group]) if group else []
        except Exception as error:
            outcomes = [error] * len(group)
        for (_, future), outcome in zip(group, outcomes, strict=True):
            if isinstance(outcome, Exception):
                future.set_exception(outcome)
            else:
                future.set_result(outcome)
        return len(group) == len(taken)
