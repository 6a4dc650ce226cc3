"""A short way to the busiest route."""

from contextlib import suppress

from fastapi import Request
from pydantic import ValidationError
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from nearkin.errors import NearkinError
from nearkin.server.access import Refusal
from nearkin.server.asking import ListQuery, recommend

_ROUTE = Route("/v1/recommendations", recommend)


class Shortcut:
    """Calls the handler of lists directly.

    FastAPI's routing and reading of parameters take longer than making the list does. A query
    with `exclude`, or with a fault to put into words, still goes the long way.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        handler = self._app
        if scope["path"] == _ROUTE.path and scope["method"] == "GET":
            request = Request(scope)
            with suppress(ValidationError, Refusal, NearkinError):
                asked = ListQuery.model_validate(dict(request.query_params))
                handler = await recommend(request, asked)
                scope["route"] = _ROUTE
        await handler(scope, receive, send)
