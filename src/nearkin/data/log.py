"""The rows that data came from, before repeated pairs are merged."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.data.events import NAMES
from nearkin.data.ids import Codes, Ids

ROW_FIELDS = ("user", "item", "value", "time", "basket", "event", "undated")


def datetimes(seconds: NDArray[np.float64]) -> pl.Series:
    """Unix seconds as a column of times in UTC."""
    micros = pl.Series("time", np.rint(seconds * 1e6), nan_to_null=True).cast(pl.Int64)
    return micros.cast(pl.Datetime("us", "UTC"))


@dataclass(frozen=True, eq=False, repr=False)
class Log:
    """Every usable input row, in input order. `users` and `items` may hold ids that no row has."""

    users: Ids
    items: Ids
    user: Codes  # -1 for an order line with no customer.
    item: Codes
    value: NDArray[np.float64] | None = None  # A rating or a signed quantity.
    time: NDArray[np.float64] | None = None  # Unix seconds. NaN only before `dated`.
    basket: Codes | None = None  # -1 for a row in no basket.
    baskets: Ids | None = None  # What the input called them. A saved model does not keep this.
    event: NDArray[np.uint8] | None = None  # Positions in `events.NAMES`. None means purchases.
    undated: NDArray[np.bool_] | None = None  # The rows whose time `dated` supplied.

    def __len__(self) -> int:
        return len(self.item)

    def __repr__(self) -> str:
        return f"Log({len(self):,} rows)"

    def columns(self) -> dict[str, NDArray[Any]]:
        """The per-row arrays that this log has, by name."""
        return {name: rows for name in ROW_FIELDS if (rows := getattr(self, name)) is not None}

    def select(self, mask: NDArray[Any]) -> "Log":
        """The rows that a mask marks, or that an array of positions names. Codes stay the same."""
        columns = {name: rows[mask] for name, rows in self.columns().items()}
        return Log(self.users, self.items, baskets=self.baskets, **columns)

    def dated(self) -> "Log":
        """The log in which each row without a time counts as the oldest."""
        if self.time is None or not np.isnan(self.time.sum()):
            return self
        blank = np.isnan(self.time)
        if blank.all():
            return replace(self, time=None)
        return replace(self, time=np.where(blank, np.nanmin(self.time), self.time), undated=blank)

    def to_frame(self) -> pl.DataFrame:
        """user, item, value (1 where there is none), and any time, basket and event."""
        columns = {
            "user": self.users.take(self.user),
            "item": self.items.take(self.item),
            "value": pl.Series(np.ones(len(self)) if self.value is None else self.value.copy()),
        }
        if self.time is not None:
            blank = False if self.undated is None else self.undated
            columns["time"] = datetimes(np.where(blank, np.nan, self.time))
        if self.basket is not None:
            columns["basket"] = pl.Series(self.basket).replace(-1, None)
        if self.event is not None:
            columns["event"] = pl.Series(NAMES).gather(self.event)
        return pl.DataFrame(columns)
