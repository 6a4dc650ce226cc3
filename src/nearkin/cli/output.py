"""Printing results on standard output as a table, CSV or JSON."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from nearkin.text import cell, printable

if TYPE_CHECKING:
    import polars as pl
    from rich.console import Console

_UNLIMITED_WIDTH = 100_000
_MOST_WRAPPED_ROWS = 500  # Rich takes about a millisecond for each row.


def _console() -> "Console":
    from rich.console import Console

    class Piped(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError

    # In a pipe or a file nothing is wrapped, so that each row stays on one line.
    width = None if sys.stdout.isatty() else _UNLIMITED_WIDTH
    return Piped(markup=False, highlight=False, emoji=False, width=width)


def say(text: str = "", style: str | None = None) -> None:
    """Print lines of text, which may quote users' text."""
    _console().print("\n".join(map(printable, text.split("\n"))), style=style, soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table for people. Columns of numbers are set to the right."""
    body = list(rows)
    numeric = [any(isinstance(row[at], int | float) for row in body) for at in range(len(header))]
    lines = [list(map(cell, row)) for row in (header, *body)]
    if sys.stdout.isatty() and len(body) <= _MOST_WRAPPED_ROWS:
        _show_wrapped(lines, numeric)
    else:
        _show_plain(lines, numeric)


def _show_wrapped(lines: list[list[str]], numeric: list[bool]) -> None:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, right in zip(lines[0], numeric, strict=True):
        table.add_column(Text(name), justify="right" if right else "left", overflow="fold")
    for line in lines[1:]:
        table.add_row(*map(Text, line))
    _console().print(table)


def _show_plain(lines: list[list[str]], numeric: list[bool]) -> None:
    """One line for each row, however long, as grep and diff want it."""
    from rich.cells import cell_len

    columns = []
    for texts, right in zip(zip(*lines, strict=True), numeric, strict=True):
        widths = [len(text) if text.isascii() else cell_len(text) for text in texts]
        widest = max(widths)
        pad = str.rjust if right else str.ljust
        name, *cells = (pad(t, widest + len(t) - w) for t, w in zip(texts, widths, strict=True))
        columns.append([name, "-" * widest, *cells])
    sys.stdout.writelines("   ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True))


def show_reasons(frame: "pl.DataFrame") -> None:
    """Print a ranked list with each reason under its item, which suits a narrow window."""
    from rich.table import Column, Table
    from rich.text import Text

    grid = Table.grid(Column(justify="right", min_width=3), Column(overflow="fold"), padding=(0, 2))
    for row in frame.iter_rows(named=True):
        rank, why = row.pop("rank"), row.pop("why")
        name = row.pop("title", None) or row.pop("item")
        facts = ", ".join(f"{column} {cell(value)}" for column, value in row.items())
        aside = facts and f"  {facts}", "dim"
        grid.add_row(str(rank), Text.assemble((cell(name), "bold"), aside, "\n", cell(why)))
    _console().print(grid)


def show(frame: "pl.DataFrame", format: str = "table") -> None:
    """Print a frame in the format that --format names."""
    if format == "table":
        show_table(frame.columns, frame.iter_rows())
        return
    from nearkin.io.export import write_stream

    sys.stdout.flush()
    write_stream([frame], sys.stdout.buffer, format)
