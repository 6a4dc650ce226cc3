"""Keeping in step with other processes, so that several of them answer like one."""

import asyncio
import logging
import math
from multiprocessing.sharedctypes import RawArray
from time import monotonic

from nearkin.errors import NearkinError, in_field
from nearkin.live import Recommender
from nearkin.server import limits
from nearkin.server.responses import Refusal, at_field

logger = logging.getLogger("nearkin")

_POLL_SECONDS = 0.02
_PEER_SECONDS = 1.0
_PROBED_SECONDS = 30.0
_LEAVING_SECONDS = 2.0


class Board:
    """Memory that the workers share. Each writes only its own cell of each array."""

    def __init__(self, workers: int) -> None:
        self.written = RawArray("q", workers)  # The newest write that it has acknowledged.
        self.asked = RawArray("q", workers)  # How many refreshes it was asked for.
        self.refreshed = RawArray("d", workers)  # How many of everyone's it has done.
        self.refreshed[:] = [math.inf] * workers  # None is waited for until it runs.


class Peers:
    """One worker's dealings with other workers, replicas and a balancer, on the event loop."""

    def __init__(self, served: Recommender, board: Board, place: int) -> None:
        self._served, self._board, self._place = served, board, place
        self._reading = asyncio.Lock()
        self._missed = 0  # The newest write of another worker that it waited for in vain.
        self._following: asyncio.Task[None] | None = None
        board.refreshed[place] = sum(board.asked)
        self.probed_at = -math.inf  # When readiness was last asked for.
        self.leaving = False

    def wrote(self, version: int) -> None:
        self._board.written[self._place] = max(self._board.written[self._place], version)

    async def catch_up(self, min_version: int | None) -> None:
        """Wait until answers hold that write, and if they can, all that this service has taken."""
        served, written = self._served, max(self._board.written[:])
        if written > max(served.seen_version, self._missed) and not served.status().database_error:
            try:
                await self._wait_for(written, _PEER_SECONDS)
            except (TimeoutError, NearkinError):  # Lists go on, and do not wait for it again.
                self._missed = written
        if min_version is not None and min_version > served.seen_version:
            try:
                with in_field("min_version"):
                    await self._wait_for(min_version, limits.CATCH_UP_SECONDS)
            except TimeoutError:
                raise at_field("min_version", "That write did not arrive in time.", 503) from None

    async def _wait_for(self, version: int, seconds: float) -> None:
        # One at a time, since one reading of the store's log serves all who wait.
        async with asyncio.timeout(seconds), self._reading:
            if version > self._served.seen_version:
                await asyncio.to_thread(self._served.wait_for, version)

    async def refresh(self) -> None:
        """Refresh here, and then wait until the other workers have."""
        try:
            # Not in FastAPI's threads, all of which waiting refreshes could take from queries.
            await asyncio.to_thread(self._served.refresh)
        except Exception as error:
            cause = self._served.status().refresh_error
            raise Refusal(503, f"The refresh failed, and the old model answers: {cause}") from error
        board, place = self._board, self._place
        board.asked[place] += 1
        board.refreshed[place] += 1
        wanted = sum(board.asked)
        while min(board.refreshed) < wanted:
            await asyncio.sleep(_POLL_SECONDS)

    async def leave(self) -> None:
        """Go on answering, but as not ready, until a balancer that probes has had time to see."""
        self.leaving = True
        self._board.refreshed[self._place] = math.inf
        if monotonic() - self.probed_at < _PROBED_SECONDS:
            await asyncio.sleep(_LEAVING_SECONDS)

    def tick(self) -> None:
        """Start the refreshes that other workers were asked for."""
        wanted = sum(self._board.asked)
        idle = self._following is None or self._following.done()
        if idle and self._board.refreshed[self._place] < wanted:
            self._following = asyncio.create_task(self._follow(wanted))

    async def _follow(self, wanted: int) -> None:
        try:
            await asyncio.to_thread(self._served.refresh)
        except Exception:
            logger.exception("A refresh failed. The old model still answers.")
        self._board.refreshed[self._place] = wanted
