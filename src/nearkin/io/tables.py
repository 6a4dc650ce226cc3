"""What every source of rows looks like to the reader."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin import memory
from nearkin.data import limits
from nearkin.errors import DataError, TooLargeError
from nearkin.io.options import option

CHUNK_ROWS = 1 << 20
SAMPLE_ROWS = 10_000
WIDE_HINT = f"For a grid of users × items, pass {option('layout', 'wide')}."
_BYTES_TO_MERGE = 16  # For each row, beyond what holding it takes.

Place = Callable[[int], str]  # From a row of a chunk to, say, "orders.csv, line 7".


class Chunk(NamedTuple):
    """Consecutive rows of some columns."""

    columns: dict[int, pl.Series]  # By position in the table.
    place: Place

    @property
    def height(self) -> int:
        return len(next(iter(self.columns.values())))

    def take(self, rows: np.ndarray) -> "Chunk":
        """These rows, which still know where they stood."""
        place = self.place
        columns = {at: cells.gather(rows) for at, cells in self.columns.items()}
        return Chunk(columns, lambda row: place(int(rows[row])))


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
    """Columns whose rows can be read once, in chunks."""

    label: str  # A path, or "the table".
    names: list[str]  # Positions from "0", where there is no header.
    chunks: Callable[[Projection], Iterator[Chunk]]
    sample: Callable[[int], pl.Series]  # A column's first rows, which `chunks` still gives.
    named: bool = True
    from_file: bool = False
    marks: Marks = field(default_factory=Marks)
    record: int | None = None  # A last, added column that numbers the rows that held lists.
    remarks: list[str] = field(default_factory=list)  # These two may grow as rows are read.
    skipped: dict[str, int] = field(default_factory=dict)

    @property
    def header(self) -> list[str]:
        """The names of the input's own columns."""
        return self.names[: self.record]

    def texts(self, at: int) -> pl.Series:
        """A column's sample as trimmed text, with null for blank cells."""
        return trimmed(self.sample(at))

    def filled_share(self, at: int) -> float:
        """The share of a column's sample that is not blank."""
        texts = self.texts(at)
        return 1 - texts.null_count() / max(len(texts), 1)

    def filled_chunks(self, projection: Projection) -> Iterator[Chunk]:
        """The chunks that have rows, within the limits. There is at least one."""
        rows = 0
        for chunk in self.chunks(projection):
            if chunk.height:
                rows += chunk.height
                self.admit(rows)
                yield chunk
        if not rows:
            raise no_rows(self.label)

    def admit(self, rows: int) -> None:
        """Refuse this many rows if they are past the limit, or would not fit in memory."""
        if rows > limits.ROWS:
            raise TooLargeError(
                f"There are more rows in {self.label} than the limit of {limits.ROWS:,}."
            )
        memory.require(rows * _BYTES_TO_MERGE, f"Reading {self.label}", "Give fewer rows.")


class NoRowsError(DataError):
    """An input is empty."""


def no_rows(label: str) -> NoRowsError:
    return NoRowsError(f"There are no rows in {label}: it is empty.")


def positions(count: int) -> list[str]:
    """The names of columns that have none."""
    return [str(at) for at in range(count)]


def share(marked: pl.Series) -> float:
    """The share of true values among those that are not null."""
    return float(marked.sum()) / max(marked.count(), 1)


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
