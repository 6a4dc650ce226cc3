"""What every request passes through: its id, the access rules, the body limit and the clock."""

import logging
import os
import re
from itertools import count
from time import perf_counter

from fastapi import Request
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope, Send

from nearkin.server import limits
from nearkin.server.access import Access, Level
from nearkin.server.metrics import Metrics
from nearkin.server.responses import Refusal, problem, refusal_for
from nearkin.server.routing import Router

logger = logging.getLogger("nearkin")

_PUBLIC_PATHS = {"/", "/docs", "/openapi.json", "/favicon.ico"}
_PUBLIC_FOLDERS = ("/page/", "/docs-assets/")
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE"}
_REQUEST_ID = re.compile(rb"[\w.:=-]{1,128}")
_CLIENT_LEFT = 499  # As proxies log it.


class Guard:
    """Whatever is neither a route with its own level nor a public file needs the full key.

    A handler that takes uploads may raise `scope["body_limit"]` before it reads.
    """

    def __init__(self, router: Router, access: Access, metrics: Metrics, root_path: str) -> None:
        self._router, self._access, self._metrics = router, access, metrics
        self._prefix = f"{root_path}/" if root_path else None
        self._ids = map(f"{os.urandom(6).hex()}-%x".encode().__mod__, count())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status, received = perf_counter(), None, 0
        scope["app"], headers = self._router.site, dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if request_id is None or not _REQUEST_ID.fullmatch(request_id):
            request_id = next(self._ids)
        if self._prefix and scope["path"].startswith(self._prefix):
            scope["path"] = scope["path"][len(self._prefix) - 1 :]

        async def limited() -> Message:
            nonlocal received
            _check_size(scope, int(headers.get(b"content-length", 0)))
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(scope, received)
            return message

        async def marked(message: Message) -> None:
            nonlocal status
            if status is None:
                status = message["status"]
                marks = (b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")
                message["headers"] = [*message["headers"], *marks]
            await send(message)

        try:
            scope["access"] = self._access.admit(self._needed(scope), headers)
            await self._router(scope, limited, marked)
        except ClientDisconnect:
            pass
        except Exception as error:
            if refusal_for(error).status == 500:
                facts = {"request_id": request_id.decode()}
                logger.exception("A request failed.", extra={"facts": facts})
            if status is None:
                await problem(Request(scope), error)(scope, receive, marked)
        finally:
            self._record(scope, request_id, status or _CLIENT_LEFT, perf_counter() - started)

    def _needed(self, scope: Scope) -> Level:
        path = scope["path"]
        if route := self._router.routes.get(path, {}).get(scope["method"]):
            return route.needs
        return "public" if path in _PUBLIC_PATHS or path.startswith(_PUBLIC_FOLDERS) else "full"

    def _record(self, scope: Scope, request_id: bytes, status: int, seconds: float) -> None:
        # The path and the query are the caller's text, and may hold users' ids.
        method = scope["method"] if scope["method"] in _METHODS else "other"
        known = scope["path"] in self._router.routes
        route = scope["path"] if known else getattr(scope.get("route"), "path", "other")
        self._metrics.observe(method, route, status, seconds)
        if logger.isEnabledFor(logging.INFO):
            facts = {"request_id": request_id.decode(), "method": method, "route": route}
            facts |= {"status": status, "seconds": round(seconds, 6)}
            logger.info("Answered.", extra={"facts": facts})


def _check_size(scope: Scope, size: int) -> None:
    if size > (limit := scope.get("body_limit", limits.BODY_BYTES)):
        raise Refusal(413, f"The body is over the limit of {limit:,} bytes.", "body")
