"""Binding an address, and serving on it until a signal comes."""

import gc
import multiprocessing
import signal
import socket
import sys
from collections.abc import Callable
from dataclasses import dataclass

import uvicorn

from nearkin.errors import SettingError
from nearkin.live import Recommender
from nearkin.server.access import Access
from nearkin.server.app import create_app
from nearkin.server.metrics import Metrics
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
    def __init__(
        self, served: Recommender, service: Service, peers: Peers, on_ready: Callable[[], object]
    ) -> None:
        self._peers, self._metrics, self._on_ready = peers, Metrics(served), on_ready
        config = uvicorn.Config(
            create_app(served, peers, self._metrics, service.access, service.root_path),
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

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._metrics.update()
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self._peers.leave()
        for listening in self.servers:
            listening.close()
        await connections.drain(self.server_state.connections)
        await super().shutdown(sockets)

    async def on_tick(self, counter: int) -> bool:
        """Uvicorn calls this ten times a second, and stops if it gives True."""
        self._peers.tick()
        self._metrics.update()
        if counter % 10 == 0:
            connections.close_silent(self.server_state.connections)
        parent = multiprocessing.parent_process()
        return await super().on_tick(counter) or not (parent is None or parent.is_alive())


def _warm(served: Recommender) -> None:
    """Load or compile now what the first list would."""
    model = served.model.warm()
    if model.can_rank:
        model.recommend(history=model.items.list(range(len(model.items))[:1]), why=True)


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
        _warm(served)
        server = _Server(served, service, Peers(served, board or Board(1), place), on_ready)
        # Uvicorn raises the signal again as it ends, which must not cut short closing the store.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        sys.setswitchinterval(_SWITCH_SECONDS)
        server.run([listener])
