"""Talking to a Dask scheduler."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from distributed import Client, Future, KilledWorker
from distributed.client import FutureCancelledError
from distributed.exceptions import WorkerStartTimeoutError

from nearkin import progress
from nearkin.errors import NearkinError

Result = TypeVar("Result")

_WORKER_WAIT_SECONDS = 30
_AHEAD = 3  # Unfinished or uncollected blocks for each of the workers' threads.


class ClusterError(NearkinError):
    """The scheduler cannot be reached, or the workers cannot do the job."""


@contextmanager
def connect(address: str, timeout: float = 10) -> Iterator[Client]:
    """A client of the scheduler at an address such as tcp://127.0.0.1:8786."""
    if not address.strip():  # Dask would start a cluster of its own.
        raise ClusterError("Give the scheduler's address, such as tcp://127.0.0.1:8786.")
    try:
        client = Client(address, timeout=timeout, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(f"Cannot reach a Dask scheduler at {address}: {error}.") from error
    with client:
        yield client


def thread_count(client: Client) -> int:
    """The threads of all workers, once there is a worker."""
    try:
        client.wait_for_workers(1, timeout=_WORKER_WAIT_SECONDS)
    except WorkerStartTimeoutError as error:
        raise ClusterError(
            f"The scheduler has had no worker for {_WORKER_WAIT_SECONDS} seconds. "
            "Start one with: dask worker ADDRESS"
        ) from error
    return max(sum(client.nthreads().values()), 1)


def in_order(
    client: Client, work: Callable[..., Result], blocks: Sequence[tuple[Any, ...]]
) -> Iterator[Result]:
    """Yield work(*block) for each block, with few results held at a time.

    A task carries all that it needs, so Dask can run it again if its worker dies.
    """
    ahead = _AHEAD * thread_count(client)
    pending: deque[Future[Result]] = deque()
    try:
        with progress.task("Working on the cluster", len(blocks)) as advance:
            for at in range(len(blocks)):
                for later in range(at + len(pending), min(at + ahead, len(blocks))):
                    pending.append(client.submit(work, *blocks[later], pure=False, priority=-later))
                yield _result(client, pending[0])
                pending.popleft()
                advance(1)
    except KilledWorker as error:
        raise ClusterError(
            "Several workers in a row died on the same block. They may be short of memory."
        ) from error
    except (FutureCancelledError, OSError) as error:
        raise ClusterError(f"The job was lost: {error}") from error
    finally:
        for future in pending:
            future.release()


def _result(client: Client, future: "Future[Result]") -> Result:
    while True:
        try:
            return future.result(timeout=5)
        except TimeoutError:
            if future.status == "error":
                raise
            thread_count(client)  # With no worker left, Dask would wait for ever.
