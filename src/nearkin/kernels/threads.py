"""Running blocks of work on threads. Kernels release the GIL, so they run side by side."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from nearkin import cgroups, progress

Result = TypeVar("Result")
Span = tuple[int, int]


def all_cores() -> int:
    """The number of cores that this process may use, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, cgroups.cpu_quota()))


def spans(count: int, size: int) -> list[Span]:
    """Cut range(count) into spans of at most `size`."""
    return list(pairwise([*range(0, count, size), count]))


def spans_by_cost(costs: ArrayLike, budget: float) -> list[Span]:
    """Cut a sequence into spans that each cost about `budget`."""
    spent = np.cumsum(costs)
    if not len(spent):
        return []
    cuts = np.searchsorted(spent, np.arange(budget, spent[-1], budget)) + 1
    return list(pairwise(sorted({0, *cuts.tolist(), len(spent)})))


def stream(
    work: Callable[[int, int], Result], blocks: Iterable[Span], threads: int
) -> Iterator[Result]:
    """Yield work(start, stop) for each block in order, with few results held at a time."""
    pool = ThreadPoolExecutor(threads, "nearkin")
    pending: deque[Future[Result]] = deque()
    try:
        for block in blocks:
            pending.append(pool.submit(work, *block))
            if len(pending) > 3 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def run(
    work: Callable[[int, int], Result], blocks: Sequence[Span], threads: int, label: str = "Working"
) -> list[Result]:
    """The results of work(start, stop) for all blocks. Short blocks keep Ctrl-C prompt."""
    if len(blocks) <= 1:
        return [work(*block) for block in blocks]
    return list(watched(work, blocks, threads, label))


def watched(
    work: Callable[[int, int], Result], blocks: Sequence[Span], threads: int, label: str
) -> Iterator[Result]:
    """`stream`, as a task that shows its progress."""
    with progress.task(label, len(blocks)) as advance:
        for result in stream(work, blocks, threads):
            yield result
            advance(1)
