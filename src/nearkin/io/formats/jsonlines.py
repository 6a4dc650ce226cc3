"""JSON Lines, a JSON list of objects, and a JSON object that holds a table."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from nearkin.data import limits
from nearkin.errors import DataError, TooLargeError
from nearkin.io.columns import ColumnMatcher
from nearkin.io.formats.frames import object_table
from nearkin.io.formats.streams import Block, InputFile, count_lines
from nearkin.io.nesting import flattened
from nearkin.io.tables import SAMPLE_ROWS, Chunk, InputTable, Projection, no_rows, quoted

_START = re.compile(rb'\s*+(?:(?:#|//|```).*\n\s*+)*+(\{\s*["\'}]|\[\s*[][{]|\[[^\n]*\]\s*\n\[)')
_SECOND_OBJECT = re.compile(rb"\}[ \t\r]*\n\s*\{")  # Within one value, a comma would stand between.
_ONE_LINE = re.compile(rb"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\S")
_KEY = r'"[^"\\]{1,200}"\s*:'
_FIRST_LINES = 200
_AS_OBJECTS = 12  # How many times its text a parsed document takes up.

Types = dict[str, pl.DataType]
Locator = Callable[[Block, int], str]


def recognizes(file: InputFile) -> bool:
    return bool(_START.match(file.text_start))


def table(file: InputFile, matcher: ColumnMatcher) -> InputTable:
    start, label = file.text_start.lstrip(), file.label
    if _ONE_LINE.match(start) or not start.startswith((b"[", b"{")):
        return _lines_table(file, file.blocks(), partial(_line, label), matcher)
    if start.startswith(b"[") or _SECOND_OBJECT.search(start):
        return _lines_table(file, _as_lines(file.texts(), label), partial(_entry, label), matcher)
    document = _parsed(file.joined(file.texts(), _AS_OBJECTS), label, 1)
    lists = [v for v in document.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if lists and not matcher.roles_in(list(document)) & {"user", "basket"}:
        entries = max(lists, key=len)
    elif all(isinstance(value, dict | list) for value in document.values()) or (
        matcher.purpose == "catalog" and "item" not in matcher.roles_in(list(document))
    ):
        found = object_table(document, matcher)
        return replace(found, label=label, from_file=True, remarks=file.remarks)
    else:
        entries = [document]
    blocks = iter([Block("\n".join(map(json.dumps, entries)).encode() + b"\n", 1, True)])
    return _lines_table(file, blocks, partial(_entry, label), matcher)


def _lines_table(
    file: InputFile, blocks: Iterator[Block], locate: Locator, matcher: ColumnMatcher
) -> InputTable:
    """The table whose columns are the keys of the first block, or of all in a catalog."""
    label, blocks = file.label, (block for block in blocks if not block.text.isspace())
    held = list(blocks) if matcher.purpose == "catalog" else [next(blocks, None)]
    if not held or (first := held[0]) is None:
        raise no_rows(label)
    schema = _Schema(locate)
    for block in held:
        assert block is not None
        schema.learn(block)
    for role, name in matcher.given().items():  # A key may first come far down the file.
        if (
            not first.last
            and isinstance(name, str)
            and role not in matcher.roles_in([*schema.types])
        ):
            schema.types |= {name: pl.String()} if name.strip("0123456789") else {}
    types = dict(schema.types)
    names, roles = list(types), matcher.roles_in(list(types)) | matcher.given().keys()

    def frame(block: Block, wanted: Types) -> pl.DataFrame:
        try:
            return pl.read_ndjson(block.text, schema=wanted)
        except pl.exceptions.PolarsError as error:
            raise _fault(block, locate, wanted, error) from error

    def chunks(projection: Projection) -> Iterator[Chunk]:
        wanted = {names[at]: types[names[at]] for at in projection.columns}
        quick: Types = {names[at]: pl.Float64() for at in projection.numbers}
        quick |= {names[at]: pl.Int64() for at in projection.ids}
        quick = {name: dtype for name, dtype in quick.items() if name in schema.numeric}
        for block in chain(held, blocks):
            assert block is not None
            found = None
            if quick:
                with suppress(pl.exceptions.PolarsError):
                    found = pl.read_ndjson(block.text, schema=wanted | quick)
            if found is None:
                found, quick = frame(block, wanted), {}
            schema.learn(block, complete=not any(cells.has_nulls() for cells in found))
            for name in list(schema.types)[len(types) :]:
                for role in matcher.roles_in([name]) - roles - {"value", "title", "categories"}:
                    question = f"The key {quoted(name)} first comes far down {label}."
                    raise matcher.ask(f"{question} Is it the {role}?", **{role: [name, ""]})
            columns = {at: found[names[at]] for at in projection.columns}
            yield Chunk(columns, partial(locate, block))

    def sample(at: int) -> pl.Series:
        head = b"\n".join(first.text.split(b"\n", SAMPLE_ROWS)[:SAMPLE_ROWS])
        return frame(first._replace(text=head), {names[at]: types[names[at]]}).to_series()

    found = InputTable(label, names, chunks, sample, from_file=True, remarks=file.remarks)
    return flattened(found, list(types.values()), matcher)


class _Schema:
    """The keys that objects have, one level deep. All that is not nested is read as text."""

    def __init__(self, locate: Locator) -> None:
        self.types: Types = {}
        self.numeric: set[str] = set()  # The keys whose first value is a number.
        self._locate = locate
        self._seen: set[str] = set()  # Whatever looks like a key, at any depth.
        self._learned: set[int] = set()

    def learn(self, block: Block, complete: bool = True) -> None:
        """Add a block's keys. Parsing all its lines is slow, so they are searched first."""
        if block.line in self._learned:
            return
        self._learned.add(block.line)
        if not self.types:
            for row, line in enumerate(_filled(block.text[: 1 << 16].split(b"\n")[:-1])):
                if row < _FIRST_LINES:
                    self._add(_object(line, block, row, self._locate))
        codes = np.frombuffer(block.text, np.uint8)
        colons = np.flatnonzero(codes == ord(":"))
        keys = np.count_nonzero(codes[colons - 1] == ord('"'))
        if complete and self.types and keys == len(self.types) * count_lines(block.text):
            return
        lines = pl.Series([block.text.decode()]).str.split("\n").explode()
        lines = lines.filter(lines.str.strip_chars() != "")
        found = lines.str.extract_all(_KEY).to_frame("key").with_row_index().explode("key")
        firsts = found.drop_nulls().unique("key", keep="first", maintain_order=True)
        firsts = firsts.filter(~pl.col("key").is_in(list(self._seen)))
        self._seen.update(firsts["key"].head(limits.COLUMNS))
        for row in firsts["index"].unique(maintain_order=True):
            self._add(_object(lines[row], block, row, self._locate))

    def _add(self, entry: dict[str, Any]) -> None:
        for name, value in entry.items():
            if name not in self.types and type(value) in (int, float):
                self.numeric.add(name)
            self.types[name] = _widened(self.types.get(name, pl.String()), value)
        if len(self.types) > limits.COLUMNS:
            raise TooLargeError(
                f"There are more keys than the limit of {limits.COLUMNS:,} columns."
            )


