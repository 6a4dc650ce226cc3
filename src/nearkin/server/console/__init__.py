"""The page's own routes: its files, and the jobs that read, import and evaluate."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastapi import FastAPI


def mount(app: "FastAPI") -> None:
    # Not at the top: a job's process imports this package before it has lowered its priority.
    from nearkin.server.console import assets, routes

    app.include_router(routes.router)
    assets.mount(app)
