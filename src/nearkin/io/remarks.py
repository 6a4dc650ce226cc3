"""Notices on what a reading assumed or left aside."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from nearkin.data.dataset import Data
from nearkin.data.log import Log
from nearkin.io.columns import ColumnMatcher, Roles
from nearkin.io.options import flag, option
from nearkin.io.tables import InputTable, listed, quoted
from nearkin.io.vocabulary import key
from nearkin.text import counted

_DOUBTFUL_IDS = {
    r"^\d[.,]\d+[Ee]\+\d\d$": "looks rounded by a spreadsheet, which can make several ids one",
    r"\n": "runs over several lines. If those are rows, a stray quote has joined them",
}


def on_log(log: Log, table: InputTable) -> Iterator[str]:
    """Rows without a time, and ids that may be damaged."""
    if log.time is not None and np.isnan(log.time.sum()):
        untimed = int(np.isnan(log.time).sum())
        if untimed < len(log):
            yield f"Took {counted(untimed, 'row')} without a time to be the oldest."
    for role, ids in ("user", log.users), ("item", log.items):
        if table.from_file and isinstance(ids.keys, pl.Series):
            for form, doubt in _DOUBTFUL_IDS.items():
                if len(found := ids.keys.filter(ids.keys.str.contains(form))):
                    yield f"The {role} id {quoted(found[0])} {doubt}."


def on_columns(
    table: InputTable, columns: Roles, unread: list[int], matcher: ColumnMatcher, data: Data
) -> Iterator[str]:
    """The columns that were assumed, and unread ones that may hold ratings, quantities or times."""
    options = matcher.options
    if columns["user"] == columns.get("basket") and not options.user:
        other = f" If a column holds users, choose it with {option('user')}."
        yield f"There is no user column, so each basket counts as one user.{other}"
    if options.layout == "baskets":
        return
    if table.from_file and not table.named:
        yield _order(table, data, options.user is None or options.item is None)
    names = [table.names[at] for at in unread if table.names[at]]
    timely = [name for name in names if re.search("date|time", key(name))]
    others = [name for name in names if name not in timely]
    valued = columns.keys() & {"rating", "quantity", "value", "event"}
    if others and not valued and options.kind is None:
        yield (
            f"Each row counts as one event. If {'' if table.named else 'column '}{listed(others)} "
            f"holds ratings or quantities, choose it with {option('rating')} or "
            f"{option('quantity')}."
        )
    if timely and "time" not in columns and options.time is None:
        yield f"No times were read. If {listed(timely)} holds them, pass {option('time')}."


def _order(table: InputTable, data: Data, assumed: bool) -> str:
    places = {role: int(at) for role, at in data.report.columns.items() if at.isdecimal()}
    order = ", ".join(f"{at}: {role}" for role, at in sorted(places.items(), key=lambda p: p[1]))
    fact = (
        f"{table.label} has no header. The order {'assumed' if assumed else 'given'} is {order}, "
        f"which gives {counted(data.n_users, 'user')} and {counted(data.n_items, 'item')}."
    )
    if not assumed or "user" not in places:
        return fact
    places["user"], places["item"] = places["item"], places["user"]
    keywords = ", ".join(f"{role}={at}" for role, at in places.items())
    flags = " ".join(f"{flag(role)} {at}" for role, at in places.items())
    return f"{fact} If users and items are the other way round, pass {keywords} ({flags})."
