"""What every write answers."""

import asyncio
from concurrent.futures import Future

from fastapi import Request, Response
from pydantic import Field

from nearkin.live import Outcome
from nearkin.server.responses import Answer, answer


class WriteAnswer(Answer):
    changed: int = Field(description="Rows stored, changed or removed. A repeat changes none.")
    dropped: int = Field(description="Rows left out because they predate their user's erasure.")
    write_version: int = Field(description="Pass it as `min_version` to see this write anywhere.")


async def once_durable(request: Request, write: Future[Outcome]) -> Response:
    outcome = await asyncio.wrap_future(write)
    request.app.state.peers.wrote(outcome.version)
    changed = outcome.rows + outcome.items
    return answer(request, changed=changed, dropped=outcome.dropped, write_version=outcome.version)
