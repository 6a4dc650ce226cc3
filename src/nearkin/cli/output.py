"""Printing results on standard output as a table, CSV or JSON."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from nearkin.text import cell, printable

if TYPE_CHECKING:
    import polars as pl
    from rich.console import Console

_UNLIMITED_WIDTH = 100_000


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
    from rich import box
    from rich.table import Table
    from rich.text import Text

    body = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for at, name in enumerate(header):
        numeric = any(isinstance(row[at], int | float) for row in body)
        table.add_column(Text(cell(name)), justify="right" if numeric else "left", overflow="fold")
    for row in body:
        table.add_row(*(Text(cell(value)) for value in row))
    _console().print(table)


def show_reasons(frame: "pl.DataFrame", details: bool = True) -> None:
    """Print a ranked list with each reason under its item, which suits a narrow window."""
    from rich.padding import Padding
    from rich.text import Text

    console = _console()
    for row in frame.iter_rows(named=True):
        title, facts = row.get("title"), [f"score {cell(row['score'])}", row["source"]]
        if title:
            facts.insert(0, f"item {cell(row['item'])}")
        name = cell(title or row["item"]), "bold"
        aside = f"  {', '.join(facts)}" if details else "", "dim"
        console.print(Text.assemble(f"{row['rank']:>3}  ", name, aside))
        console.print(Padding.indent(Text(cell(row["why"])), 5))


def show(frame: "pl.DataFrame", format: str = "table") -> None:
    """Print a frame in the format that --format names."""
    if format == "table":
        show_table(frame.columns, frame.iter_rows())
        return
    from nearkin.data.export import write_stream

    sys.stdout.flush()
    write_stream([frame], sys.stdout.buffer, format)
