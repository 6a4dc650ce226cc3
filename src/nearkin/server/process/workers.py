"""Several processes that answer on one port, and the one that keeps them running."""

import logging
import math
import multiprocessing
import os
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from tempfile import TemporaryDirectory

from prometheus_client.multiprocess import mark_process_dead

from nearkin.errors import NearkinError
from nearkin.server.metrics import FOLDER_VARIABLE
from nearkin.server.process import logs
from nearkin.server.process.peers import Board
from nearkin.server.process.running import Service, bind, serve

logger = logging.getLogger("nearkin")

_RESTART_SECONDS = 1.0
# Polars and the store's threads do not survive a fork.
_PROCESSES = multiprocessing.get_context("spawn")


def supervise(
    service: Service, listener: socket.socket, count: int, on_ready: Callable[[], object]
) -> None:
    """Run `count` workers, and replace any that ends. Returns after SIGTERM or Ctrl-C."""
    with TemporaryDirectory(prefix="nearkin-metrics-") as folder:
        os.environ[FOLDER_VARIABLE] = folder
        pool = _Pool(service, listener, count)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            pool.start([0])  # It makes or migrates the store, and compiles, for all of them.
            pool.start(range(1, count))
            on_ready()
            while True:
                pool.replace_ended()
        except KeyboardInterrupt:
            pass
        finally:
            pool.stop()


class _Pool:
    def __init__(self, service: Service, listener: socket.socket, count: int) -> None:
        self._service, self._listener, self._board = service, listener, Board(count)
        self._workers: dict[int, BaseProcess] = {}

    def _launch(self, place: int) -> Connection:
        receiver, sender = _PROCESSES.Pipe(duplex=False)
        with sender:
            arguments = self._service, self._listener, self._board, place, sender
            worker = _PROCESSES.Process(target=_work, args=arguments)
            worker.start()
        self._workers[place] = worker
        return receiver

    def start(self, places: Iterable[int]) -> None:
        """Start these workers and wait until they answer, or raise what stopped one."""
        for report in [self._launch(place) for place in places]:
            problem = "A worker ended as it started."
            with report, suppress(EOFError):
                problem = report.recv()
            if problem:
                raise NearkinError(problem)

    def replace_ended(self) -> None:
        ended = wait([worker.sentinel for worker in self._workers.values()])
        places = [place for place, worker in self._workers.items() if worker.sentinel in ended]
        for place in places:
            worker = self._workers[place]
            worker.join()
            self._board.refreshed[place] = math.inf
            mark_process_dead(worker.pid)  # type: ignore[no-untyped-call]
            logger.warning("A worker ended with status %s. Starting another.", worker.exitcode)
        time.sleep(_RESTART_SECONDS)
        try:
            self.start(places)
        except NearkinError as error:  # The others serve on, and it is tried again.
            logger.error("%s", error)

    def stop(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        self._listener.close()
        for worker in self._workers.values():
            worker.terminate()
        for worker in self._workers.values():
            worker.join()


def _work(
    service: Service, listener: socket.socket, board: Board, place: int, report: Connection
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # While it starts, its parent decides.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        # Linux deals connections evenly to sockets on one port. From a single socket, the worker
        # that wakes first takes a whole burst, and keeps it.
        if sys.platform == "linux":
            host, port = listener.getsockname()[:2]
            listener = bind(host, port, shared=True)
        with logs.configured(service.log_format):
            serve(service, listener, lambda: report.send(None), board, place)
    except NearkinError as error:
        report.send(str(error))
        sys.exit(1)
