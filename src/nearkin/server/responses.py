"""Results and errors as JSON."""

import json
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from pydantic_core import to_json
from starlette.exceptions import HTTPException

from nearkin.errors import FileError, NearkinError
from nearkin.live import ConflictError, DiskFullError, ReadOnlyError, Recommender, RowError

_STATUSES = {ConflictError: 409, ReadOnlyError: 403, DiskFullError: 507, FileError: 503}


class Answer(BaseModel):
    model_version: int = Field(description="The number of writes that the answering model holds.")


class Problem(Answer):
    error: str
    field: str | None = Field(description="The part of the request that is at fault, if one is.")


class Refusal(Exception):
    """An answer other than 200, with the field of the request that is at fault."""

    def __init__(self, status: int, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.status, self.field = status, field


def at_field(field: str, message: str, status: int = 422) -> Refusal:
    return Refusal(status, f"{field}: {message}", field)


def served(request: Request) -> Recommender:
    """The store or fixed model that the service answers from."""
    found: Recommender = request.app.state.served
    return found


def _response(body: bytes | str, status: int = 200) -> Response:
    response = Response(body, status, media_type="application/json")
    response.raw_headers.append((b"cache-control", b"no-store"))
    return response


def answer(request: Request, model_version: int | None = None, **fields: Any) -> Response:
    """Written directly, since checking each answer against its schema would halve the speed."""
    fields["model_version"] = served(request).version if model_version is None else model_version
    return _response(to_json(fields, inf_nan_mode="null"))


def problem(request: Request, error: Exception) -> Response:
    refusal = refusal_for(error)
    if isinstance(error, FileError) and request.scope.get("access") != "full":
        refusal = Refusal(refusal.status, "The store cannot be used.")  # Without its address.
    body = {"error": str(refusal), "field": refusal.field, "model_version": served(request).version}
    response = _response(json.dumps(body), refusal.status)  # Which can quote broken Unicode.
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    if refusal.status == 503:
        response.headers["Retry-After"] = "1"
    return response


def refusal_for(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, HTTPException):
        return Refusal(error.status_code, f"{error.detail}.")
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return at_field(str(first["loc"][-1]), f"{first['msg']}.")
    if not isinstance(error, NearkinError):
        return Refusal(500, "The service failed. Its log has the cause.")
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 422)
    if isinstance(error, RowError):
        return at_field(f"body[{error.row}].{error.field}", error.problem, status)
    if field := getattr(error, "field", None):
        return at_field(field, str(error), status)
    return Refusal(status, str(error))
