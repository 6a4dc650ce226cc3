"""Binding an address, and serving on it until a signal comes."""

import signal
import socket
import sys

import uvicorn

from nearkin.errors import SettingError
from nearkin.server.access import Access
from nearkin.server.app import create_app
from nearkin.server.source import Source

_GRACE_SECONDS = 10
_SWITCH_SECONDS = 0.001  # Python's 5 ms would be added to a request for each turn that it waits.


def bind(host: str, port: int, access: Access) -> socket.socket:
    """Claim the address, before the long work of fitting. Nothing connects until `serve`."""
    access.check_address(host)
    if not 0 <= port <= 65535:
        raise SettingError(f"A port is from 0 to 65535, not {port}.")
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, sys.platform != "win32")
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


def serve(source: Source, access: Access, listener: socket.socket) -> None:
    """Returns after SIGTERM or Ctrl-C, once the requests under way are answered."""
    config = uvicorn.Config(
        create_app(source, access),
        lifespan="off",
        ws="none",
        log_level="warning",
        access_log=False,  # Its lines would hold users' ids, beyond the reach of `forget`.
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    # Uvicorn raises the signal again as it ends, which must not cut short closing the store.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    sys.setswitchinterval(_SWITCH_SECONDS)
    server.run([listener])
