"""The routes that read and change the catalog."""

from collections.abc import Awaitable
from typing import Annotated, Any

import numpy as np
from fastapi import Request, Response
from pydantic import BaseModel, ConfigDict, Field

from nearkin.data.catalog import SCHEMA
from nearkin.server import limits
from nearkin.server.responses import Answer, answer, at_field, served
from nearkin.server.routes.fields import Count, Id, Query, QueryIds, Search, Text
from nearkin.server.routes.writes import WriteAnswer, once_durable
from nearkin.server.routing import Route


class ItemSearch(Query):
    q: Search = ""
    item: QueryIds | None = Field(None, description="Look up exactly these items.")
    n: Count = 10


class ItemChange(BaseModel):
    """What is left out stays as it is. Any other key is an attribute: a number, a date or text."""

    model_config = ConfigDict(extra="allow")

    item: Id
    title: Text | None = None
    categories: Annotated[list[Text], Field(max_length=limits.CATEGORIES)] | None = None
    available: Annotated[bool, Field(strict=True)] | None = None
    attributes: dict[str, Any] | None = Field(None, description="As GET /v1/items gives them.")
    people: int | None = Field(None, description="Counted, not set. It lets an item be sent back.")


class Item(BaseModel):
    item: str
    title: str | None
    categories: list[str]
    available: bool
    attributes: dict[str, float | str] = Field(description="Empty for the list key.")
    people: int | None = Field(description="How many chose it. Null for the list key.")


class ItemsAnswer(Answer):
    items: list[Item]


def search_items(request: Request, asked: ItemSearch) -> Response:
    """The items whose id or title fits `q`, the best first. With no `q`, the most popular."""
    if asked.item is not None and asked.q:
        raise at_field("q", "Give either q or item.")
    state, full = served(request).frozen(), request.scope["access"] == "full"
    items, people, allowed = state.model.items, state.model.people, None
    if not full:  # Neither the order nor an item's being there may rest on a few people.
        people = np.where(people >= limits.FEWEST_PEOPLE, people, 0)
        allowed = items.rows >= 0
        allowed[: len(people)] |= people > 0
    if asked.item is None:
        codes = items.search(asked.q, asked.n, people, allowed)
    else:
        known = [code for code in map(items.code, asked.item) if code >= 0]
        codes = [code for code in known if allowed is None or allowed[code]]
    found = [
        {
            "item": entry.pop("item"),
            "title": entry.pop("title"),
            "categories": entry.pop("categories"),
            "available": entry.pop("available") is not False,
            "attributes": entry if full else {},
            "people": (people.item(code) if code < len(people) else 0) if full else None,
        }
        for code, entry in zip(codes, items.entries(codes), strict=True)
    ]
    return answer(request, state.version, items=found)


def _entry(at: int, change: ItemChange) -> dict[str, Any]:
    """The change as the library takes it, with attributes as plain keys."""
    entry = change.model_dump(exclude_unset=True, exclude={"attributes", "people"})
    for name in (change.attributes or {}).keys() & {*entry, *SCHEMA}:
        raise at_field(f"body[{at}].attributes.{name}", "This name is taken by another field.")
    return entry | (change.attributes or {})


def set_items(request: Request, changes: list[ItemChange]) -> Awaitable[Response]:
    """Set titles, categories, availability and attributes. They count on the very next query."""
    entries = [_entry(at, change) for at, change in enumerate(changes)]
    return once_durable(request, served(request).start_set_items(entries))


ROUTES = [
    Route("GET", "/v1/items", search_items, ItemSearch, ItemsAnswer, needs="lists"),
    Route(
        "PUT",
        "/v1/items",
        set_items,
        Annotated[list[ItemChange], Field(max_length=limits.BATCH_ROWS)],
        WriteAnswer,
        example=[{"item": "example-item", "title": "An example", "available": False}],
    ),
]
