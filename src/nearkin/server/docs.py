"""`/docs` and `/openapi.json`, with examples that work on the data that are served.

Their links are relative, so they work under any path prefix.
"""

import copy
from collections.abc import Sequence
from functools import cache
from inspect import Parameter, Signature
from typing import Annotated, Any

import numpy as np
from fastapi import Body, FastAPI, Query, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.openapi.utils import get_openapi
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from fastapi.staticfiles import StaticFiles

from nearkin import __version__
from nearkin.data import Data, Scale
from nearkin.server import limits
from nearkin.server.access import KEY_HEADER, TOKEN_HEADER
from nearkin.server.responses import Problem, served
from nearkin.server.routing import ITEM, Route

_DESCRIPTION = (
    "Recommendations with reasons. Ids travel in the query string or the body, and come back as "
    f"strings. A body may have {limits.BODY_BYTES >> 20} MiB, a batch {limits.BATCH_ROWS:,} rows, "
    f"and a list {limits.N:,} items ({limits.N_WITH_WHY} with `why`). The examples write only to "
    "`example-user`, whom the example of `DELETE /v1/users` erases, and to `example-item`, which "
    "is never listed."
)
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The request was refused."},
    "5XX": {"model": Problem, "description": "The store or a refresh failed."},
}
_SCHEMES = {
    "key": {"type": "apiKey", "in": "header", "name": KEY_HEADER},
    "token": {"type": "apiKey", "in": "header", "name": TOKEN_HEADER},
}


def mount(app: FastAPI, routes: Sequence[Route]) -> None:
    @cache
    def plain() -> dict[str, Any]:
        about = {"title": "Nearkin", "version": __version__, "description": _DESCRIPTION}
        return get_openapi(**about, routes=[*map(_described, routes)], servers=[{"url": "."}])  # type: ignore[arg-type]

    def schema(request: Request) -> Response:
        document, data = copy.deepcopy(plain()), served(request).data
        item = _sample_item(data)
        keyed = request.app.state.access.api_key is not None
        if keyed:
            document["components"]["securitySchemes"] = _SCHEMES
        for route in routes:
            operation = document["paths"][route.path][route.method.lower()]
            if route.example:
                _show(operation, _filled(route.example, item, data.scale))
            if keyed and route.needs != "public":
                ways = [["key"], ["key", "token"]] if route.needs == "lists" else [["key"]]
                operation["security"] = [{name: [] for name in way} for way in ways]
        return JSONResponse(document)

    def page(_: Request) -> Response:
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title="Nearkin's API",
            swagger_js_url="docs-assets/swagger-ui-bundle.js",
            swagger_css_url="docs-assets/swagger-ui.css",
            swagger_favicon_url="page/icon.svg",
            swagger_ui_parameters={"validatorUrl": None},
        )

    app.add_route("/openapi.json", schema)
    app.add_route("/docs", page)
    app.mount("/docs-assets", StaticFiles(packages=[("fastapi_offline", "static")]))


def _described(route: Route) -> APIRoute:
    """The route as FastAPI would declare it."""

    def endpoint() -> None: ...

    if getattr(route.shape, "model_fields", True):
        annotation = Annotated[route.shape, Body() if route.has_body else Query()]  # type: ignore[name-defined]
        asked = Parameter("asked", Parameter.KEYWORD_ONLY, annotation=annotation)
        endpoint.__signature__ = Signature([asked])  # type: ignore[attr-defined]
    return APIRoute(
        route.path,
        endpoint,
        methods=[route.method],
        name=route.handler.__name__,
        description=route.handler.__doc__,
        tags=[route.handler.__module__.rpartition(".")[2].capitalize()],
        response_model=route.answer,
        responses=_PROBLEMS,
    )


def _sample_item(data: Data) -> str:
    """A made-up item would be listed once an example had chosen it, so this is a real one."""
    [shared] = np.nonzero(np.bincount(data.pairs.indices) >= limits.FEWEST_PEOPLE)
    return str(data.items[int(shared[0])]) if len(shared) else "example-item"


def _filled(example: Any, item: str, scale: Scale | None) -> Any:
    if isinstance(example, list):
        return [_filled(each, item, scale) for each in example]
    if not isinstance(example, dict):
        return item if example == ITEM else example
    fields = {name: _filled(each, item, scale) for name, each in example.items()}
    if fields.pop("rating", False) is None and scale:
        fields["rating"] = scale[1]
    return fields


def _show(operation: dict[str, Any], example: Any) -> None:
    if body := operation.get("requestBody"):
        body["content"]["application/json"]["example"] = example
    for parameter in operation.get("parameters", ()):
        if parameter["name"] in example:
            parameter["example"] = example[parameter["name"]]
