"""The routes that read and change a user's stored rows."""

from collections.abc import Awaitable
from typing import Annotated, NotRequired

import polars as pl
from fastapi import Request, Response
from pydantic import BaseModel, Field

from nearkin.server import limits
from nearkin.server.responses import Answer, answer, at_field, served
from nearkin.server.routes.fields import Fields, Id, Line, Query, QueryId
from nearkin.server.routes.writes import WriteAnswer, once_durable
from nearkin.server.routing import ITEM, LINE, USER, Route

LineNumber = Annotated[int, Field(ge=0, lt=2**63, description="As GET /v1/interactions gives it.")]


class Interaction(Line):
    """A store of ratings needs `rating`. Events have `event`, `quantity` and `basket`."""

    user: NotRequired[Annotated[Id | None, Field(description="A guest has none, but a basket.")]]
    basket: NotRequired[Id | None]
    id: NotRequired[Annotated[Id | None, Field(description="Makes a retry count once.")]]


class OfUser(Query):
    user: QueryId


class Removal(Fields):
    user: QueryId
    item: QueryId | None = None
    line: LineNumber | None = None


class Restoration(Fields):
    user: Id
    line: LineNumber


class Stored(BaseModel):
    user: str
    item: str
    rating: float | None
    quantity: float | None
    time: float | None = Field(description="Unix seconds.")
    basket: str | None
    event: str | None
    line: int | None = Field(description="The row's number in a store.")
    title: str | None
    available: bool


class InteractionsAnswer(Answer):
    interactions: list[Stored]
    known: bool = Field(description="Whether the user has any row.")


def add_interactions(request: Request, rows: list[Interaction]) -> Awaitable[Response]:
    """Store all of the rows or none. The answer comes once they are durable."""
    return once_durable(request, served(request).start_add(rows))


def list_interactions(request: Request, asked: OfUser) -> Response:
    """All of a user's stored rows, in the order of writing."""
    rows = served(request).interactions(asked.user, lines=True)
    rows = rows.with_columns(
        pl.col("^(user|item|basket)$").cast(pl.String), pl.col(pl.Datetime).dt.epoch("us") / 1e6
    )
    described = served(request).catalog.frame.select("item", "title", "available")
    rows = rows.join(described, "item", "left", maintain_order="left")
    rows = rows.with_columns(pl.col("available").fill_null(True))
    blank = dict.fromkeys(Stored.model_fields)
    lines = [blank | row for row in rows.iter_rows(named=True)]
    return answer(request, interactions=lines, known=bool(lines))


def remove_interactions(request: Request, asked: Removal) -> Awaitable[Response]:
    """Delete a rating or all of a user's events for an `item`; or only one `line`."""
    if (asked.item is None) == (asked.line is None):
        raise at_field("item", "Give either item or line.")
    if asked.line is None:
        return once_durable(request, served(request).start_remove(asked.user, asked.item))
    return once_durable(request, served(request).start_remove_line(asked.user, asked.line))


def restore_line(request: Request, asked: Restoration) -> Awaitable[Response]:
    """Undo the deletion of one line."""
    return once_durable(request, served(request).start_restore_line(asked.user, asked.line))


ROUTES = [
    Route(
        "POST",
        "/v1/interactions",
        add_interactions,
        Annotated[list[Interaction], Field(max_length=limits.BATCH_ROWS)],
        WriteAnswer,
        example=[{"user": USER, **LINE}],
    ),
    Route(
        "GET",
        "/v1/interactions",
        list_interactions,
        OfUser,
        InteractionsAnswer,
        blocks=True,
        example={"user": USER},
    ),
    Route(
        "DELETE",
        "/v1/interactions",
        remove_interactions,
        Removal,
        WriteAnswer,
        example={"user": USER, "item": ITEM},
    ),
    Route(
        "POST",
        "/v1/interactions/restore",
        restore_line,
        Restoration,
        WriteAnswer,
        example={"user": USER, "line": 1},
    ),
]
