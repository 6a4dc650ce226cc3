"""The routes that find, merge and erase users, and sign their tokens."""

import time
from collections.abc import Awaitable

import numpy as np
import polars as pl
from fastapi import Request, Response
from pydantic import BaseModel, Field

from nearkin.server import limits
from nearkin.server.access import TOKEN_HEADER
from nearkin.server.responses import Answer, answer, served
from nearkin.server.routes.fields import Count, Fields, Id, Query, QueryId, Search
from nearkin.server.routes.writes import WriteAnswer, once_durable
from nearkin.server.routing import USER, Route


class UserSearch(Query):
    q: Search = ""
    n: Count = 10


class Erasure(Fields):
    user: QueryId


class Merge(Fields):
    source: Id = Field(description="The visitor's id.")
    target: Id = Field(description="The customer's id, which gets the visitor's rows.")


class TokenRequest(Fields):
    user: Id
    seconds: int = Field(3600, ge=1, le=limits.TOKEN_SECONDS, description="How long it lasts.")


class User(BaseModel):
    user: str
    items: int = Field(description="In the model of the last refresh.")
    rows: int


class UsersAnswer(Answer):
    users: list[User]


class TokenAnswer(Answer):
    token: str = Field(description=f"For the {TOKEN_HEADER} header.")
    expires: int = Field(description="Unix seconds.")


def search_users(request: Request, asked: UserSearch) -> Response:
    """The users whose id holds `q`, the exact one first."""
    found = served(request).search_users(asked.q.strip(), asked.n)
    data = served(request).data
    items = np.append(data.pairs.lengths, 0)[data.users.codes(found["user"])]
    return answer(request, users=found.with_columns(items=pl.Series(items)).to_dicts())


def forget_user(request: Request, asked: Erasure) -> Awaitable[Response]:
    """Erase a user from answers at once, and from the store by the end of the next refresh."""
    return once_durable(request, served(request).start_forget(asked.user))


def merge_users(request: Request, asked: Merge) -> Awaitable[Response]:
    """Join a visitor's id to a customer's, in one durable step."""
    return once_durable(request, served(request).start_merge(asked.source, asked.target))


def sign_token(request: Request, asked: TokenRequest) -> Response:
    """A token with which the list key may ask about this one user."""
    expires = int(time.time()) + asked.seconds
    return answer(
        request, token=request.app.state.access.token(asked.user, expires), expires=expires
    )


ROUTES = [
    Route("GET", "/v1/users", search_users, UserSearch, UsersAnswer, blocks=True),
    Route(
        "DELETE",
        "/v1/users",
        forget_user,
        Erasure,
        WriteAnswer,
        example={"user": USER},
    ),
    Route(
        "POST",
        "/v1/users/merge",
        merge_users,
        Merge,
        WriteAnswer,
        example={"source": "example-visitor", "target": USER},
    ),
    Route(
        "POST",
        "/v1/tokens",
        sign_token,
        TokenRequest,
        TokenAnswer,
        example={"user": USER},
    ),
]