def _widened(dtype: Any, value: Any) -> pl.DataType:
    """A type that holds this value too."""
    if isinstance(value, list):
        inner = dtype.inner if isinstance(dtype, pl.List) else pl.String()
        for entry in value:
            inner = _widened(inner, entry) if isinstance(entry, dict) else inner
        return pl.List(inner)
    if isinstance(value, dict) and value:
        earlier = [each.name for each in dtype.fields] if isinstance(dtype, pl.Struct) else []
        return pl.Struct(dict.fromkeys([*earlier, *value][:1000], pl.String))
    return dtype  # type: ignore[no-any-return]


def _as_lines(texts: Iterator[bytes], label: str) -> Iterator[Block]:
    """A list's objects, one on each line. A block's `line` is the number of its first object."""
    rest, entry, listed = b"", 1, None
    for text in texts:
        text = rest + text
        listed = text.lstrip().startswith(b"[") if listed is None else listed
        starts, ends = _objects(text)
        done = int(ends[-1]) if len(ends) else 0
        rest = text[done:]
        if len(rest) > limits.LINE_BYTES:
            raise TooLargeError(
                f"{label}, entry {entry + len(ends):,} is longer than the limit of "
                f"{limits.LINE_BYTES >> 20} MB, or a quote or brace in it is never closed."
            )
        if done:
            codes = np.frombuffer(text[:done].replace(b"\n", b" ") + b"\n", np.uint8).copy()
            after = np.append(0, ends[:-1])
            lengths = starts[: len(ends)] - after
            between = np.repeat(after - lengths.cumsum() + lengths, lengths) + np.arange(
                lengths.sum()
            )
            if codes[between].tobytes().translate(None, b", \t\r") != b"[" * (
                listed and entry == 1
            ):
                raise _no_objects(label)
            if not lengths[1:].all():
                raise DataError(f"{label} is not valid JSON: a comma is missing between objects.")
            codes[between] = ord(" ")
            codes[after[1:]] = ord("\n")
            yield Block(codes.tobytes(), entry, False)
            entry += len(ends)
    if entry == 1 and b"{" not in rest:
        raise no_rows(label) if not rest.translate(None, b"[] \t\r\n") else _no_objects(label)
    if rest.strip() != b"]" * bool(listed):
        raise DataError(f"{label} is cut off, or is not valid JSON from entry {entry:,} on.")


