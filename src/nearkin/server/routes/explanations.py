"""Predicted ratings, and explanations that name no other user and count no small group."""

from collections import Counter, defaultdict
from typing import Any, Literal, TypeVar

from fastapi import Request, Response
from pydantic import BaseModel, Field

from nearkin.explain.sums import Sum, Term
from nearkin.server.limits import FEWEST_PEOPLE
from nearkin.server.responses import Answer, answer, served
from nearkin.server.routes.fields import Id, Query, QueryId
from nearkin.server.routes.lists import Person, PersonBody, both_ways, keywords, subject
from nearkin.server.routing import ITEM, LINE, USER, Route
from nearkin.text import counted

Key = TypeVar("Key")

_NAMED_ITEMS = 5
_NEGLIGIBLE = 1e-4  # As a share of the largest part.
_LABELS = {
    "votes": "People with similar taste",
    "item votes": "Similar items in the history",
    "learned": "Goes with items in the history",
    "ease": "Goes with items in the history",
    "factors": "Fits the broad taste",
    "follows": "Often chosen next",
    "alike": "Described like items in the history",
    "own": "Looked at before",
    "popularity": "Popular",
    "base": "Starting point",
    "choice of items": "Which items were rated",
    "floor": "Rounding",
    "clipping": "Kept within the scale",
}


class PredictionQuery(Query):
    user: QueryId
    item: QueryId
    min_people: int | None = Field(None, description="Use nothing that rests on fewer people.")


class Explain(Person):
    item: QueryId


class ExplainBody(PersonBody):
    item: Id


class PredictionAnswer(Answer):
    prediction: float
    source: str
    support: int


class Part(BaseModel):
    kind: Literal["base", "people", "item", "other", "adjustment"]
    label: str
    contribution: float


class Parts(BaseModel):
    parts: list[Part]
    total: float


class OwnItem(BaseModel):
    item: str
    title: str | None
    contribution: float


class Signal(BaseModel):
    signal: str
    label: str = Field(description="The signal in plain words.")
    contribution: float
    people: int | None = Field(description="How many similar people speak, if it is no few.")
    items: list[OwnItem] = Field(description="The items of the history that give most.")


class Shared(BaseModel):
    item: str
    title: str | None
    people: int


class ExplanationAnswer(Answer):
    why: str
    source: str
    signals: list[Signal] = Field(description="They add up to the score.")
    ranking: Parts | None = Field(description="The score, by the items and people behind it.")
    rating: Parts | None = Field(description="The predicted rating.")
    shared: list[Shared]


def predict(request: Request, asked: PredictionQuery) -> Response:
    """The rating that a user would give an item. Ratings only."""
    state = served(request).frozen()
    value, source, support = state.predict(asked.user, asked.item, **keywords(request, asked))
    request.app.state.metrics.count_sources([source])
    return answer(request, state.version, prediction=value, source=source, support=support)


def explain(request: Request, asked: Explain) -> Response:
    """How an item's score and predicted rating add up, for a user or a history."""
    state = served(request).frozen()
    told = state.explain(asked.user, asked.item, **subject(asked.user, keywords(request, asked)))
    return answer(
        request,
        state.version,
        why=told.sentence(max(FEWEST_PEOPLE, getattr(asked, "min_people", 0) or 0), asked.voice),
        source=told.source,
        signals=_signals(told.ranking) if told.ranking else [],
        ranking=told.ranking and _parts(told.ranking),
        rating=told.rating and _parts(told.rating),
        shared=[
            {"item": str(item), "title": title, "people": people}
            for item, title, people in told.shared
            if people >= FEWEST_PEOPLE
        ],
    )


def _label(name: str) -> str:
    return _LABELS.get(name, name.capitalize())


def _tidied(amounts: dict[Key, float]) -> dict[Key, float]:
    """The same sum, with what is too small to show added to the largest part."""
    if not any(amounts.values()):
        return {}
    largest = max(amounts, key=lambda key: abs(amounts[key]))
    least = _NEGLIGIBLE * abs(amounts[largest])
    kept = {key: amount for key, amount in amounts.items() if abs(amount) >= least}
    kept[largest] += sum(amount for key, amount in amounts.items() if key not in kept)
    return kept


def _people(terms: list[Term]) -> int | None:
    people = len({term.neighbor for term in terms if term.kind == "user"})
    return people if people >= FEWEST_PEOPLE else None


def _named_items(terms: list[Term]) -> list[dict[str, Any]]:
    """The items that give most, but for those whose link rests on a few people."""
    amounts: dict[tuple[str, str | None], float] = defaultdict(float)
    for term in terms:
        if term.kind == "item" and (term.common >= FEWEST_PEOPLE or term.signal == "alike"):
            amounts[str(term.neighbor), term.title] += term.contribution
    best = sorted(_tidied(amounts).items(), key=lambda each: -abs(each[1]))[:_NAMED_ITEMS]
    return [{"item": item, "title": title, "contribution": by} for (item, title), by in best]


def _signals(whole: Sum) -> list[dict[str, Any]]:
    signals = []
    for name, amount in _tidied({"base": whole.base, **whole.signals}).items():
        terms = [term for term in whole.terms if term.signal == name]
        about = {"people": _people(terms), "items": _named_items(terms)}
        signals.append({"signal": name, "label": _label(name), "contribution": amount, **about})
    return signals


def _parts(whole: Sum) -> dict[str, Any]:
    """Parts with distinct labels, which add up to the total."""
    amounts = {("base", _label("base")): whole.base}
    named = _named_items(whole.terms)
    titles = Counter(each["title"] for each in named)
    for each in named:
        item, title = each["item"], each["title"]
        label = item if title is None else f"{title} ({item})" if titles[title] > 1 else title
        amounts["item", label] = each["contribution"]
    items = [term for term in whole.terms if term.kind == "item"]
    others = len({str(term.neighbor) for term in items}) - len(named)
    rest = sum(term.contribution for term in items) - sum(each["contribution"] for each in named)
    label = counted(others, "other item" if named else "item") if others else "Other links"
    amounts["other", label] = rest
    people = _people(whole.terms)
    label = f"{people:,} similar people" if people else "Similar people"
    amounts["people", label] = sum(t.contribution for t in whole.terms if t.kind == "user")
    amounts |= {("adjustment", _label(name)): by for name, by in whole.adjustments.items()}
    parts = [
        {"kind": kind, "label": label, "contribution": amount}
        for (kind, label), amount in _tidied(amounts).items()
    ]
    return {"parts": parts, "total": whole.total}


ROUTES = [
    *both_ways(
        "explanations",
        explain,
        "recommend",
        Explain,
        ExplainBody,
        {"user": USER, "history": [LINE], "item": ITEM},
        ExplanationAnswer,
    ),
    Route(
        "GET",
        "/v1/predictions",
        predict,
        PredictionQuery,
        PredictionAnswer,
        needs="lists",
        example={"user": USER, "item": ITEM},
    ),
]
