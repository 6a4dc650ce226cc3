"""CSV and its relatives, parsed block by block."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from itertools import chain

import numpy as np
import polars as pl

from nearkin.data import limits
from nearkin.errors import QuestionError, TooLargeError
from nearkin.io import tables
from nearkin.io.checks import headings
from nearkin.io.columns import BASKETS_HINT, ColumnMatcher
from nearkin.io.export import restored
from nearkin.io.formats import quotes
from nearkin.io.formats.streams import Block, InputFile, count_lines
from nearkin.io.headers import HEAD_ROWS, Row, data_rows, find_header, marks_of
from nearkin.io.options import option
from nearkin.io.tables import Chunk, InputTable, Projection, as_text, no_rows, positions

_COLONS = "\x1f"  # Stands in for "::", as parsers take a separator of one character.
_ROW_END = "\x1e"
_SEPARATORS = ",;\t|" + _COLONS
_SAMPLE_BYTES = 1 << 16
_SAMPLE_LINES = 40
_BASKET_COLUMNS = 8
_CACHED_BYTES = 1 << 16
_EXCEL_HINT = re.compile(rb'"?sep=([,;\t|])"?[,;\t]*\n')
_SPACED_NUMBERS = re.compile(r"(\d++ [\d. \t-]++\n?)++")  # Tabs may come among the spaces.
_PLAIN_NUMBER = re.compile(r"(-?[0-9]+(\.[0-9]+)?)?")
_PLAIN_ID = re.compile(r"(0|[1-9][0-9]{0,17})?")

Types = dict[int, type[pl.DataType]]


def recognizes(file: InputFile) -> bool:
    """Any file that no other format has."""
    return True


def table(file: InputFile, matcher: ColumnMatcher) -> InputTable:
    label = file.label
    parser, blocks = _parser(file, matcher)
    first = next(blocks)
    rows, ends = parser.first_rows(first.text)
    header = find_header(rows, matcher, label)
    baskets, names = matcher.options.layout == "baskets", header.names
    if baskets:  # A last column takes all further cells.
        names = [*names, ""] if header.named else positions(_BASKET_COLUMNS)
    start, width, top = ends[header.start], len(names), rows[header.start :]
    first = Block(first.text[start:], first.line + count_lines(first.text[:start]), first.last)

    def parse(block: Block, types: Types) -> pl.DataFrame:
        frame = parser.ragged(block, width) if baskets else parser.parse(block, width, types)
        if not (header.named or baskets or matcher.purpose == "catalog"):
            parser.refuse_lone_cells(block, frame)
        if b"'" in block.text:
            frame = frame.with_columns(restored(c) for c in frame if c.dtype == pl.String)
        return frame

    def chunks(projection: Projection) -> Iterator[Chunk]:
        types = _types(projection, top, found)

        def chunk(block: Block) -> Chunk:
            frame, place = parse(block, types), partial(parser.place, block)
            return data_rows(frame, projection.columns, place, found, matcher, block.last)

        return _one_ahead(chunk, chain([first], blocks))

    @cache
    def sample() -> dict[int, pl.Series]:
        block = first._replace(text=parser.first_lines(first.text, tables.SAMPLE_ROWS))
        last = first.last and block == first
        return data_rows(parse(block, {}), range(width), str, found, matcher, last).columns

    marks = marks_of(top, matcher.options, parser.separator == b";")
    found = InputTable(
        label,
        names,
        chunks,
        lambda at: sample()[at],
        header.named,
        True,
        marks,
        remarks=file.remarks,
    )
    found.remarks += header.remarks
    return found


def _parser(file: InputFile, matcher: ColumnMatcher) -> tuple["_Parser", Iterator[Block]]:
    """A parser for the file's dialect, and blocks that it can parse."""
    blocks, separator = file.blocks(), matcher.options.separator
    first = next((block for block in blocks if block.text.strip()), None)
    if first is None:
        raise no_rows(file.label)
    start = first.text[:1024]
    if start.count(0) > len(start) // 4 or len(set(start) & set(range(9))) > 3:
        raise QuestionError(
            f"{file.label} is not a text file, or is UTF-16 without a byte-order mark, for which "
            f"pass {option('encoding', 'utf-16-le')}.",
            encoding=["utf-16-le"],
        )
    if hint := _EXCEL_HINT.match(first.text):
        separator = separator or hint[1].decode()
        first = first._replace(text=b"\n" + first.text[hint.end() :])
    separator = separator or _separator(first.text, matcher)
    blocks = chain([first], blocks)
    if separator == "::":
        parser = _Parser(_COLONS.encode(), False, file.label)
        return parser, (b._replace(text=b.text.replace(b"::", parser.separator)) for b in blocks)
    if separator == " ":
        blocks = (block._replace(text=_single_spaced(block.text)) for block in blocks)
    parser = _Parser(separator.encode(), True, file.label)
    return parser, quotes.regular(blocks, parser.separator, file.label)