def _objects(text: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Where the outermost objects start, and where those that are complete end."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    codes = np.frombuffer(text, np.uint8)
    marks = np.flatnonzero((codes == ord('"')) | (codes == ord("{")) | (codes == ord("}")))
    kinds = codes[marks]
    braces = np.flatnonzero(kinds != ord('"'))
    # The marks before a brace that are no braces are quotes.
    braces = braces[(braces - np.arange(len(braces))) % 2 == 0]
    opens = kinds[braces] == ord("{")
    depth = np.where(opens, 1, -1).cumsum()
    return marks[braces[opens & (depth == 1)]], marks[braces[~opens & (depth == 0)]] + 1


def _no_objects(label: str) -> DataError:
    return DataError(f'{label} must be a list of objects such as {{"user": 1, "item": 2}}.')


def _parsed(text: bytes | str, label: str, line: int | None) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        where = f"{label}, line {getattr(error, 'lineno', 1):,}" if line else label
        raise DataError(
            f"{where} is not valid JSON: {getattr(error, 'msg', error)}. "
            "Write one object on each line, or one list of objects."
        ) from error


def _object(line: bytes | str, block: Block, row: int, locate: Locator) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(entry := json.loads(line), dict):
            return entry
    _parsed(line, locate(block, row), None)
    raise DataError(f"{locate(block, row)} is not a JSON object.")


def _filled(lines: list[bytes]) -> list[bytes]:
    return [line for line in lines if line.strip()]


def _line(label: str, block: Block, row: int) -> str:
    filled = [at for at, line in enumerate(block.text.split(b"\n"), block.line) if line.strip()]
    return f"{label}, line {filled[row]:,}"


def _entry(label: str, block: Block, row: int) -> str:
    return f"{label}, entry {block.line + row:,}"


def _fault(block: Block, locate: Locator, wanted: Types, error: Exception) -> DataError:
    """An error that names the line at which Polars gave up."""
    for row, line in enumerate(_filled(block.text.split(b"\n"))):
        entry = _object(line, block, row, locate)
        for name, dtype in wanted.items():
            shape = {pl.List: list, pl.Struct: dict}.get(type(dtype), object)
            if entry.get(name) is not None and not isinstance(entry[name], shape):
                return DataError(
                    f"{locate(block, row)}: {quoted(name)} is a single value here, but nested on "
                    "other lines. Give it one shape."
                )
        try:
            json.dumps(entry, allow_nan=False)
        except ValueError:
            return DataError(f"{locate(block, row)} has NaN or infinity. Write null for no value.")
    return DataError(f"Cannot read the JSON from {locate(block, 0)}: {str(error).splitlines()[0]}")
