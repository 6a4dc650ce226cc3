"""Long work as one streamed answer: lines of JSON with its progress, then its result or error.

Nothing outlives the request, so any replica can take it, and no upload or report stays behind.
"""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Executor
from typing import Any

from fastapi import Request
from fastapi.responses import StreamingResponse
from pydantic_core import to_json

from nearkin import progress
from nearkin.errors import NearkinError
from nearkin.server.console.child import Abandoned, Meter, Result, call_in_child
from nearkin.server.responses import refusal_for

_BEAT_SECONDS = 0.25
_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}  # Or nginx holds lines back.

_log = logging.getLogger(__name__)


class Job:
    def __init__(self, request: Request) -> None:
        self._peers = request.app.state.peers
        self._abandoned = threading.Event()
        self.report("Waiting for another job")

    def report(self, label: str, share: float | None = None) -> None:
        self._progress = {"label": label, "share": share}

    def apart(self, label: str, function: Callable[[], Result]) -> Result:
        """Call `function` in a child process, which ends if the client or the service leaves."""
        self.report(label)
        return call_in_child(function, self.report, self._abandoned)

    def stream(self, queue: Executor, work: Callable[[], dict[str, Any]]) -> StreamingResponse:
        lines = self._lines(queue, work)
        return StreamingResponse(lines, headers=_HEADERS, media_type="application/x-ndjson")

    async def _lines(
        self, queue: Executor, work: Callable[[], dict[str, Any]]
    ) -> AsyncIterator[bytes]:
        outcome = asyncio.wrap_future(queue.submit(self._outcome, work))
        try:
            while not (await asyncio.wait([outcome], timeout=_BEAT_SECONDS))[0]:
                if self._peers.leaving:
                    self._abandoned.set()
                yield to_json({"progress": self._progress}) + b"\n"
            yield to_json(outcome.result(), inf_nan_mode="null", fallback=str) + b"\n"
        finally:
            self._abandoned.set()
            outcome.cancel()

    def _outcome(self, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        try:
            with progress.watching(Meter(self.report)):
                return {"result": work()}
        except Abandoned:
            return {"error": "The service is stopping.", "status": 503}
        except Exception as error:
            if not isinstance(error, NearkinError):
                _log.exception("A job of the page failed.")
            refusal = refusal_for(error)
            question = {name: getattr(error, name, None) for name in ("options", "columns")}
            return {"error": str(refusal), "status": refusal.status, **question}
