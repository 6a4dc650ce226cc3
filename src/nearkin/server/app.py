"""Putting the routes, the middleware and the page together."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from nearkin.errors import NearkinError
from nearkin.live import Recommender
from nearkin.server import console, docs
from nearkin.server.access import KEY_HEADER, TOKEN_HEADER, Access
from nearkin.server.metrics import Metrics
from nearkin.server.middleware import Guard
from nearkin.server.process.peers import Peers
from nearkin.server.responses import Refusal, problem
from nearkin.server.routes import explanations, interactions, items, lists, status, users
from nearkin.server.routing import Router

_MODULES = lists, explanations, interactions, items, users, status
_ID_HEADER = "X-Request-ID"


def create_app(
    served: Recommender, peers: Peers, metrics: Metrics, access: Access, root_path: str = ""
) -> ASGIApp:
    routes = [route for module in _MODULES for route in module.ROUTES]
    site = FastAPI(openapi_url=None, redirect_slashes=False)
    state = site.state
    state.served, state.peers, state.metrics, state.access = served, peers, metrics, access
    docs.mount(site, routes)
    console.mount(site)
    for kind in (Refusal, NearkinError, HTTPException, RequestValidationError, Exception):
        site.add_exception_handler(kind, _refuse)
    app = Guard(Router(routes, site), access, metrics, root_path)
    if not access.origins:
        return app
    return CORSMiddleware(
        app,
        allow_origins=access.origins,
        allow_methods=("GET", "POST"),
        allow_headers=(KEY_HEADER, TOKEN_HEADER, _ID_HEADER),
        expose_headers=(_ID_HEADER,),
    )


async def _refuse(request: Request, error: Exception) -> Response:
    return problem(request, error)