def _one_ahead(parse: Callable[[Block], Chunk], blocks: Iterator[Block]) -> Iterator[Chunk]:
    """Parse each block on a thread, while the caller deals with the one before it."""
    with ThreadPoolExecutor(1, "nearkin") as pool:
        pending = pool.submit(parse, next(blocks))
        for block in blocks:
            ready, pending = pending, pool.submit(parse, block)
            yield ready.result()
        yield pending.result()


def _separator(text: bytes, matcher: ColumnMatcher) -> str:
    """What parts the cells of the header, or of the lines that are surest to be data."""
    start = text[: text.find(b"\n", _SAMPLE_BYTES) + 1 or None].decode().replace("::", _COLONS)
    lines = [line[:2000].strip() for line in start.split("\n") if line.strip()][:HEAD_ROWS]
    header = next((line for line in lines if _is_header(line, matcher)), None)
    sample = (header or "\n".join(lines[-_SAMPLE_LINES:])).replace("\0", "")
    if _SPACED_NUMBERS.fullmatch(sample):
        return " "
    marks = [mark for mark in _SEPARATORS if mark in sample] or [" " if " " in sample else ","]
    if len(marks) > 1:
        from clevercsv import Detector

        marks = [getattr(Detector().detect(sample, delimiters=marks), "delimiter", "") or marks[0]]
    return marks[0].replace(_COLONS, "::")


def _is_header(line: str, matcher: ColumnMatcher) -> bool:
    roles = matcher.roles_in(re.split(f'[{_SEPARATORS}]|" +"', line))
    return len(roles) > 1 and not roles.isdisjoint({"user", "item"})


def _single_spaced(text: bytes) -> bytes:
    text = text.replace(b"\t", b" ")
    if any(spaces in text for spaces in (b"  ", b"\n ", b" \n")) or text.startswith(b" "):
        return re.sub(rb'(?m)("[^"\n]*")|^ +| +$|( ) +', rb"\1\2", text)
    return text


def _types(projection: Projection, sample: Sequence[Row], table: InputTable) -> Types:
    """The columns that promise to parse as numbers, by the first rows."""

    def fits(at: int, form: re.Pattern[str]) -> bool:
        return all(form.fullmatch(row[at]) for row in sample if at < len(row))

    numbers = () if "." in table.marks.thousands else projection.numbers
    types: Types = {at: pl.Int64 for at in projection.ids if fits(at, _PLAIN_ID)}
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

    def first_lines(self, text: bytes, count: int) -> bytes:
        """Up to this many whole rows."""
        ends = self._positions(text[: 64 * count], b"\n")[:count]
        return text[: ends[-1] + 1] if len(ends) > 5 else text

    def ragged(self, block: Block, width: int) -> pl.DataFrame:
        """Rows of any length, in which the last column is a list of all further cells."""
        codes = np.frombuffer(block.text, np.uint8).copy()
        codes[self._positions(block.text, self.separator)] = ord(_COLONS)
        codes[self._positions(block.text, b"\n")] = ord(_ROW_END)
        lines = pl.Series(codes.tobytes().decode().split(_ROW_END)[:-1], dtype=pl.String)
        cell = (
            pl.element()
            .str.strip_chars()
            .str.replace(r'(?s)^"(.*)"$', "$1")
            .str.replace_all('""', '"')
        )
        cells = lines.str.split(_COLONS).list.eval(cell).alias("cells").to_frame()
        columns = [pl.first().list.get(at, null_on_oob=True) for at in range(width - 1)]
        columns.append(pl.first().list.slice(width - 1).list.filter(pl.element() != ""))
        return cells.select(column.alias(str(at)) for at, column in enumerate(columns))

    def refuse_lone_cells(self, block: Block, frame: pl.DataFrame) -> None:
        """Without a header, a line of one cell is likely to head the rows below it."""
        if frame.width < 2 or not frame.to_series(1).has_nulls():
            return
        ends = self._positions(block.text, b"\n")
        separators = np.diff(
            self._positions(block.text, self.separator).searchsorted(ends), prepend=0
        )
        texts = as_text(frame.to_series()).str.contains(r"^\s*[^\s#`]").fill_null(False)
        rows = np.flatnonzero((separators == 0) & texts.to_numpy())
        if len(rows) and not (block.last and rows[0] == len(frame) - 1):
            raise headings(f"{self.place(block, int(rows[0]))} has one cell")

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
                raise QuestionError(
                    f"{self.place(block, int(row))} has {cells} cells, but the table has {width}. "
                    f"Put quotes around a cell that holds {shown!r}, or if that is not what parts "
                    f"the cells, pass {option('separator')}. {BASKETS_HINT}",
                    separator=[],
                    layout=["baskets"],
                )

    def place(self, block: Block, row: int) -> str:
        start = self._positions(block.text, b"\n")[row - 1] + 1 if row else 0
        return f"{self._label}, line {block.line + count_lines(block.text[:start]):,}"
