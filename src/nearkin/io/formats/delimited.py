"""CSV and its relatives, parsed block by block."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from nearkin.data import limits
from nearkin.errors import DataError, TooLargeError
from nearkin.io.columns import ColumnMatcher
from nearkin.io.formats import quotes
from nearkin.io.formats.streams import Block, count_lines
from nearkin.io.headers import HEAD_ROWS, Row, data_rows, find_head, marks_of
from nearkin.io.options import option
from nearkin.io.tables import Chunk, InputTable, Projection, positions

_COLONS = "\x1f"  # Stands in for "::", as parsers take a separator of one character.
_SEPARATORS = ",;\t|" + _COLONS
_SAMPLE_BYTES = 1 << 16
_SAMPLE_LINES = 40
_CACHED_BYTES = 1 << 16
_EXCEL_HINT = re.compile(rb'"?sep=([,;\t|])"?[,;\t]*\n')
_PLAIN_NUMBER = re.compile(r"(-?[0-9]+(\.[0-9]+)?)?")
_PLAIN_ID = re.compile(r"(0|[1-9][0-9]{0,17})?")

Types = dict[int, type[pl.DataType]]


def delimited_table(
    first: Block, rest: Iterator[Block], matcher: ColumnMatcher, label: str
) -> InputTable:
    """The table in a text file."""
    separator = matcher.options.separator
    if hint := _EXCEL_HINT.match(first.text):
        separator = separator or hint[1].decode()
        first = first._replace(text=b"\n" + first.text[hint.end() :])
    separator = separator or _separator(first.text, matcher, label)
    blocks: Iterator[Block] = chain([first], rest)
    if separator == "::":
        parser = _Parser(_COLONS.encode(), False, label)
        blocks = (b._replace(text=b.text.replace(b"::", parser.separator)) for b in blocks)
    else:
        parser = _Parser(separator.encode(), True, label)
        if separator == " ":
            blocks = (b._replace(text=_single_spaced(b.text)) for b in blocks)
        blocks = quotes.regular(blocks, parser.separator, label)

    first = next(blocks)
    rows, ends = parser.first_rows(first.text)
    head = find_head(rows, matcher, label)
    start = ends[head.start]
    first = Block(first.text[start:], first.line + count_lines(first.text[:start]), first.last)
    sample = rows[head.start :]

    def batches(request: Projection) -> Iterator[Chunk]:
        types = _types(request, sample, table)

        def batch(block: Block) -> Chunk:
            frame = parser.parse(block, len(head.names), types)
            totals = block.last and matcher.purpose == "interactions"
            return data_rows(frame, request.columns, partial(parser.place, block), table, totals)

        return _one_ahead(batch, chain([first], blocks))

    marks = marks_of(sample, matcher.options, separator == ";")
    table = InputTable(label, head.names, batches, head.named, True, marks, head.remarks)
    return table


def _one_ahead(parse: Callable[[Block], Chunk], blocks: Iterator[Block]) -> Iterator[Chunk]:
    """Parse each block on a thread, while the caller deals with the one before it."""
    with ThreadPoolExecutor(1, "nearkin") as pool:
        pending = pool.submit(parse, next(blocks))
        for block in blocks:
            ready, pending = pending, pool.submit(parse, block)
            yield ready.result()
        yield pending.result()


def _separator(text: bytes, matcher: ColumnMatcher, label: str) -> str:
    """The separator, from among those in the header, or else on nearly every line."""
    sample = text[: text.find(b"\n", _SAMPLE_BYTES) + 1 or None].decode().replace("::", _COLONS)
    lines = [line[:2000] for line in sample.split("\n") if line.strip()][:HEAD_ROWS]
    cells = partial(re.split, f"[{_SEPARATORS}]")
    start = next((at for at, line in enumerate(lines) if _is_header(cells(line), matcher)), None)
    if start is not None:
        lines = lines[start : start + _SAMPLE_LINES]
        offered = [mark for mark in _SEPARATORS if mark in lines[0]]
    else:
        lines = lines[-_SAMPLE_LINES:]
        counts = {mark: sum(mark in line for line in lines) for mark in _SEPARATORS}
        common = max(0.9 * max(counts.values()), len(lines) / 2)
        offered = [mark for mark, count in counts.items() if count >= common]
        if (
            matcher.purpose == "catalog"
        ):  # Titles and categories hold marks of their own; ids do not.
            firsts = {found[0] for line in lines if (found := re.search(f"[{_SEPARATORS}]", line))}
            offered = [mark for mark in offered if mark in firsts] or offered
    if not offered or not lines:
        spaced = sum(" " in line.strip() for line in lines) > len(lines) / 2
        return " " if spaced else ","
    if len(offered) > 1:
        from clevercsv import Detector

        dialect = Detector().detect("\n".join(lines).replace("\0", ""), delimiters=offered)
        if dialect is None or not dialect.delimiter:
            raise DataError(
                f"Cannot tell what parts the cells of {label}. Pass {option('separator')}."
            )
        offered = [dialect.delimiter]
    return offered[0].replace(_COLONS, "::")


def _is_header(cells: Row, matcher: ColumnMatcher) -> bool:
    roles = matcher.roles_in(cells) if len(cells) > 1 else set()
    return len(roles) > 1 and not roles.isdisjoint({"user", "item"})


def _single_spaced(text: bytes) -> bytes:
    if any(spaces in text for spaces in (b"  ", b"\n ", b" \n")) or text.startswith(b" "):
        return re.sub(rb'(?m)("[^"\n]*")|^ +| +$|( ) +', rb"\1\2", text)
    return text


def _types(request: Projection, sample: Sequence[Row], table: InputTable) -> Types:
    """The columns that promise to parse as numbers, by the first rows."""

    def fits(at: int, form: re.Pattern[str]) -> bool:
        return all(form.fullmatch(row[at]) for row in sample if at < len(row))

    numbers = () if "." in table.marks.thousands else request.numbers
    types: Types = {at: pl.Int64 for at in request.ids if fits(at, _PLAIN_ID)}
    return types | {at: pl.Float64 for at in numbers if fits(at, _PLAIN_NUMBER)}


class _Parser:
    """Parses blocks whose quotes, if they count at all, are regular."""

    def __init__(self, separator: bytes, quoting: bool, label: str) -> None:
        self.separator, self._quoting, self._label = separator, quoting, label

    def first_rows(self, text: bytes) -> tuple[list[Row], list[int]]:
        """Some rows, and the position at which each starts and the last ends."""
        rows: list[Row] = []
        ends = [0]
        for row, end in quotes.split(text, self.separator, self._quoting):
            if any(row) or not rows or any(rows[-1]):
                rows.append(row)
                ends.append(end)
            else:
                ends[-1] = end
            enough = len(rows) > 5 or (len(rows) > 1 and not any(row))
            if len(rows) == HEAD_ROWS or (end > 4 * _SAMPLE_BYTES and enough):
                break
        return rows, ends

    def parse(self, block: Block, width: int, types: Types) -> pl.DataFrame:
        """All of a block's columns: with these types where that loses nothing, else as text."""
        if width > 16 and width * count_lines(block.text) > 16 * limits.LINE_BYTES:
            raise TooLargeError(
                f"{self._label} has {width:,} columns, but from line {block.line:,} on, nearly "
                "all lines are blank or far shorter."
            )
        usable = dict(types)
        if pl.Int64 in types.values() and self._has_padded_number(block.text):
            usable = {at: dtype for at, dtype in types.items() if dtype != pl.Int64}
        if usable:
            with suppress(pl.exceptions.ComputeError):
                return self._frame(block.text, width, usable)
            types.clear()  # Later blocks are likely to fail alike.
        with suppress(pl.exceptions.ComputeError):
            return self._frame(block.text, width, {})
        self._refuse_long_rows(block, width)
        return self._frame(block.text, width, {}, truncate=True)

    def _frame(self, text: bytes, width: int, types: Types, truncate: bool = False) -> pl.DataFrame:
        # Polars takes the width from the first line, so it may need one of the right width.
        names, line = positions(width), text[: text.find(b"\n")]
        fits = line[:1].isalnum() and b'"' not in line and line.count(self.separator) == width - 1
        return pl.read_csv(
            text if fits else self.separator.join(map(str.encode, names)) + b"\n" + text,
            has_header=not fits,
            separator=self.separator.decode(),
            quote_char='"' if self._quoting and b'"' in text else None,
            schema={name: types.get(at, pl.String) for at, name in enumerate(names)},
            truncate_ragged_lines=truncate,
        )

    def _has_padded_number(self, text: bytes) -> bool:
        """Whether a cell starts like 007, +7 or -0, which an integer would not spell again."""
        if b'"' in text:
            return True
        pieces = (text[at : at + _CACHED_BYTES + 2] for at in range(0, len(text), _CACHED_BYTES))
        for piece in chain([b"\n" + text[:2]], pieces):
            codes = np.frombuffer(piece, np.uint8)
            border = (codes == ord(self.separator)) | (codes == ord("\n"))
            starts = (border[:-2] > (border[1:-1] | border[2:])) & (codes[1:-1] <= ord("0"))
            if (starts & (codes[2:] != ord("."))).any():
                return True
        return False

    def _positions(self, text: bytes, character: bytes) -> np.ndarray:
        return quotes.outside_quotes(text if self._quoting else text.replace(b'"', b"'"), character)

    def _refuse_long_rows(self, block: Block, width: int) -> None:
        """Raise an error if any row has something in a cell past the last column."""
        ends = self._positions(block.text, b"\n")
        separators = self._positions(block.text, self.separator)
        before = np.append(0, separators.searchsorted(ends))
        for row in np.flatnonzero(np.diff(before) >= width):
            extra = block.text[separators[before[row] + width - 1] : ends[row]]
            if extra.strip(b'" ' + self.separator):
                shown = self.separator.decode().replace(_COLONS, "::")
                cells = before[row + 1] - before[row] + 1
                raise DataError(
                    f"{self.place(block, int(row))} has {cells} cells, but the table has {width}. "
                    f"Put quotes around a cell that holds {shown!r}, or if that is not what parts "
                    f"the cells, pass {option('separator')}."
                )

    def place(self, block: Block, row: int) -> str:
        start = self._positions(block.text, b"\n")[row - 1] + 1 if row else 0
        return f"{self._label}, line {block.line + count_lines(block.text[:start]):,}"
