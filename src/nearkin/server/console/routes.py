"""The routes that only the page needs. Like any that is not marked, they take the full key."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from nearkin import progress
from nearkin.data import Catalog, events
from nearkin.errors import NearkinError
from nearkin.live import Live, ReadOnlyError
from nearkin.server.console import tasks, uploads
from nearkin.server.console.jobs import Job
from nearkin.server.responses import answer, served
from nearkin.text import counted

router = APIRouter(prefix="/v1/console", include_in_schema=False)

# One job of each kind at a time, which bounds the memory and the cores that they take.
_readings = ThreadPoolExecutor(1, "nearkin-upload")
_evaluations = ThreadPoolExecutor(1, "nearkin-evaluation")


def _store(request: Request) -> Live:
    live = served(request)
    if not (isinstance(live, Live) and live.writable):
        raise ReadOnlyError("This service is read-only. To import, serve a store.")
    return live


def _destination(live: Live) -> tasks.Destination:
    return tasks.Destination(None if live.empty else live.profile, live.data.items)


@router.get("/terms")
async def terms(request: Request) -> Response:
    """What an upload may be."""
    return answer(
        request,
        upload_bytes=uploads.LIMIT_BYTES,
        options=[{"name": name, **facts} for name, facts in uploads.OPTIONS.items()],
        events=[*events.NAMES, "skip"],
    )


@router.post("/inspect")
async def inspect(request: Request) -> Response:
    live, job = _store(request), Job(request)
    upload, folder = await uploads.receive(request)

    def work() -> dict[str, Any]:
        with folder:
            return job.apart("Reading", partial(tasks.inspect, upload, _destination(live)))

    return job.stream(_readings, work)


@router.post("/import")
async def import_upload(request: Request) -> Response:
    live, job = _store(request), Job(request)
    upload, folder = await uploads.receive(request)

    def work() -> dict[str, Any]:
        with folder:
            found = job.apart("Reading", partial(tasks.read, upload, _destination(live)))
        job.report("Storing")
        if isinstance(found, Catalog):
            items, notices = live.set_items(found), []
        else:
            outcome = live.import_rows(found, mode=upload.mode, name=upload.data, adopt=True)
            added = f"Added {counted(outcome.rows, 'row')}."
            items, notices = outcome.items, [added, *outcome.notices]
        if items or not notices:
            notices.append(
                f"Added or changed {counted(items, 'catalog entry', 'catalog entries')}."
            )
        try:
            with progress.task("Fitting the model", 0):  # One label for its many short steps.
                live.refresh()
        except NearkinError as error:  # The import itself has not failed.
            notices.append(f"The lists do not hold this yet: {error}")
        return {"notices": notices}

    return job.stream(_readings, work)


@router.post("/evaluate")
async def evaluate(request: Request) -> Response:
    source, job = served(request), Job(request)

    def work() -> dict[str, Any]:
        name = f"the store {source.name}" if isinstance(source, Live) else None
        return job.apart("Evaluating", partial(tasks.judge, source.data, source.settings, name))

    return job.stream(_evaluations, work)
