"""Group commit: writes that wait at the same time share one trip to the disk."""

import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

from nearkin.store.errors import StoreError

Job = TypeVar("Job")
Result = TypeVar("Result")


class Writer(Generic[Job, Result]):
    """Hands all waiting jobs to `commit`, which returns a result or an error for each."""

    def __init__(self, commit: Callable[[Sequence[Job]], Sequence[Result | Exception]]) -> None:
        self._commit = commit
        self._waiting: queue.SimpleQueue[tuple[Job, Future[Result]] | None] = queue.SimpleQueue()
        self._door = threading.Lock()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="nearkin-writer", daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> Future[Result]:
        """The future is done once the job is on disk."""
        future: Future[Result] = Future()
        future.set_running_or_notify_cancel()  # A caller who leaves does not undo a write.
        with self._door:
            if self._closed:
                raise StoreError("The store is closed.")
            self._waiting.put((job, future))
        return future

    def close(self) -> None:
        """Finish the waiting jobs, and take no more."""
        with self._door:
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
            outcomes = self._commit([job for job, _ in group]) if group else []
        except Exception as error:
            outcomes = [error] * len(group)
        for (_, future), outcome in zip(group, outcomes, strict=True):
            if isinstance(outcome, Exception):
                future.set_exception(outcome)
            else:
                future.set_result(outcome)
        return len(group) == len(taken)
