"""The routes that give lists. Each takes its rules in a query string or in a body."""

from typing import Annotated, Any

from fastapi import Request, Response
from pydantic import BaseModel, BeforeValidator, Field

from nearkin.lists.results import Recommendations
from nearkin.lists.rules import FIELDS, ListKind
from nearkin.live import Recommender
from nearkin.server import limits
from nearkin.server.access import needs_full_key
from nearkin.server.responses import Answer, answer, at_field, served
from nearkin.server.routes.fields import (
    Count,
    Id,
    Ids,
    Lines,
    Query,
    QueryId,
    QueryIds,
    with_rules,
)
from nearkin.server.routing import ITEM, LINE, USER, Handler, Route
from nearkin.signals.wording import Voice

History = Annotated[
    Lines | None, Field(description="Stands in for the user's stored one. It is not stored.")
]

_SESSION = Field(description="What the visitor is doing now, the latest last. It is not stored.")
_KEYWORDS = {*FIELDS, "history", "session"}


class Plain(Query):
    n: Count = 10


class Person(Query):
    user: QueryId | None = None
    session: Annotated[QueryIds | None, _SESSION] = None
    voice: Voice = Field("you", description="How a reason refers to the user.")


class PersonBody(Person):
    user: Id | None = None
    history: History = None
    session: Annotated[Lines | None, _SESSION] = None  # type: ignore[assignment]


class Recommend(Plain, Person):
    why: bool = False


class RecommendBody(Plain, PersonBody):
    why: bool = False


class BuyAgain(Plain):
    user: QueryId


class BuyAgainBody(Plain):
    user: Id | None = None
    history: History = None


class Similar(Plain):
    item: QueryId | None = None
    user: QueryId | None = None


class SimilarBody(Similar):
    item: Id | None = None
    user: Id | None = None


class Cart(Plain):
    item: QueryIds


class CartBody(Cart):
    item: Annotated[Ids, BeforeValidator(lambda ids: ids if isinstance(ids, list) else [ids])]


class Listed(BaseModel):
    item: str
    score: float
    source: str
    title: str | None
    why: str | None = None


class ListAnswer(Answer):
    items: list[Listed]
    unknown_items: list[str] = Field(description="Items of the request that the model lacks.")
    unknown_user: bool = Field(description="Whether a user was named who has no history.")


class Neighbor(BaseModel):
    id: str
    similarity: float
    common: int
    title: str | None
    source: str


class NeighborsAnswer(Answer):
    neighbors: list[Neighbor]
    unknown_items: list[str]
    unknown_user: bool


def keywords(request: Request, asked: Query) -> dict[str, Any]:
    """What the request gave of the library's keywords, with the list key's least `min_people`."""
    given = {name: getattr(asked, name) for name in asked.model_fields_set & _KEYWORDS}
    given = {name: value for name, value in given.items() if value is not None}
    limited = request.scope["access"] == "lists" and hasattr(asked, "min_people")
    if limited and given.setdefault("min_people", limits.FEWEST_PEOPLE) < limits.FEWEST_PEOPLE:
        raise needs_full_key(f"min_people below {limits.FEWEST_PEOPLE}")
    return given


def subject(user: str | None, given: dict[str, Any]) -> dict[str, Any]:
    """The same keywords, in which nobody at all is a newcomer."""
    return {"history": ()} | given if user is None else given


def _unknown(found: Any) -> dict[str, Any]:
    items = [str(item) for item in found.unknown_items]
    return {"unknown_items": items, "unknown_user": bool(found.unknown_users)}


def _listed(request: Request, state: Recommender, found: Recommendations) -> Response:
    items = [
        {"item": str(item), "score": score, "source": source, "title": title}
        for item, score, source, title in found
    ]
    for entry, reason in zip(items, found.reasons or (), strict=False):
        entry["why"] = reason
    request.app.state.metrics.count_sources([entry.source for entry in found])
    return answer(request, state.version, items=items, **_unknown(found))


def recommend(request: Request, asked: Recommend) -> Response:
    """The list for a user, a history or a session. With none of them, a newcomer's list."""
    if asked.why and asked.n > limits.N_WITH_WHY:
        raise at_field("n", f"With why, the limit is {limits.N_WITH_WHY}.")
    state, given = served(request).frozen(), subject(asked.user, keywords(request, asked))
    found = state.recommend(asked.user, asked.n, why=asked.why, voice=asked.voice, **given)
    return _listed(request, state, found)


def similar(request: Request, asked: Similar) -> Response:
    """The items most like an item. With the full key, also the users most like a user."""
    if (asked.item is None) == (asked.user is None):
        raise at_field("item", "Give either item or user.")
    if asked.user is not None and request.scope["access"] != "full":
        raise needs_full_key("similar users")
    state, rules = served(request).frozen(), keywords(request, asked)
    if asked.user is None:
        found = state.similar_items(asked.item, asked.n, **rules)
    elif rules:
        raise at_field(min(rules), "Rules apply to items, not to similar users.")
    else:
        found = state.similar_users(asked.user, asked.n)
    neighbors = [near._asdict() | {"id": str(near.id), "source": near.source} for near in found]
    return answer(request, state.version, neighbors=neighbors, **_unknown(found))


def buy_again(request: Request, asked: BuyAgain) -> Response:
    """A user's own purchases, by how often and how lately they bought each. Events only."""
    state = served(request).frozen()
    return _listed(request, state, state.buy_again(asked.user, asked.n, **keywords(request, asked)))


def bought_together(request: Request, asked: Cart) -> Response:
    """What shares baskets with an item, or with a cart of several. Events only."""
    state = served(request).frozen()
    rules = {"min_support": limits.FEWEST_BASKETS} | keywords(request, asked)
    return _listed(request, state, state.bought_together(asked.item, asked.n, **rules))


def trending(request: Request, asked: Plain) -> Response:
    """What is chosen more of late than it used to be. The data need times."""
    state = served(request).frozen()
    return _listed(request, state, state.trending(asked.n, **keywords(request, asked)))


def new_arrivals(request: Request, asked: Plain) -> Response:
    """The newest items."""
    state = served(request).frozen()
    return _listed(request, state, state.new_arrivals(asked.n, **keywords(request, asked)))


def both_ways(
    path: str,
    handler: Handler,
    kind: ListKind,
    query: type[Query],
    body: type[Query],
    example: dict[str, Any],
    result: type[Answer] = ListAnswer,
) -> list[Route]:
    shapes = {"GET": with_rules(query, kind), "POST": with_rules(body, kind, in_body=True)}
    return [
        Route(method, f"/v1/{path}", handler, shape, result, needs="lists", example=example)
        for method, shape in shapes.items()
    ]


_PERSON = {"user": USER, "history": [LINE]}
ROUTES = [
    *both_ways("recommendations", recommend, "recommend", Recommend, RecommendBody, _PERSON),
    *both_ways(
        "similar", similar, "similar_items", Similar, SimilarBody, {"item": ITEM}, NeighborsAnswer
    ),
    *both_ways(
        "bought-together", bought_together, "bought_together", Cart, CartBody, {"item": [ITEM]}
    ),
    *both_ways("buy-again", buy_again, "buy_again", BuyAgain, BuyAgainBody, _PERSON),
    *both_ways("trending", trending, "trending", Plain, Plain, {"n": 10}),
    *both_ways("new-arrivals", new_arrivals, "new_arrivals", Plain, Plain, {"n": 10}),
]
