"""The routes that read and change what is stored."""

import asyncio
from concurrent.futures import Future
from typing import Annotated

import polars as pl
from fastapi import APIRouter, Body, Query, Request, Response

from nearkin.server import limits, schemas
from nearkin.server.access import Refusal
from nearkin.server.answers import answer, source_of
from nearkin.server.schemas import Count, QueryId
from nearkin.server.source import directory, store_of
from nearkin.store.mirror import Change

router = APIRouter(prefix="/v1", tags=["Store"])

Search = Annotated[str, Query(max_length=limits.SEARCH_LENGTH)]


async def _once_durable(request: Request, write: Future[Change]) -> Response:
    change = await asyncio.wrap_future(write)
    changed = change.rows + change.items
    return answer(source_of(request).snapshot, changed=changed, write_version=change.version)


@router.post("/interactions", response_model=schemas.WriteAnswer)
async def add_interactions(
    request: Request, rows: Annotated[list[schemas.Interaction], Body(max_length=limits.BATCH_ROWS)]
) -> Response:
    """Store all of the rows or none. The answer comes once they are on disk."""
    return await _once_durable(request, store_of(source_of(request)).start_add(map(vars, rows)))


@router.get("/interactions", response_model=schemas.InteractionsAnswer)
def list_interactions(request: Request, user: QueryId) -> Response:
    """A user's stored rows, in the order of writing."""
    source = source_of(request)
    snapshot = source.snapshot
    rows = source.interactions(user).with_columns(
        pl.col("user", "item").cast(pl.String), pl.col(pl.Datetime).dt.epoch("us") / 1e6
    )
    titles = snapshot.catalog.frame.select("item", "title")
    rows = rows.join(titles, "item", "left", maintain_order="left")
    blank = dict.fromkeys(schemas.Stored.model_fields)
    return answer(snapshot, interactions=[blank | row for row in rows.iter_rows(named=True)])


@router.delete("/interactions", response_model=schemas.WriteAnswer)
async def remove_interactions(request: Request, user: QueryId, item: QueryId) -> Response:
    """Delete a rating, or all of a user's events for an item."""
    return await _once_durable(request, store_of(source_of(request)).start_remove(user, item))


@router.get("/users", response_model=schemas.UsersAnswer)
def search_users(request: Request, q: Search = "", n: Count = 10) -> Response:
    """The model's users whose id holds `q`."""
    snapshot = source_of(request).snapshot
    found = directory(snapshot).users(q, n).to_dicts()
    return answer(snapshot, users=[row for row in found if snapshot.history(row["user"]) != []])


@router.delete("/users", response_model=schemas.WriteAnswer)
async def forget_user(request: Request, user: QueryId) -> Response:
    """Erase a user from answers at once, and from the files by the end of the next refresh."""
    return await _once_durable(request, store_of(source_of(request)).start_forget(user))


@router.get("/items", response_model=schemas.ItemsAnswer)
def search_items(request: Request, q: Search = "", n: Count = 10) -> Response:
    """The items whose id is `q` or whose title has its words. With no `q`, the most popular."""
    snapshot = source_of(request).snapshot
    return answer(snapshot, items=directory(snapshot).items(q, n).to_dicts())


@router.put("/items", response_model=schemas.WriteAnswer)
async def set_items(
    request: Request, items: Annotated[list[schemas.ItemChange], Body(max_length=limits.BATCH_ROWS)]
) -> Response:
    """Set titles, categories and availability. They count on the very next query."""
    store = store_of(source_of(request))
    return await _once_durable(request, store.start_set_items(map(vars, items)))


@router.post("/refresh", response_model=schemas.Answer)
async def refresh(request: Request) -> Response:
    """Answers once the model holds every earlier write."""
    source = source_of(request)
    try:
        # Not in FastAPI's threads, all of which waiting refreshes could take from queries.
        await asyncio.to_thread(source.refresh)
    except Exception as error:
        cause = source.status().refresh_error
        raise Refusal(503, f"The refresh failed, and the old model answers: {cause}") from error
    return answer(source.snapshot)
