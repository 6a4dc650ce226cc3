"""Ids, texts and catalogs as flat arrays, for saving."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.data.catalog import Catalog
from nearkin.data.ids import Ids

Arrays = dict[str, NDArray[Any]]


def pack_texts(name: str, texts: pl.Series) -> Arrays:
    """`name.utf8` (uint8): the texts end to end. `name.sizes` (int32): their bytes, -1 for null."""
    joined: str = texts.str.join("").item()
    return {
        f"{name}.utf8": np.frombuffer(joined.encode(), np.uint8),
        f"{name}.sizes": texts.str.len_bytes().cast(pl.Int32).fill_null(-1).to_numpy(),
    }


def unpack_texts(name: str, arrays: Mapping[str, NDArray[Any]]) -> pl.Series:
    joined = pl.lit(pl.Series([arrays[f"{name}.utf8"].tobytes()])).first()
    pieces = _spans(arrays[f"{name}.sizes"]).select(joined.bin.slice("start", "size"))
    return pieces.to_series().cast(pl.String).alias("")


def _spans(sizes: NDArray[Any]) -> pl.DataFrame:
    lengths = sizes.clip(min=0)
    starts = lengths.cumsum(dtype=np.int64) - lengths
    frame = pl.DataFrame({"start": starts, "size": lengths})
    absent = np.flatnonzero(sizes < 0)
    return frame.with_columns(frame["start"].scatter(absent, None)) if len(absent) else frame


def pack_ids(name: str, ids: Ids) -> Arrays:
    """In code order: `name.numbers` (int64) if all are plain numbers, else their packed texts."""
    if isinstance(ids.keys, pl.Series):
        return pack_texts(name, ids.keys)
    return {f"{name}.numbers": ids.keys}


def unpack_ids(name: str, arrays: Mapping[str, NDArray[Any]], integer: bool) -> Ids:
    numbers = arrays.get(f"{name}.numbers")
    return Ids(unpack_texts(name, arrays) if numbers is None else np.asarray(numbers), integer)


def pack_catalog(catalog: Catalog) -> Arrays:
    """Nothing for an empty catalog. Else, under `catalog.`, an entry for each item in:

    `item` and `title` (packed texts), `available` (uint8), and `categories` (packed texts, each
    item's names joined by "|", which no name holds).
    """
    if not len(frame := catalog.frame):
        return {}
    return {
        **pack_texts("catalog.item", frame["item"]),
        **pack_texts("catalog.title", frame["title"]),
        **pack_texts("catalog.categories", frame["categories"].list.join("|")),
        "catalog.available": frame["available"].cast(pl.UInt8).to_numpy(),
    }


def unpack_catalog(arrays: Mapping[str, NDArray[Any]]) -> Catalog:
    if "catalog.available" not in arrays:
        return Catalog()
    texts = {n: unpack_texts(f"catalog.{n}", arrays) for n in ("item", "title", "categories")}
    frame = pl.DataFrame({**texts, "available": arrays["catalog.available"] > 0})
    names = pl.col("categories").replace("", None).str.split("|").fill_null([])
    return Catalog(frame.with_columns(names))
