"""First reader, for clean input."""

from pathlib import Path

import numpy as np
import polars as pl

from nearkin.data.catalog import Catalog
from nearkin.data.dataset import Data
from nearkin.data.ids import IdColumn, Ids, id_series
from nearkin.data.log import Log
from nearkin.kernels.sparse import Sparse

NAMES = {
    "user": "user userid customerid",
    "item": "item itemid movieid stockcode",
    "rating": "rating value",
    "time": "time timestamp invoicedate",
    "quantity": "quantity",
    "basket": "basket invoiceno",
    "title": "title",
    "categories": "categories genres",
    "available": "available",
}


def _frame(source, order=("user", "item", "rating", "time")):
    if isinstance(source, str | Path):
        if str(source).endswith(".parquet"):
            source = pl.read_parquet(source)
        elif str(source).endswith(".dat"):
            source = [line.split("::") for line in Path(source).read_text().splitlines()]
        else:
            source = pl.read_csv(source, infer_schema=False)
    if isinstance(source, list):
        return pl.DataFrame(dict(zip(order, map(list, zip(*source)))), strict=False)
    frame = pl.DataFrame(source)
    found = {
        c: r
        for c in frame.columns
        for r, n in NAMES.items()
        if c.lower().replace("_", "") in n.split()
    }
    return frame.select(list(found)).rename(found)


def read_catalog(source):
    return (
        source
        if isinstance(source, Catalog)
        else Catalog(_frame(source, ("item", "title", "categories")))
    )


def read_pairs(source):
    return (source.to_frame() if isinstance(source, Data) else _frame(source)).select(
        "user", "item"
    )


def read(source, *, items=None, kind=None, scale=None, **options):
    catalog = None if items is None else read_catalog(items)
    if isinstance(source, Data):
        return source if catalog is None else source.with_catalog(catalog)
    if hasattr(source, "tocsr"):
        m = source.tocsr().sorted_indices()
        kind = kind or ("events" if (m.data == 1).all() and not scale else "ratings")
        pairs = Sparse.of(m.indptr, m.indices, m.data if kind == "ratings" else [])
        return Data.from_pairs(*map(Ids.range, m.shape), pairs, kind, scale, catalog=catalog)
    frame = _frame(source)

    def encode(name):
        column = IdColumn(isinstance(source, str | Path))
        column.add(id_series(frame[name]))
        return column.finish()

    (users, user), (things, item) = encode("user"), encode("item")
    name = next((n for n in ("rating", "quantity") if n in frame), None)
    value = name and frame[name].cast(pl.Float64).to_numpy(writable=True)
    kind = kind or ("ratings" if name == "rating" and (scale or (value != 1).any()) else "events")
    time = None
    if "time" in frame:
        t = frame["time"]
        if t.dtype == pl.String and "-" in t[0]:
            t = t.str.to_datetime(time_zone="UTC")
        time = np.array(t.dt.epoch("us") / 1e6 if t.dtype.is_temporal() else t.cast(pl.Float64))
    basket = encode("basket")[1] if "basket" in frame else None
    return Data.from_log(Log(users, things, user, item, value, time, basket), kind, scale, catalog)
