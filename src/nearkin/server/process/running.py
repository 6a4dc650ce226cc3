"""Binding an address, and serving on it until a signal comes."""

import gc
import multiprocessing
import signal
import socket
import sys
from collections.abc import Callable
from dataclasses import dataclass

import uvicorn
from fastapi import FastAPI

from nearkin.errors import SettingError
from nearkin.live import Recommender
from nearkin.server.access import Access
from nearkin.server.app import create_app
from nearkin.server.process import connections
from nearkin.server.process.logs import Format
from nearkin.server.process.peers import Board, Peers

_GRACE_SECONDS = 10
_SWITCH_SECONDS = 0.001  # Python's 5 ms would be added to a request for each turn that it waits.


@dataclass(frozen=True)
class Service:
    """All that a process needs to serve. It is pickled to workers."""

    open: Callable[[], Recommender]
    access: Access
    root_path: str
    log_format: Format


def bind(host: str, port: int, *, shared: bool = False) -> socket.socket:
    """Claim the address, before the long work of fitting. Nothing connects until `serve`."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # asyncio sets TCP_NODELAY only on sockets that name their protocol.
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, sys.platform != "win32")
    if shared:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, True)
    try:
        listener.bind((host, port))
    except (OSError, TypeError) as error:
        listener.close()
        cause = getattr(error, "strerror", None) or error
        raise SettingError(
            f"Cannot serve on {host} port {port}: {cause}. Choose another --host or --port."
        ) from error
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI, on_ready: Callable[[], object]) -> None:
        config = uvicorn.Config(
            app,
            http=connections.Connection,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,  # Its lines would hold users' ids, beyond the reach of `forget`.
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=connections.KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        super().__init__(config)
        self._state, self._on_ready = app.state, on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._state.metrics.update()
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self._state.peers.leave()
        for listening in self.servers:
            listening.close()
        await connections.drain(self.server_state.connections)
        await super().shutdown(sockets)

    async def on_tick(self, counter: int) -> bool:
        """Uvicorn calls this ten times a second, and stops if it gives True."""
        self._state.peers.tick()
        self._state.metrics.update()
        if counter % 10 == 0:
            connections.close_silent(self.server_state.connections)
        parent = multiprocessing.parent_process()
        return await super().on_tick(counter) or not (parent is None or parent.is_alive())


def serve(
    service: Service,
    listener: socket.socket,
    on_ready: Callable[[], object],
    board: Board | None = None,
    place: int = 0,
) -> None:
    """Returns after SIGTERM or Ctrl-C, once the requests under way are answered."""
    connections.claim_descriptors()
    gc.freeze()  # The collector's passes over the imported modules would hold up requests.
    with service.open() as served:
        served.model.warm()
        peers = Peers(served, board or Board(1), place)
        server = _Server(create_app(served, peers, service.access, service.root_path), on_ready)
        # Uvicorn raises the signal again as it ends, which must not cut short closing the store.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        sys.setswitchinterval(_SWITCH_SECONDS)
        server.run([listener])
