"""Turning results and errors into JSON."""

import json
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic_core import to_json
from starlette.exceptions import HTTPException

from nearkin.errors import FileError, NearkinError
from nearkin.live import ConflictError, DiskFullError, ReadOnlyError, RowError
from nearkin.live.snapshot import Snapshot
from nearkin.server.access import Refusal
from nearkin.server.source import Source

_HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]
_STATUSES = {ConflictError: 409, ReadOnlyError: 403, DiskFullError: 507, FileError: 503}


def source_of(request: Request) -> Source:
    source: Source = request.app.state.source
    return source


def _response(body: bytes | str, status: int = 200) -> Response:
    response = Response(body, status, media_type="application/json")
    response.raw_headers += _HEADERS
    return response


def answer(snapshot: Snapshot, **fields: Any) -> Response:
    """Written directly, since checking each answer against its schema would halve the speed."""
    return _response(to_json(fields | {"model_version": snapshot.version}, inf_nan_mode="null"))


def problem(refusal: Refusal, version: int) -> Response:
    body = {"error": str(refusal), "field": refusal.field, "model_version": version}
    return _response(json.dumps(body), refusal.status)  # Which can quote broken Unicode.


async def handle(request: Request, error: Exception) -> Response:
    response = problem(_refusal(error), source_of(request).snapshot.version)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response


def _refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, RequestValidationError):
        return _invalid(error)
    if isinstance(error, HTTPException):
        return Refusal(error.status_code, f"{error.detail}.")
    if not isinstance(error, NearkinError):
        return Refusal(500, "The service failed. Its log has the cause.")
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 422)
    if isinstance(error, RowError):
        return at_field(f"body[{error.row}].{error.field}", error.problem, status)
    return Refusal(status, str(error))


def at_field(field: str, message: str, status: int = 422) -> Refusal:
    return Refusal(status, f"{field}: {message}", field)


def _invalid(error: RequestValidationError) -> Refusal:
    if isinstance(error.body, bytes):
        return at_field("Content-Type", "Send the body as application/json.", 415)
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return at_field("body", f"Not JSON: {first['ctx']['error']}.", 400)
    path = "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in first["loc"])
    field = path[1:].removeprefix("query.").removeprefix("body.")[:200]
    return at_field(field, first["msg"].removeprefix("Value error, ").rstrip(".") + ".")
