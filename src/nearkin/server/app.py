"""Putting the routes, the gate and the page together."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from nearkin import __version__
from nearkin.errors import NearkinError
from nearkin.server import answers, asking, limits, schemas, status, storing
from nearkin.server.access import Access, Refusal
from nearkin.server.gate import Gate
from nearkin.server.metrics import Metrics
from nearkin.server.shortcut import Shortcut
from nearkin.server.source import Source

_PAGE = Path(__file__).parent / "page"
_PAGE_POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
_DESCRIPTION = (
    "Recommendations with reasons. Ids travel in the query string or the body, and come back as "
    f"strings. A body may have {limits.BODY_BYTES >> 20} MiB, a batch {limits.BATCH_ROWS:,} rows, "
    f"and a list {limits.N:,} items ({limits.N_WITH_WHY} with `why`)."
)


def create_app(source: Source, access: Access) -> FastAPI:
    problems: dict[int | str, dict[str, Any]] = {
        "4XX": {"model": schemas.Problem, "description": "The request was refused."},
        "5XX": {"model": schemas.Problem, "description": "The disk or a refresh failed."},
    }
    app: FastAPI = FastAPIOffline(
        title="Nearkin",
        version=__version__,
        description=_DESCRIPTION,
        static_url="/docs-assets",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        responses=problems,
        redirect_slashes=False,
    )
    app.state.source, app.state.metrics = source, Metrics(source)
    for module in (asking, storing, status):
        app.include_router(module.router)
    app.mount("/page", StaticFiles(directory=_PAGE))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": _PAGE_POLICY})

    for kind in (Refusal, NearkinError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, answers.handle)
    app.add_middleware(Shortcut)  # Added first, so it is behind the gate.
    app.add_middleware(Gate, source, access, app.state.metrics)
    if access.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=access.origins,
            allow_methods=("GET", "POST"),
            allow_headers=("X-API-Key",),
        )
    if access.api_key is not None:
        described = app.openapi()
        scheme = {"type": "apiKey", "in": "header", "name": "X-API-Key"}
        described["components"]["securitySchemes"] = {"key": scheme}
        described["security"] = [{"key": []}]
    return app
