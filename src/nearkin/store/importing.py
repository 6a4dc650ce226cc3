"""Storing a whole file, but for the rows that the store has already."""

from dataclasses import replace

import numpy as np
import polars as pl

from nearkin import progress
from nearkin.data import Data
from nearkin.errors import DataError
from nearkin.store import reader
from nearkin.store.database import NAME_TABLES
from nearkin.store.editor import INSERT, INTEGER, Editor
from nearkin.store.mirror import Change
from nearkin.store.rows import table_of

_BLOCK_ROWS = 50_000
_COLUMNS = ["seq", "user", "item", "value", "time", "basket", "stamped", "current"]


def import_data(editor: Editor, data: Data) -> Change:
    """Store the rows of the data's log that are new, and what its catalog says."""
    return Change(_import_rows(editor, data), _import_catalog(editor, data).items)


def _import_rows(editor: Editor, data: Data) -> int:
    rows = table_of(data)
    if editor.profile.kind == "ratings":
        rows = rows.drop_nulls("user").with_columns(basket=pl.lit(None, pl.String))
    if not len(rows):
        return 0
    values = rows["value"].to_numpy()
    if problem := editor.profile.scale_problem(values.min(), values.max()):
        raise DataError(f"The rating {problem}")
    for role, ids in (("user", data.log.users), ("item", data.log.items)):
        spelled = bool(ids.series.cast(pl.String).str.contains(INTEGER).all())
        editor.profile = editor.profile.having_seen(role, ids.integer, spelled)

    has_times = rows["time"].count() > 0
    stored = _stored(editor)
    rows = _new(_coded(editor, rows), stored).with_columns(
        seq=pl.int_range(pl.len()) + editor.last_seq + 1,
        time=pl.col("time") if has_times else pl.lit(editor.now(), pl.Float64),
        stamped=pl.col("time").is_null(),
        current=True,
    )
    editor.profile = replace(editor.profile, timed=editor.profile.timed or has_times)
    if editor.profile.kind == "ratings":
        rivals = pl.concat([stored.filter("current"), rows.select(_COLUMNS)])
        latest = pl.struct("user", "item").is_last_distinct()
        beaten = rivals.sort("time", "seq").filter(~latest)["seq"]
        editor.retire(beaten.filter(beaten <= editor.last_seq))
        rows = rows.with_columns(current=~pl.col("seq").is_in(beaten.implode()))

    rows = rows.select(*_COLUMNS[:-1], pl.lit(1).alias("imported"), pl.lit(None), "current")
    with progress.task("Storing", len(rows)) as advance:
        for block in rows.iter_slices(_BLOCK_ROWS):
            editor.connection.executemany(INSERT, block.iter_rows())
            advance(len(block))
    editor.last_seq += len(rows)
    return len(rows)


def _import_catalog(editor: Editor, data: Data) -> Change:
    """Silence about an item changes nothing."""
    names = pl.col("categories")
    described = data.catalog.frame.select("item", "title", "categories", "available")
    return editor.set_items(described.with_columns(pl.when(names.list.len() > 0).then(names)))


def _coded(editor: Editor, rows: pl.DataFrame) -> pl.DataFrame:
    for role, table in NAME_TABLES.items():
        names = rows[role].drop_nulls().unique(maintain_order=True)
        editor.connection.executemany(
            f"INSERT OR IGNORE INTO {table} (name) VALUES (?)", zip(names)
        )
        known = reader.names(editor.connection, role)
        coded = rows.select(name=role).join(known, "name", "left", maintain_order="left")
        rows = rows.with_columns(coded["code"].alias(role))
    return rows


def _stored(editor: Editor) -> pl.DataFrame:
    query = f"SELECT {', '.join(_COLUMNS)} FROM interactions"
    table = np.concatenate(list(reader.numbers(editor.connection, query)))
    return (
        pl.DataFrame(table, _COLUMNS, orient="row")
        .fill_nan(None)
        .with_columns(
            pl.col("seq", "user", "item", "basket").cast(pl.Int64),
            pl.col("stamped", "current").cast(pl.Boolean),
        )
    )


def _new(rows: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    """A row is known by its content, and by how many like it come before it in its file."""
    if not len(stored):
        return rows
    # A stamped row is known without its time, as it was written, and with it, as it is exported.
    as_written = stored.filter("stamped").with_columns(time=pl.lit(None, pl.Float64))
    stored = pl.concat([as_written, stored.drop_nulls("time")])
    content = ["user", "item", "value", "micros", "basket"]
    micros = (pl.col("time") * 1e6).round().cast(pl.Int64)
    copies = stored.with_columns(micros=micros).group_by(content).len("copies")
    return (
        rows.with_columns(micros=micros)
        .with_columns(occurrence=pl.col("item").cum_count().over(content))
        .join(copies, content, "left", nulls_equal=True, maintain_order="left")
        .filter(pl.col("occurrence") > pl.col("copies").fill_null(0))
    )
