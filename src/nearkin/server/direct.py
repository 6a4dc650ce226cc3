"""A shortcut for the busiest route."""

from collections.abc import Callable, Coroutine
from typing import Any, get_type_hints

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import ValidationError


class DirectQueryRoute(APIRoute):
    """For `async def endpoint(request, asked)`, where `asked` is a model of the query string.

    FastAPI inspects each field's type on every request, which takes as long as making a list.
    Here Pydantic reads a plain query at once. FastAPI gets those with a list or a fault.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        general, model = super().get_route_handler(), get_type_hints(self.endpoint)["asked"]

        async def handle(request: Request) -> Response:
            try:
                asked = model.model_validate(dict(request.query_params))
            except ValidationError:
                return await general(request)
            response: Response = await self.endpoint(request, asked)
            return response

        return handle
