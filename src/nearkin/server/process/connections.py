"""Connections that cannot be held open for nothing.

Uvicorn times only the pause after an answer, not a client that never ends its request.
"""

import asyncio
import heapq
import math
from collections.abc import Collection
from contextlib import suppress
from time import monotonic
from typing import Any, ClassVar

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

HEAD_SECONDS = 10  # For a request's line and headers, however they trickle in.
BODY_SECONDS = 30  # Between two pieces of a body.
KEEP_ALIVE_SECONDS = 130  # A proxy must be the one to close: Caddy keeps a connection for 120.

_DRAIN_SECONDS = 0.5
_MOST_CONNECTIONS = 16_384
_SPARE_FILES = 0.25  # The share of descriptors that is left for the store and for bursts.


class Connection(HttpToolsProtocol):
    """Knows since when it has waited for its client, and how long it may."""

    most: ClassVar[int] = _MOST_CONNECTIONS
    draining: ClassVar[bool] = False  # Whether each answer is its connection's last.
    waiting_since = patience = math.inf

    def _wait(self, seconds: float) -> None:
        self.waiting_since, self.patience = monotonic(), seconds

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._wait(HEAD_SECONDS)
        if len(self.connections) > self.most:
            _make_room(self.connections)

    def on_message_begin(self) -> None:
        if self.waiting_since != math.inf:  # Else it is sent ahead, while another is answered.
            self._wait(HEAD_SECONDS)
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._wait(BODY_SECONDS)
        super().on_headers_complete()
        self.cycle.keep_alive &= not self.draining

    def on_body(self, body: bytes) -> None:
        self._wait(BODY_SECONDS)
        super().on_body(body)

    def on_message_complete(self) -> None:
        if self.cycle.response_complete:  # It was refused before its body came.
            self._wait(KEEP_ALIVE_SECONDS)
        else:
            self.waiting_since = math.inf
        super().on_message_complete()

    def on_response_complete(self) -> None:
        if not self.pipeline:
            self._wait(KEEP_ALIVE_SECONDS)
        super().on_response_complete()


def close_silent(connections: Collection[Any]) -> None:
    now = monotonic()
    for each in list(connections):
        if each.flow.read_paused and each.waiting_since != math.inf:
            each.waiting_since = now  # It is the service that has stopped reading.
        elif now - each.waiting_since > each.patience:
            each.transport.abort()


async def drain(connections: Collection[Any]) -> None:
    """End busy connections with an answer, since closing one could lose a request on its way."""
    Connection.draining, end = True, monotonic() + _DRAIN_SECONDS
    while connections and monotonic() < end:
        await asyncio.sleep(0.02)


def _make_room(connections: set[Any]) -> None:
    """Close the tenth that have waited longest, so that a probe always gets in."""
    waiting = (each for each in connections if each.waiting_since != math.inf)
    for each in heapq.nsmallest(len(connections) // 10, waiting, lambda each: each.waiting_since):
        each.transport.abort()
        connections.discard(each)


def claim_descriptors() -> None:
    """Take as many file descriptors as the system allows, and fit the connections into them."""
    with suppress(ImportError):  # Windows has no such limit.
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = max(soft, min(2 * _MOST_CONNECTIONS, hard if hard > 0 else soft))
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            soft = wanted
        Connection.most = min(_MOST_CONNECTIONS, int(soft * (1 - _SPARE_FILES)))
