"""The API's routes: how each is found, how it reads its request, and where its handler runs.

FastAPI only describes them. Its routing and its reading of one parameter at a time would take as
long as making a list, and would drop parameters that are unknown or repeated.
"""

import json
from collections.abc import Awaitable, Callable, Iterable
from inspect import iscoroutinefunction
from time import monotonic, thread_time
from typing import Any
from urllib.parse import parse_qsl

from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import TypeAdapter, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from nearkin.errors import unknown
from nearkin.server.access import TOKEN_HEADER, Level
from nearkin.server.responses import Refusal, at_field, served

Result = Response | Awaitable[Response]  # A handler that must wait returns what to await.
Handler = Callable[[Request, Any], Result]

_QUICK_SECONDS = 0.005
_REST = 20  # How many times as long as a slow call took, its route stays off the loop.
_QUICK_BYTES = 8 << 10
_FIELD_LENGTH = 200

# In a route's example, /docs puts a real item for ITEM, and a rating of the scale or none.
USER, ITEM = "example-user", "an item of the data"
LINE = {"item": ITEM, "rating": None}


class Route:
    """Checks the whole query string, or the JSON body, as one `shape`, and passes it on.

    A thread would cost about as much as a list. So unless the handler `blocks` on the store, it
    runs on the event loop, as long as the request is small and its last call here was quick.
    """

    def __init__(
        self,
        method: str,
        path: str,
        handler: Handler,
        shape: Any,
        answer: Any,
        *,
        needs: Level = "full",
        blocks: bool = False,
        example: Any = None,
    ) -> None:
        self.method, self.path, self.handler, self.needs = method, path, handler, needs
        self.shape, self.answer, self.example = shape, answer, example
        self.has_body = method in ("POST", "PUT")
        self._blocks, self._is_async = blocks, iscoroutinefunction(handler)
        self._quick_on: int | None = None  # The id of a model, which must not be kept alive.
        self._rests_until = 0.0
        self._validator = TypeAdapter(shape)
        schema = self._validator.json_schema()
        self._fields = schema.get("properties", {})
        rows = schema.get("$defs", {}).values()
        self._row_fields = [name for row in rows for name in row.get("properties", ())]
        self._repeatable = {name for name, each in self._fields.items() if _is_list(each)}

    async def respond(self, request: Request) -> Response:
        query = request.scope["query_string"]
        body = await request.body() if self.has_body else b""
        small = len(query) + len(body) <= _QUICK_BYTES
        if small:
            asked = self._read(request, body)
        else:
            asked = await run_in_threadpool(self._read, request, body)
        if request.scope["access"] == "lists" and getattr(asked, "user", None) is not None:
            request.app.state.access.check_token(asked.user, request.headers.get(TOKEN_HEADER))
        if hasattr(asked, "min_version"):
            await request.app.state.peers.catch_up(asked.min_version)
        result = await self._run(request, asked, small)
        return result if isinstance(result, Response) else await result

    async def _run(self, request: Request, asked: Any, small: bool) -> Result:
        if self._is_async:
            return self.handler(request, asked)
        model = id(served(request).model)
        quick = self._quick_on == model and monotonic() > self._rests_until
        if self._blocks or not (small and quick):
            return (await run_in_threadpool(self._call, request, asked, model))[0]
        result, seconds = self._call(request, asked, model)
        if seconds > _QUICK_SECONDS:  # Among quick calls, slow ones must not keep the loop.
            self._rests_until = monotonic() + _REST * seconds
        return result

    def _call(self, request: Request, asked: Any, model: int) -> tuple[Result, float]:
        started = thread_time()
        result = self.handler(request, asked)
        seconds = thread_time() - started
        self._quick_on = model if seconds <= _QUICK_SECONDS else None
        return result, seconds

    def _read(self, request: Request, body: bytes) -> Any:
        given = self._parameters(request.scope["query_string"])
        if self.has_body:
            for name in given:
                hint = " Its fields go in the body." if self._fields else ""
                raise at_field(name, f"This route takes no query string.{hint}")
            given = _parsed(body, request.headers.get("content-type", "")) if body else {}
        try:
            return self._validator.validate_python(given)
        except ValidationError as error:
            raise self._invalid(error) from None

    def _parameters(self, query: bytes) -> Any:
        try:
            pairs = parse_qsl(query.decode(), keep_blank_values=True, errors="strict")
        except UnicodeError:
            raise Refusal(400, "The query string is not UTF-8.") from None
        given: dict[str, Any] = {}
        for name, value in pairs:
            if name in self._repeatable:
                given.setdefault(name, []).append(value)
            elif name in given:
                raise at_field(name[:_FIELD_LENGTH], "Give this parameter only once.")
            else:
                given[name] = value
        return given

    def _invalid(self, error: ValidationError) -> Refusal:
        errors = error.errors()
        first = next((each for each in errors if each["type"] == "extra_forbidden"), errors[0])
        path = "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in first["loc"])
        field = (path[1:] if path.startswith(".") else f"body{path}")[:_FIELD_LENGTH]
        if first["type"] == "extra_forbidden":
            names = self._fields if len(first["loc"]) == 1 else self._row_fields
            return at_field(field, str(unknown("field", field.rpartition(".")[2], names)))
        if first["type"] == "model_type":
            return at_field(field, "Input should be an object.")
        return at_field(field, first["msg"].removeprefix("Value error, ").rstrip(".") + ".")


class Router:
    """Paths that are not the API's go to `site`, which has the page and the docs."""

    def __init__(self, routes: Iterable[Route], site: FastAPI) -> None:
        self.site = site
        self.routes: dict[str, dict[str, Route]] = {}  # By path and method.
        for route in routes:
            methods = ("GET", "HEAD") if route.method == "GET" else (route.method,)
            self.routes.setdefault(route.path, {}).update(dict.fromkeys(methods, route))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (methods := self.routes.get(scope["path"])) is None:
            await self.site(scope, receive, send)
        elif (route := methods.get(scope["method"])) is None:
            raise HTTPException(405, headers={"Allow": ", ".join(methods)})
        else:
            response = await route.respond(Request(scope, receive))
            await response(scope, receive, send)


def _is_list(schema: dict[str, Any]) -> bool:
    return any(each.get("type") == "array" for each in schema.get("anyOf", [schema]))


def _parsed(body: bytes, content_type: str) -> Any:
    if content_type.partition(";")[0].strip().lower() != "application/json":
        raise at_field("Content-Type", "Send the body as application/json.", 415)
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise at_field("body", f"Not JSON: {error}.", 400) from None
