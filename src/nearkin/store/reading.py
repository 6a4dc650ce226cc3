"""Reading a file or table for a store, and importing one with no model at hand."""

import os
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
import polars as pl

from nearkin.data import Data, Ids, events
from nearkin.data.report import NO_USER, NOTHING_LEFT, TAKEN_BACK
from nearkin.errors import QuestionError, unknown
from nearkin.files import PathLike
from nearkin.io.reading import read_rows
from nearkin.store.contents import ROW
from nearkin.store.profile import HOW_TO_CHANGE_SCALE, Profile
from nearkin.store.store import Store, profile_at
from nearkin.store.writes import NOW, Import, Mode, Outcome, Rows


def read_for(source: Any, profile: Profile | None, **options: Any) -> Data:
    """Read a file or table, and refuse it unless a store with this profile can hold it."""
    if profile is None:
        return _as_stored(read_rows(source, **options))
    profile.confirm(options.get("kind"), options.get("scale"))
    if profile.scale and not isinstance(source, Data):
        options["scale"] = profile.scale  # Which also says that they are ratings, even if all 1.
    try:
        data = read_rows(source, **options)
    except QuestionError as question:
        if question.options.pop("scale", None) is not None:
            question.args = (f"{question} The scale is the store's. {HOW_TO_CHANGE_SCALE}",)
        raise
    if len(data.log):
        profile.check_holds(data.kind)
    return _as_stored(data)


def _as_stored(data: Data) -> Data:
    """A store keeps guests' rows and those that cancel out, so the report does not skip them."""
    if data.kind == "ratings":
        return data
    skipped = dict(data.report.skipped)
    kept = sum(skipped.pop(reason, 0) for reason in (NO_USER, NOTHING_LEFT, TAKEN_BACK))
    report = replace(data.report, skipped=skipped, rows_merged=data.report.rows_merged + kept)
    return replace(data, report=report)


def rows_of(data: Data) -> Rows:
    """The log of these data. If it has no times, it happens now."""
    log = data.log
    if data.kind == "ratings" and log.user.min(initial=0) < 0:
        log = log.select(log.user >= 0)
    records = np.empty(len(log), ROW)
    with_baskets = log.basket is not None and data.kind == "events"
    records["user"], records["item"] = log.user, log.item
    records["basket"] = log.basket if with_baskets else -1
    records["value"] = 1.0 if log.value is None else log.value
    records["time"] = NOW if log.time is None else log.time
    records["event"] = events.PURCHASE if log.event is None else log.event
    records["flags"] = 0
    if log.undated is not None:
        records["time"][log.undated] = np.nan
    users, items, baskets = _texts(log.users), _texts(log.items), []
    if with_baskets:
        baskets = _texts(log.baskets) if log.baskets else _basket_names(records, users, items)
    integer = {"user": log.users.integer, "item": log.items.integer}
    if with_baskets and has_no_users(data):  # Order 17 must not become customer 17.
        records["user"], users, integer["user"] = (
            log.basket,
            [f"basket {b}" for b in baskets],
            False,
        )
    return Rows(records, users, items, baskets, integer, log.event is not None)


def has_no_users(data: Data) -> bool:
    """Whether the reader took each basket for a user, for want of any."""
    log, columns = data.log, data.report.columns
    if log.basket is None or columns.get("user") != columns.get("basket"):
        return False
    return np.array_equal(log.user, log.basket)


def _texts(ids: Ids) -> list[str]:
    return ids.series.cast(pl.String).to_list()


def _basket_names(records: Any, users: list[str], items: list[str]) -> list[str]:
    """For baskets that the file only numbers: names that another file's do not have."""
    first = records[records["basket"] >= 0][:20].tolist()
    start = [(user >= 0 and users[user], items[item], *rest) for user, item, *rest in first]
    mark = zlib.crc32(repr(start).encode())
    return [f"{mark:08x}-{number}" for number in range(records["basket"].max(initial=-1) + 1)]


def import_of(data: Data, mode: Mode | None, name: Any, adopt: bool = False) -> Import:
    """The write that imports these data. `name` is what they were read from, if that is a file."""
    if mode is not None and mode not in get_args(Mode):
        raise unknown("mode", mode, get_args(Mode))
    name = Path(name).name if isinstance(name, str | os.PathLike) else ""
    return Import(rows_of(data), data.catalog, data.kind, data.scale, mode, name, adopt)


class Imported(NamedTuple):
    """What was read, and what came of it."""

    data: Data
    outcome: Outcome

    @property
    def rows(self) -> int:
        return self.outcome.rows


def import_file(
    source: Any, location: PathLike, *, mode: Mode | None = None, **options: Any
) -> Imported:
    """Add what `nk.read` gives to a store, which is made if there is none."""
    data = read_for(source, profile_at(location), **options)
    write = import_of(data, mode, source)
    with Store(location, new=lambda: Profile.new(data.kind, data.scale)) as store:
        return Imported(data, store.write(write))
