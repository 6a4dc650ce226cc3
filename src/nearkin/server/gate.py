"""What every request passes through: the access rules, the body limit and the clock."""

from time import perf_counter

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nearkin.server import limits
from nearkin.server.access import Access, Refusal
from nearkin.server.answers import problem
from nearkin.server.metrics import Metrics
from nearkin.server.source import Source

_TOO_LARGE = f"The body is over the limit of {limits.BODY_BYTES:,} bytes"


class Gate:
    """Plain ASGI, since FastAPI's dependencies cost more than making a list does."""

    def __init__(self, app: ASGIApp, source: Source, access: Access, metrics: Metrics) -> None:
        self._app, self._source, self._access, self._metrics = app, source, access, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status, received = perf_counter(), 500, 0

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limits.BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def watching(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._handler(scope)(scope, counting, watching)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.observe(scope["method"], route, status, perf_counter() - started)

    def _handler(self, scope: Scope) -> ASGIApp:
        headers = dict(scope["headers"])
        try:
            scope["access"] = self._access.admit(scope["method"], scope["path"], headers)
            if int(headers.get(b"content-length", 0)) > limits.BODY_BYTES:
                raise Refusal(413, f"{_TOO_LARGE}.", "body")
        except Refusal as refusal:
            return problem(refusal, self._source.snapshot.version)
        return self._app
