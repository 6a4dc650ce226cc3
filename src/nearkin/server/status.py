"""The routes that describe the service."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from nearkin.server import schemas
from nearkin.server.answers import answer, source_of

router = APIRouter(tags=["Status"])


@router.get("/v1/info", response_model=schemas.InfoAnswer)
def describe(request: Request) -> Response:
    """What is served, and what the caller's key allows."""
    source = source_of(request)
    snapshot = source.snapshot
    data = snapshot.model.data
    return answer(
        snapshot,
        kind=data.kind,
        scale=data.scale,
        users=data.n_users,
        items=data.n_items,
        pairs=len(data),
        categories=snapshot.catalog.categories,
        settings=snapshot.model.pinned().spec(),
        writable=source.writable,
        access=request.scope["access"],
    )


@router.get("/health/live", response_model=schemas.Answer)
async def alive(request: Request) -> Response:
    """200 while the process answers."""
    return answer(source_of(request).snapshot, status="ok")


@router.get("/health/ready", response_model=schemas.HealthAnswer)
async def ready(request: Request) -> Response:
    """200 while a model answers. It is `degraded` if the last refresh failed."""
    source = source_of(request)
    status = source.status()
    return answer(
        source.snapshot,
        status="ok" if status.refresh_error is None else "degraded",
        pending_writes=status.pending_writes,
        refresh_lag_seconds=status.lag_seconds,
        refresh_error=status.refresh_error,
    )


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request) -> Response:
    """Prometheus metrics."""
    return Response(
        generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST
    )
