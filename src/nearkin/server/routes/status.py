"""The routes that describe the service, and refresh it."""

import time
from typing import Any, Literal

from fastapi import Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import Field

from nearkin.live import Status
from nearkin.server.metrics import fallback_share
from nearkin.server.responses import Answer, Refusal, answer, served
from nearkin.server.routes.fields import Fields, Query
from nearkin.server.routing import Route

_FAILURES = {
    "refresh_error": "The last refresh failed.",
    "write_error": "Writes fail.",
    "database_error": "The database is away.",
}


class Readiness(Fields):
    writes: bool = Field(False, description="Answer 503 unless writes can be taken too.")


class InfoAnswer(Answer):
    kind: Literal["ratings", "events"]
    scale: list[float] | None = Field(description="The lowest and the highest rating.")
    goal: str = Field(description="The strongest type of event.")
    events: list[str] = Field(description="The types of event that the data have.")
    timed: bool
    users: int
    items: int
    pairs: int
    categories: list[str]
    attributes: dict[str, Literal["number", "date", "text"]]
    settings: dict[str, Any]
    weights: dict[str, float] = Field(description="Each signal's weight.")
    writable: bool
    access: Literal["lists", "full"]


class AliveAnswer(Answer):
    status: Literal["ok"]


class HealthAnswer(Answer):
    status: Literal["ok", "degraded"]
    pending_writes: int
    refresh_lag_seconds: float
    refresh_error: str | None
    write_error: str | None
    database_error: str | None


class StatusAnswer(HealthAnswer):
    refreshes: int
    refresh_seconds: float = Field(description="How long the last refresh took.")
    refreshed_seconds_ago: float | None
    learned_seconds_ago: float | None = Field(description="Of the costly signals.")
    weights: dict[str, float]
    sources: dict[str, int] = Field(description="Items listed since the start, by their source.")
    fallback_share: float


def describe(request: Request, _: Query) -> Response:
    """What is served, and what the caller's key allows."""
    state = served(request).frozen()
    model, data = state.model, state.model.data
    return answer(
        request,
        state.version,
        kind=data.kind,
        scale=data.scale,
        goal=data.goal,
        events=[] if data.log.event is None else [*data.weaker, data.goal],
        timed=data.times is not None,
        users=data.n_users,
        items=data.n_items,
        pairs=len(data),
        categories=model.catalog.categories,
        attributes=model.catalog.attributes,
        settings=model.pinned().spec(),
        weights=model.weights,
        writable=served(request).writable,
        access=request.scope["access"],
    )


def _health(request: Request, status: Status) -> dict[str, Any]:
    errors = {name: getattr(status, name) for name in _FAILURES}
    if request.scope["access"] != "full":  # The causes name files and hosts.
        errors = {name: cause and _FAILURES[name] for name, cause in errors.items()}
    return {
        "status": "degraded" if any(errors.values()) else "ok",
        "pending_writes": status.pending_writes,
        "refresh_lag_seconds": status.lag_seconds,
        **errors,
    }


async def alive(request: Request, _: Fields) -> Response:
    """200 while the process answers."""
    return answer(request, status="ok")


async def ready(request: Request, asked: Readiness) -> Response:
    """200 while lists are served. It says `degraded`, and why, if writes or refreshes fail."""
    status, peers = served(request).status(), request.app.state.peers
    if peers.leaving:
        raise Refusal(503, "The service is stopping.")
    peers.probed_at = time.monotonic()
    response = answer(request, **_health(request, status))
    refused = status.write_error or status.database_error or not served(request).writable
    if asked.writes and refused:
        response.status_code = 503
    return response


def report(request: Request, _: Fields) -> Response:
    """How fresh the model is, what it rests on, and any failure."""
    status, sources = served(request).status(), request.app.state.metrics.sources()
    return answer(
        request,
        **_health(request, status),
        refreshes=status.refreshes,
        refresh_seconds=status.refresh_seconds,
        refreshed_seconds_ago=status.refreshed_at and time.time() - status.refreshed_at,
        learned_seconds_ago=status.learned_at and time.time() - status.learned_at,
        weights=status.weights,
        sources=sources,
        fallback_share=fallback_share(sources),
    )


async def metrics(request: Request, _: Fields) -> Response:
    """Prometheus metrics."""
    request.app.state.metrics.update()
    return Response(generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_LATEST)


async def refresh(request: Request, _: Fields) -> Response:
    """Answers once the model holds every earlier write, or a replaced file is loaded."""
    await request.app.state.peers.refresh()
    return answer(request)


ROUTES = [
    Route("GET", "/health/live", alive, Fields, AliveAnswer, needs="public"),
    Route("GET", "/health/ready", ready, Readiness, HealthAnswer, needs="public"),
    Route("GET", "/v1/info", describe, Query, InfoAnswer, needs="lists"),
    Route("GET", "/v1/status", report, Fields, StatusAnswer),
    Route("POST", "/v1/refresh", refresh, Fields, Answer),
    Route("GET", "/metrics", metrics, Fields, None),
]
