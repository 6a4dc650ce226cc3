"""Ids, texts and catalogs as flat arrays, for saving."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.data.catalog import Catalog, as_floats
from nearkin.data.ids import Ids
from nearkin.data.log import datetimes
from nearkin.forks import require_polars

Arrays = dict[str, NDArray[Any]]

_NOT_STATED = 2


def pack_texts(name: str, texts: pl.Series) -> Arrays:
    """`name.utf8` (uint8): the texts end to end. `name.sizes` (int32): their bytes, -1 for null."""
    require_polars("Saving")
    joined: str = texts.str.join("").item()
    return {
        f"{name}.utf8": np.frombuffer(joined.encode(), np.uint8),
        f"{name}.sizes": texts.str.len_bytes().cast(pl.Int32).fill_null(-1).to_numpy(),
    }


def unpack_texts(name: str, arrays: Mapping[str, NDArray[Any]]) -> pl.Series:
    require_polars("Loading")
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

    - `item`, `title` and `categories`: packed texts, with categories joined by "|".
    - `available` uint8: 0, 1, or 2 for not stated.
    - For the Nth name in the packed texts `attributes`, one of `N.numbers` (float64, NaN for
      none), `N.dates` (the same, in Unix seconds) and `N` (packed texts).
    """
    if not len(frame := catalog.frame):
        return {}
    arrays = {
        **pack_texts("catalog.item", frame["item"]),
        **pack_texts("catalog.title", frame["title"]),
        **pack_texts("catalog.categories", frame["categories"].list.join("|")),
        "catalog.available": frame["available"].cast(pl.UInt8).fill_null(_NOT_STATED).to_numpy(),
    }
    if catalog.attributes:
        arrays |= pack_texts("catalog.attributes", pl.Series(list(catalog.attributes)))
    for at, (name, kind) in enumerate(catalog.attributes.items()):
        if kind == "text":
            arrays |= pack_texts(f"catalog.{at}", frame[name])
        else:
            arrays[f"catalog.{at}.{kind}s"] = as_floats(frame[name])
    return arrays


def unpack_catalog(arrays: Mapping[str, NDArray[Any]]) -> Catalog:
    if "catalog.available" not in arrays:
        return Catalog()
    columns = {n: unpack_texts(f"catalog.{n}", arrays) for n in ("item", "title", "categories")}
    available = pl.Series(arrays["catalog.available"]).replace(_NOT_STATED, None)
    columns["available"] = available.cast(pl.Boolean)
    described = "catalog.attributes.utf8" in arrays
    for at, name in enumerate(unpack_texts("catalog.attributes", arrays) if described else ()):
        if (numbers := arrays.get(f"catalog.{at}.numbers")) is not None:
            columns[name] = pl.Series(np.array(numbers), nan_to_null=True)
        elif (seconds := arrays.get(f"catalog.{at}.dates")) is not None:
            columns[name] = datetimes(seconds)
        else:
            columns[name] = unpack_texts(f"catalog.{at}", arrays)
    names = pl.col("categories").replace("", None).str.split("|").fill_null([])
    return Catalog.of_columns(pl.DataFrame(columns).with_columns(names).to_dict())
