"""Telling a header from a title above it and from data, and dropping rows that are not data."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.data import limits
from nearkin.data.report import TOTALS
from nearkin.errors import TooLargeError
from nearkin.io.checks import check_shape
from nearkin.io.columns import ColumnMatcher
from nearkin.io.options import ReadOptions
from nearkin.io.tables import Chunk, InputTable, Marks, Place, as_text, no_rows, positions, quoted
from nearkin.io.vocabulary import ranks

HEAD_ROWS = 200  # The header is sought among this many rows.

Row = Sequence[str]  # Trimmed cells.

_NUMBER = re.compile(r"[-+]?\.?\d[\d\s.,:/TZeE+-]*")  # Dates too.
_DECIMALS = {mark: re.compile(rf"-?\d+[{mark}](\d\d?|\d{{4,}})") for mark in ".,"}
_TOTALS = {"total", "totals", "grand total", "sum"}


class Header(NamedTuple):
    """How a file of cells begins."""

    start: int  # The first row of data.
    names: list[str]
    named: bool
    remarks: list[str]


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def find_header(rows: Sequence[Row], matcher: ColumnMatcher, label: str) -> Header:
    """Find the header, if there is one, among a file's first rows."""
    filled = {at: row for at, row in enumerate(rows) if any(row)}
    if not filled:
        raise no_rows(label)
    widths = Counter(map(len, filled.values()))
    width = max(widths, key=lambda count: (count > 1, widths[count], count))
    if max(widths) > limits.COLUMNS:
        raise TooLargeError(
            f"There are {max(widths):,} columns in {label}, and the limit is {limits.COLUMNS:,}."
        )
    if matcher.options.layout == "baskets":
        return _header_of_baskets(filled, matcher)
    wide, stated = matcher.options.layout == "wide", matcher.options.header
    body = (at for at, row in filled.items() if not _is_title(row, width - wide))
    first = next(body, min(filled))
    below = [row for at, row in filled.items() if at > first]
    if stated is False:
        named = False
    elif wide:
        named = stated or _heads_grid(rows[first], below, matcher)
    elif (header := _usual_header(filled, matcher)) is not None:
        first, named = header, True
    else:
        named = stated or _heads_table(rows[first], below, matcher)

    remarks = []
    if any(at < first and (not named or any(map(is_number, row))) for at, row in filled.items()):
        remarks.append(f"In {label}, what stands above {_shown(rows[first])} was left out.")
    if named:
        names = list(rows[first])
        return Header(first + 1, [""] * (wide and len(names) == width - 1) + names, True, remarks)
    if not wide and matcher.purpose != "catalog":
        check_shape([rows[first], *below], label)
    numbered = width > 2 and list(rows[first]) == positions(width)  # As pandas names columns.
    if stated is None and (wide or numbered or not any(map(is_number, rows[first]))):
        remarks.append(
            f"Found no header in {label}, so {_shown(rows[first])} was read as data. "
            "If it is a header, pass header=True (--header)."
        )
    used = max(at + 1 for row in [rows[first], *below] for at, cell in enumerate(row) if cell)
    return Header(first, positions(min(width, used)), False, remarks)


def _header_of_baskets(rows: dict[int, Row], matcher: ColumnMatcher) -> Header:
    """Rows of items have a header only if it names or numbers them, and is no basket itself."""
    (first, row), *below = rows.items()
    named = matcher.options.header
    if named is None:
        cells = [cell for cell in row if cell]
        usual = all(matcher.roles_in([cell.rstrip("0123456789")]) for cell in cells)
        numbered = len(cells) > 2 and cells == positions(len(cells))
        named = (usual or numbered) and set(cells).isdisjoint(c for _, r in below for c in r)
    names = list(row) if named else positions(max(map(len, rows.values())))
    return Header(first + named, names, named, [])


def _shown(row: Row) -> str:
    return f"the row {quoted(', '.join(row[:20]))}"


def _is_title(row: Row, width: int) -> bool:
    short = len(row) < width or sum(map(bool, row)) == 1 < width
    return short and not any(map(is_number, row))


def _usual_header(rows: dict[int, Row], matcher: ColumnMatcher) -> int | None:
    """The first row that names the most roles, at least two of them, and an id among them."""
    best, most = None, 1
    for at, row in rows.items():
        if sum(map(is_number, row[:1000])) * 2 > min(len(row), 1000):
            continue
        roles = matcher.roles_in(row)
        if len(roles) > most and roles & {"user", "item"}:
            best, most = at, len(roles)
            if {"user", "item"} <= roles or ("item" in roles and matcher.purpose == "catalog"):
                break
    return best


