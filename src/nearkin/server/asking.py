"""The routes that ask the model."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from nearkin.errors import SettingError
from nearkin.lists.results import Recommendations
from nearkin.live.snapshot import Snapshot
from nearkin.server import limits, schemas, why
from nearkin.server.access import needs_full_key
from nearkin.server.answers import answer, at_field, source_of
from nearkin.server.schemas import Count, QueryId, Text

router = APIRouter(prefix="/v1", tags=["Ask"])

# Plain lists and predictions take less time than handing them to a thread would, so their handlers
# are async. FastAPI runs the others in threads.


class ListQuery(schemas.Request):
    user: QueryId | None = None
    n: Count = 10
    category: Text | None = None
    exclude: list[QueryId] | None = None
    variety: schemas.Variety = 0.0
    why: bool = False


def _history(snapshot: Snapshot, lines: list[schemas.Line]) -> list[tuple[Any, ...]]:
    data = snapshot.model.data
    wanted, other = ("rating", "quantity") if data.scale else ("quantity", "rating")
    for at, line in enumerate(lines):
        if getattr(line, other) is not None:
            raise at_field(f"history[{at}].{other}", f"These data are {data.kind}; give {wanted}.")
        if data.scale and line.rating is not None:
            low, high = data.scale
            if not low <= line.rating <= high:
                raise at_field(f"history[{at}].rating", f"The scale is {low:g} to {high:g}.")
    return [(line.item, getattr(line, wanted), line.time) for line in lines]


def _listed(
    request: Request, snapshot: Snapshot, found: Recommendations, reasons: list[str] | None = None
) -> Response:
    items = [
        {"item": str(item), "score": score, "source": source, "title": title}
        for item, score, source, title in found
    ]
    for entry, reason in zip(items, reasons or (), strict=False):
        entry["why"] = reason
    request.app.state.metrics.sources.update([entry.source for entry in found])
    return answer(snapshot, items=items, unknown_items=list(map(str, found.unknown_items)))


def _recommend(request: Request, asked: ListQuery | schemas.ListRequest) -> Response:
    snapshot, user = source_of(request).snapshot, asked.user
    given = only = None
    if isinstance(asked, schemas.ListRequest):
        given = None if asked.history is None else _history(snapshot, asked.history)
        only = asked.only
    stored = user is not None and given is None
    private = stored and request.scope["access"] != "full"
    if private and only is not None:
        raise needs_full_key()  # What is missing from the answer would be what the user has.
    if asked.why and asked.n > limits.N_WITH_WHY:
        raise at_field("n", f"With why, the limit is {limits.N_WITH_WHY}.")
    history = snapshot.history(user) if stored else given or []
    try:
        found = snapshot.model.recommend(
            user,
            asked.n,
            history=history,
            exclude=asked.exclude,
            only=only,
            category=asked.category or None,
            variety=asked.variety,
        )
    except SettingError as error:  # The schema has checked every other setting.
        raise at_field("category", str(error)) from None
    if stored:
        found.unknown_items = ()  # They are a part of the stored history.
    reasons = None
    if asked.why and private:
        reasons = [why.sentence_without_history(entry.source) for entry in found]
    elif asked.why:
        items = [entry.item for entry in found]
        told = snapshot.model.explain_many(user, items, history=history, variety=asked.variety)
        reasons = [each.sentence(limits.FEWEST_PEOPLE) for each in told]
    return _listed(request, snapshot, found, reasons)


@router.get("/recommendations", response_model=schemas.ListAnswer)
async def recommend(request: Request, asked: Annotated[ListQuery, Query()]) -> Response:
    """A user's list. Repeat `exclude` for each item. With no user, a newcomer's list."""
    if asked.why:
        return await run_in_threadpool(_recommend, request, asked)
    return _recommend(request, asked)


@router.post("/recommendations", response_model=schemas.ListAnswer)
def recommend_for_history(request: Request, asked: schemas.ListRequest) -> Response:
    """The list for a history, which is not stored."""
    return _recommend(request, asked)


@router.get("/predictions", response_model=schemas.PredictionAnswer)
async def predict(request: Request, user: QueryId, item: QueryId) -> Response:
    """The rating that a user would give an item."""
    snapshot = source_of(request).snapshot
    value, source, support = snapshot.model.predict(user, item, history=snapshot.history(user))
    request.app.state.metrics.sources[source] += 1
    return answer(snapshot, prediction=value, source=source, support=support)


@router.get("/similar", response_model=schemas.NeighborsAnswer)
def similar(
    request: Request, item: QueryId | None = None, user: QueryId | None = None, n: Count = 10
) -> Response:
    """The items most like an item, or the users most like a user."""
    snapshot = source_of(request).snapshot
    if (item is None) == (user is None):
        raise at_field("item", "Give either item or user.")
    if user is None:
        found = snapshot.model.similar_items(item, n)
    elif request.scope["access"] != "full":
        raise needs_full_key()
    else:
        found = snapshot.model.similar_users(user, n, history=snapshot.history(user))
    return answer(snapshot, neighbors=[near._asdict() | {"id": str(near.id)} for near in found])


@router.get("/buy-again", response_model=schemas.ListAnswer)
def buy_again(request: Request, user: QueryId, n: Count = 10) -> Response:
    """A user's own items, by how often and how lately they bought each."""
    snapshot = source_of(request).snapshot
    found = snapshot.model.buy_again(user, n, history=snapshot.history(user))
    return _listed(request, snapshot, found)


@router.get("/bought-together", response_model=schemas.ListAnswer)
def bought_together(
    request: Request,
    item: Annotated[list[QueryId], Query(max_length=limits.N)],
    n: Count = 10,
) -> Response:
    """What shares baskets with an item. Repeat `item` for a cart."""
    snapshot = source_of(request).snapshot
    found = snapshot.model.bought_together(item, n, min_support=limits.FEWEST_PEOPLE)
    return _listed(request, snapshot, found)


@router.get("/explanations", response_model=schemas.ExplanationAnswer)
def explain(request: Request, user: QueryId, item: QueryId) -> Response:
    """How a user's score and predicted rating for an item add up."""
    snapshot = source_of(request).snapshot
    told = snapshot.model.explain(user, item, history=snapshot.history(user))
    return answer(snapshot, **why.published(told))


@router.post("/explanations", response_model=schemas.ExplanationAnswer)
def explain_for_history(request: Request, asked: schemas.ExplanationRequest) -> Response:
    """The same for a history, which is not stored."""
    snapshot = source_of(request).snapshot
    told = snapshot.model.explain(None, asked.item, history=_history(snapshot, asked.history))
    return answer(snapshot, **why.published(told))
