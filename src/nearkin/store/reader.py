"""Reading a store's tables. Each function expects the caller to hold a transaction."""

import json
from collections.abc import Iterator
from sqlite3 import Connection
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.data import Catalog, Ids
from nearkin.data.catalog import SCHEMA
from nearkin.data.log import datetimes
from nearkin.store.database import NAME_TABLES
from nearkin.store.mirror import TYPES, Mirror, renumbered
from nearkin.store.profile import Profile

_BLOCK_ROWS = 100_000


class Head(NamedTuple):
    """Everything in a store but its interactions. `version` counts the writes so far."""

    profile: Profile
    catalog: Catalog
    version: int


def profile(connection: Connection) -> Profile:
    return Profile.from_json(connection.execute("SELECT json FROM profile").fetchone()[0])


def version(connection: Connection) -> int:
    return int(connection.execute("SELECT writes FROM profile").fetchone()[0])


def head(connection: Connection) -> Head:
    rows = [
        (item, title, json.loads(categories), bool(available))
        for item, title, categories, available in connection.execute(
            "SELECT item, title, categories, available FROM catalog ORDER BY rowid"
        )
    ]
    catalog = Catalog(pl.DataFrame(rows, SCHEMA, orient="row"))
    return Head(profile(connection), catalog, version(connection))


def names(connection: Connection, role: str) -> pl.DataFrame:
    """The code and name of every user, item or basket."""
    rows = connection.execute(f"SELECT code, name FROM {NAME_TABLES[role]}").fetchall()
    return pl.DataFrame(rows, {"code": pl.Int64, "name": pl.String}, orient="row")


def numbers(connection: Connection, query: str) -> Iterator[NDArray[np.float64]]:
    """The result in at least one block of rows, with NaN for NULL."""
    cursor = connection.execute(query)
    yield np.empty((0, len(cursor.description)))
    while rows := cursor.fetchmany(_BLOCK_ROWS):
        yield np.array(rows, np.float64)


def mirror(connection: Connection) -> Mirror:
    query = """SELECT seq, ifnull(user, -1), item, value, time, ifnull(basket, -1)
        FROM interactions WHERE current ORDER BY seq"""
    blocks = [
        [column.astype(dtype) for column, dtype in zip(block.T, TYPES.values(), strict=True)]
        for block in numbers(connection, query)
    ]
    columns = {name: np.concatenate([b[at] for b in blocks]) for at, name in enumerate(TYPES)}
    ids = {}
    for role in ("user", "item"):
        table = names(connection, role)
        ids[role], codes = Ids.encode(table["name"])
        stored = table["code"].to_numpy()
        new = np.full(stored.max(initial=0) + 1, -1, np.int32)
        new[stored] = codes
        columns[role] = renumbered(columns[role], new)
    return Mirror.of(ids["user"], ids["item"], columns)


def interactions(
    connection: Connection, profile: Profile, user: str | None = None
) -> Iterator[pl.DataFrame]:
    """The current rows, of one user or of all, in at least one frame that `nk.read` takes."""
    has_baskets = connection.execute("SELECT 1 FROM baskets LIMIT 1").fetchone()
    cursor = connection.execute(
        f"""SELECT users.name, items.name, value, time, baskets.name FROM interactions
        {"LEFT" if user is None else ""} JOIN users ON users.code = user
        LEFT JOIN items ON items.code = item
        LEFT JOIN baskets ON baskets.code = basket
        WHERE current {"" if user is None else "AND users.name = ?"} ORDER BY seq""",
        () if user is None else (user,),
    )
    schema: dict[str, Any] = {
        "user": pl.String,
        "item": pl.String,
        "rating" if profile.kind == "ratings" else "quantity": pl.Float64,
        "time": pl.Float64,
        "basket": pl.String,
    }
    absent = [name for name, has in (("time", profile.timed), ("basket", has_baskets)) if not has]
    while True:
        rows = cursor.fetchmany(_BLOCK_ROWS)
        frame = pl.DataFrame(rows, schema, orient="row")
        yield frame.with_columns(datetimes(frame["time"].to_numpy())).drop(absent)
        if len(rows) < _BLOCK_ROWS:
            return