def _heads_table(row: Row, below: Sequence[Row], matcher: ColumnMatcher) -> bool:
    """Whether a row without the usual names is a header all the same."""
    if any(map(is_number, row)):
        return len(row) > 2 and _has_corner(row, matcher) and _counts_up(row[1:])
    if (len(row) == 1 and matcher.roles_in(row)) or "user" in matcher.roles_in(row[:1]):
        return True
    if matcher.purpose == "catalog" and (
        "item" in matcher.roles_in(row[:1])
        or any(ranks(cell, "catalog").get("item", 3) < 3 for cell in row[:1000])
    ):
        return True
    for at, name in enumerate(row[:1000]):
        cells = [other[at] for other in below if at < len(other) and other[at]]
        if name and cells and sum(map(is_number, cells)) > 0.9 * len(cells):
            return True
    return False


def _heads_grid(row: Row, below: Sequence[Row], matcher: ColumnMatcher) -> bool:
    """Whether a grid's first row names its items."""
    cells = [cell for cell in row[1:] if cell not in ("", "?", str(matcher.options.missing))]
    if not all(map(is_number, cells)) or _has_corner(row, matcher):
        return True
    over_ids = not is_number(row[0]) and all(is_number(other[0]) for other in below)
    return (over_ids and row[0] != "?") or (len(cells) == len(row) - 1 > 2 and _counts_up(cells))


def _has_corner(row: Row, matcher: ColumnMatcher) -> bool:
    """Whether a row starts as a grid's header does, and goes on with distinct names."""
    names = [cell for cell in row[1:] if cell]
    starts = not row[0] or "user" in matcher.roles_in(re.split(r"[/\\]", row[0]))
    return starts and len(set(names)) == len(names) >= len(row) - 1 - (not row[-1])


def _counts_up(cells: Row) -> bool:
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 19]
    alike = len(numbers) == sum(map(bool, cells)) > 1 and max(numbers) < 1000 * (min(numbers) + 1)
    return alike and numbers == sorted(set(numbers))


def marks_of(rows: Sequence[Row], options: ReadOptions, semicolons: bool = False) -> Marks:
    """What points and commas mean in a file's numbers, as far as its first rows show."""
    cells = [cell for row in rows for cell in row[:100]]
    seen = [mark for mark, form in _DECIMALS.items() if any(map(form.fullmatch, cells))]
    if decimal := options.decimal or (seen[0] if len(seen) == 1 else None):
        return Marks(decimal, ".,".replace(decimal, ""))
    return Marks(thousands=".,") if semicolons else Marks()


def data_rows(
    frame: pl.DataFrame,
    columns: Sequence[int],
    place: Place,
    table: InputTable,
    matcher: ColumnMatcher,
    last: bool,
) -> Chunk:
    """Rows of a file, less blank ones and repeats of the header.

    Among the `last` rows, a closing row that says "Total" goes too, and is counted.
    """
    totals = last and matcher.purpose == "interactions"
    dropped = _blank_or_header(frame, table)
    kept = np.delete(np.arange(len(frame)), dropped) if len(dropped) or totals else None
    if kept is not None and totals and table.named and len(kept) > 1:
        cells = [str(cell).strip() for cell in frame.row(int(kept[-1])) if cell is not None]
        if next(filter(None, cells), "").lower().rstrip(":") in _TOTALS:
            kept, table.skipped[TOTALS] = kept[:-1], 1
    chunk = Chunk({at: frame.to_series(at) for at in columns}, place)
    return chunk if kept is None or len(kept) == len(frame) else chunk.take(kept)


def _blank_or_header(frame: pl.DataFrame, table: InputTable) -> np.ndarray:
    # Most rows are cleared by one cell, and a column of numbers clears them for nothing.
    frame = frame.with_columns(pl.col(pl.List(pl.String)).list.join(""))
    numeric = [cells for cells in frame.iter_columns() if cells.dtype != pl.String]
    if not all(cells.has_nulls() for cells in numeric):
        return np.empty(0, np.intp)
    if numeric:
        suspects = numeric[0].is_null()
    else:
        name = table.names[0] if table.named else ""
        pattern = rf"^[\s\ufeff]*({pl.escape_regex(name)}|```\w*)?\s*$"
        suspects = frame.to_series().str.contains(pattern).fill_null(True)
    rows = suspects.arg_true().to_numpy()
    blank, header = np.ones(len(rows), np.bool_), np.full(len(rows), table.named)
    for cells, name in zip(frame.iter_columns(), table.names, strict=False):
        if not (blank | header).any():
            break
        if cells.null_count() == len(cells):
            header &= not name
            continue
        text = as_text(cells[rows]).fill_null("").str.strip_chars().str.strip_prefix("\ufeff")
        blank &= text.str.contains(r"^(```\w*)?$").to_numpy()
        header &= (text == name).to_numpy()
    return np.compress(blank | header, rows)
