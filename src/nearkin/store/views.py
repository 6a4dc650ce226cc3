"""A store's current rows as data, as tables and as histories."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from nearkin.data import Data, Ids, Log, events
from nearkin.data.ids import Codes, used
from nearkin.data.log import datetimes
from nearkin.store.contents import CURRENT, Contents
from nearkin.store.series import Array, Names, Positions


def _current(contents: Contents) -> Iterator[tuple[Positions, Array]]:
    for first, rows in contents.rows.blocks():
        at = np.flatnonzero(rows["flags"] & CURRENT)
        yield first + at, rows if len(at) == len(rows) else rows.take(at)


def _present(contents: Contents) -> dict[str, bool]:
    """Which of the optional fields this store's rows have."""
    profile = contents.profile
    return {"time": profile.timed, "basket": bool(contents.baskets.pages), "event": profile.typed}


def data_of(contents: Contents) -> Data:
    profile, types = contents.profile, contents.rows.dtype
    fields = ["user", "item", "value", *(name for name, has in _present(contents).items() if has)]
    columns = {name: np.empty(len(contents.rows), types[name]) for name in fields}
    count = 0
    for _, rows in _current(contents):
        for name, column in columns.items():
            column[count : count + len(rows)] = rows[name]
        count += len(rows)
    columns = {name: column[:count] for name, column in columns.items()}
    if "basket" in columns and columns["basket"].max(initial=-1) < 0:
        del columns["basket"]
    users = _ids(contents.users, columns["user"], profile.integer.get("user", False))
    items = _ids(contents.items, columns["item"], profile.integer.get("item", False))
    log = Log(users, items, baskets=None, **columns)
    return Data.from_log(log, profile.kind, profile.scale, contents.catalog)


def _ids(names: Names, codes: Codes, integer: bool) -> Ids:
    """The ids that these codes have, whose own numbering takes the place of the codes."""
    in_use = used(codes, len(names))
    ids, numbers = Ids.encode(names.column().filter(in_use))
    table = np.full(len(names) + 1, -1, np.int32)
    table[:-1][in_use] = numbers
    codes[:] = table[codes]
    return Ids(ids.keys, integer)


def tables_of(
    contents: Contents, user: str | None = None, lines: bool = False
) -> Iterator[pl.DataFrame]:
    """The rows of a user or of all, in the order of writing, as frames that `nk.read` takes."""
    names = {"user": contents.users, "item": contents.items, "basket": contents.baskets}
    blocks = _current(contents) if user is None else [contents.current(contents.users.code(user))]
    whole = {role: series.column() for role, series in names.items() if user is None}

    def named(role: str, codes: Array) -> pl.Series:
        if role in whole:
            return whole[role].gather(pl.Series(codes.copy()).replace(-1, None))
        texts = [None if code < 0 else names[role][code] for code in codes.tolist()]
        return pl.Series(texts, dtype=pl.String)

    value, has = "rating" if contents.profile.kind == "ratings" else "quantity", _present(contents)
    for positions, rows in blocks:
        columns = {role: named(role, rows[role]) for role in ("user", "item")}
        columns[value] = pl.Series(rows["value"].copy())
        if has["time"]:
            columns["time"] = datetimes(rows["time"])
        if has["basket"]:
            columns["basket"] = named("basket", rows["basket"])
        if has["event"]:
            columns["event"] = pl.Series(events.NAMES).gather(rows["event"].copy())
        if lines:
            columns["line"] = pl.Series(positions + 1)
        yield pl.DataFrame(columns)


def catalog_table(contents: Contents) -> pl.DataFrame:
    """The catalog as a table that any format holds and `nk.read` takes."""
    names = pl.col("categories").list.join("|")
    # Without a bar, the comma would be read as parting two names.
    lone = names.str.contains(",", literal=True) & ~names.str.contains("|", literal=True)
    return contents.catalog.frame.with_columns(pl.when(lone).then(names + "|").otherwise(names))


def history_of(contents: Contents, user: int) -> list[tuple[Any, ...]]:
    """The (item, value, time, event) rows of the user with this code."""
    rows = contents.current(user)[1]
    # In a history no time means the latest, but among stored rows the oldest.
    times = np.fmax(rows["time"], np.fmin.reduce(rows["time"], initial=np.nan)).tolist()
    columns = [
        [contents.items[code] for code in rows["item"].tolist()],
        rows["value"].tolist(),
        [time if time == time else None for time in times],
    ]
    if contents.profile.typed:
        columns.append([events.NAMES[code] for code in rows["event"].tolist()])
    return list(zip(*columns, strict=True))


def users_of(contents: Contents) -> pl.DataFrame:
    """Each user who has rows, and how many."""
    counts = np.zeros(len(contents.users) + 1, np.int64)  # The spare cell takes guests.
    for _, rows in _current(contents):
        np.add.at(counts, rows["user"], 1)
    return pl.DataFrame({"user": contents.users.column(), "rows": counts[:-1]}).filter(
        counts[:-1] > 0
    )
