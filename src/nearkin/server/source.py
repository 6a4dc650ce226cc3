"""What the service answers from: a store, or a model that takes no writes."""

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from nearkin.data import Catalog
from nearkin.live import Live, ReadOnlyError
from nearkin.live.refresher import Status
from nearkin.live.snapshot import Snapshot
from nearkin.models import Model


class Fixed:
    """A data file or saved model, with the reading half of `Live`."""

    writable = False

    def __init__(self, model: Model) -> None:
        self.snapshot = Snapshot(model)

    def status(self) -> Status:
        return Status()

    def refresh(self) -> int:
        return self.snapshot.version

    def interactions(self, user: str) -> pl.DataFrame:
        data = self.snapshot.model.data
        code = data.log.users.code(user)
        rows = data.log.select((data.log.user == code) & (code >= 0)).to_frame()
        value = "rating" if data.kind == "ratings" else "quantity"
        return rows.drop("basket", strict=False).rename({"value": value})


Source = Live | Fixed


def store_of(source: Source) -> Live:
    """The store to write to."""
    if isinstance(source, Fixed):
        raise ReadOnlyError(
            "A data file or saved model is served read-only. To take writes, make a store and "
            "serve that: nearkin import DATA --store shop.db && nearkin serve shop.db"
        )
    return source


class Directory:
    """Finding the items and users of one snapshot by text."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._data, self._catalog = snapshot.model.data, snapshot.catalog

    @cached_property
    def _items(self) -> pl.DataFrame:
        """Every item that is described or has a user, the most popular first."""
        data = self._data
        counts = np.bincount(data.pairs.indices, minlength=data.n_items)
        order = np.argsort(-counts, kind="stable")
        known = Catalog(data.items.take(order).cast(pl.String).to_frame("item"))
        return known.updated(self._catalog).frame.with_columns(pl.col("available").fill_null(True))

    @cached_property
    def _searchable(self) -> Catalog:
        return Catalog(self._items.with_columns(title=pl.coalesce("title", "item")))

    def items(self, text: str, n: int) -> pl.DataFrame:
        if not text.strip():
            return self._items.head(n)
        found = self._searchable.search(text, n).select("item")
        return found.join(self._items, "item", maintain_order="left")

    def users(self, text: str, n: int) -> pl.DataFrame:
        ids, lengths = self._data.users.series.cast(pl.String), self._data.pairs.lengths
        users = pl.DataFrame({"user": ids, "items": lengths})
        return users.filter(ids.str.contains(text.strip(), literal=True)).head(n)


_directories: WeakKeyDictionary[Snapshot, Directory] = WeakKeyDictionary()


def directory(snapshot: Snapshot) -> Directory:
    return _directories.setdefault(snapshot, Directory(snapshot))
