"""What every source of rows looks like to the reader."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from nearkin.errors import DataError
from nearkin.io.options import option

BATCH_ROWS = 1 << 20

Place = Callable[[int], str]  # From a row of a batch to, say, "orders.csv, line 7".


class Chunk(NamedTuple):
    """Consecutive rows of some columns."""

    columns: dict[int, pl.Series]  # By position in the table.
    place: Place


class Projection(NamedTuple):
    """The columns to read. The rest are hints, which let a text file be parsed just once."""

    columns: Sequence[int]
    numbers: Collection[int] = ()  # May come as floats.
    ids: Collection[int] = ()  # May come as integers, where that loses no sign or zero.


class Marks(NamedTuple):
    """What a point and a comma may be in a number such as 1,200."""

    decimal: str = ".,"
    thousands: str = ","


@dataclass
class InputTable:
    """Columns whose rows can be read once, in batches."""

    label: str  # A path, or "the table".
    names: list[str]  # Positions from "0", where there is no header.
    batches: Callable[[Projection], Iterator[Chunk]]
    named: bool = True
    from_file: bool = False
    marks: Marks = field(default_factory=Marks)
    remarks: list[str] = field(default_factory=list)  # These two may grow as rows are read.
    skipped: dict[str, int] = field(default_factory=dict)


def positions(count: int) -> list[str]:
    """The names of columns that have none."""
    return [str(at) for at in range(count)]


def no_rows(label: str) -> DataError:
    return DataError(f"There are no rows in {label}: it is empty.")


WIDE_HINT = f"For a grid of users × items, pass {option('layout', 'wide')}."


def quoted(value: object) -> str:
    """A cell as a message shows it."""
    text = f"{value:.15g}" if isinstance(value, float) else str(value)
    return repr(text) if len(text) <= 40 else f"{text[:40]!r}..."


def listed(names: Sequence[str]) -> str:
    """The first few names, for a message."""
    more = f" and {len(names) - 12:,} more" if len(names) > 12 else ""
    return ", ".join(map(quoted, names[:12])) + more


def first_true(mask: pl.Series) -> int | None:
    """The position of the first true value."""
    return int(mask.arg_true()[0]) if mask.any() else None


def as_text(cells: pl.Series) -> pl.Series:
    """Cells of any type as text."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration, pl.Extension):
        return pl.Series([None if c is None else str(c) for c in cells.to_list()], dtype=pl.String)
    return cells.cast(pl.String)


def trimmed(cells: pl.Series, *empty: str) -> pl.Series:
    """Cells as text without outer spaces. Blank ones, and those spelled as `empty`, are null."""
    text = pl.first().str.strip_chars()
    kept = pl.when(~text.is_in(["", *empty])).then(text)
    return as_text(cells).to_frame().select(kept).to_series()
