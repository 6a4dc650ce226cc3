"""Putting the routes, the middleware and the page together."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from nearkin.live import Recommender
from nearkin.server import console, docs
from nearkin.server.access import KEY_HEADER, TOKEN_HEADER, Access
from nearkin.server.metrics import Metrics
from nearkin.server.middleware import Guard
from nearkin.server.process.peers import Peers
from nearkin.server.responses import problem
from nearkin.server.routes import explanations, interactions, items, lists, status, users

# The router tries them in order, so the busiest come first.
_MODULES = lists, items, interactions, explanations, users, status
_ID_HEADER = "X-Request-ID"


def create_app(served: Recommender, peers: Peers, access: Access, root_path: str = "") -> FastAPI:
    routes = [route for module in _MODULES for route in module.ROUTES]
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.router.routes += routes
    docs.mount(app, routes)
    console.mount(app)
    state, metrics = app.state, Metrics(served)
    state.served, state.peers, state.access, state.metrics = served, peers, access, metrics
    for kind in (HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    levels = {(route.method, route.path): route.needs for route in routes}
    app.add_middleware(Guard, access, levels, metrics, root_path)
    if access.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=access.origins,
            allow_methods=("GET", "POST"),
            allow_headers=(KEY_HEADER, TOKEN_HEADER, _ID_HEADER),
            expose_headers=(_ID_HEADER,),
        )
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    """FastAPI's own errors, in the shape of ours."""
    return problem(request, error)
