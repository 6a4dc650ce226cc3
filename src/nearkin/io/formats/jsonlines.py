"""JSON Lines, and a JSON list of objects."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

import polars as pl

from nearkin.errors import DataError
from nearkin.io.formats.streams import Block
from nearkin.io.tables import Chunk, InputTable, Place, Projection, listed, no_rows


def json_table(first: Block, rest: Iterator[Block], label: str) -> InputTable:
    """The table whose columns are the keys that the first block's objects have."""
    place = _line
    if first.text.lstrip().startswith(b"["):
        first, place = _as_lines(b"".join(b.text for b in chain([first], rest)), label), _entry
    schema = _schema(first, label)
    names = schema.names()

    def batches(request: Projection) -> Iterator[Chunk]:
        types = {
            name: pl.List(pl.String) if schema[name] == pl.List else pl.String()
            for name in (names[at] for at in request.columns)
        }
        seen = set(names)
        for block in chain([first], rest):
            if block.text.strip():
                if block is not first and (late := _schema(block, label).keys() - seen):
                    seen |= late
                    table.remarks.append(
                        f"Only the first lines of {label} give its columns, so "
                        f"{listed(sorted(late))}, seen after line {block.line:,}, went unread."
                    )
                try:
                    frame = pl.read_ndjson(block.text, schema=types)
                except pl.exceptions.PolarsError as error:
                    raise _fault(block, label, error) from error
                where: Place = partial(place, label, block)
                yield Chunk({at: frame[names[at]] for at in request.columns}, where)

    table = InputTable(label, names, batches, from_file=True)
    return table


def _schema(block: Block, label: str) -> pl.Schema:
    try:
        return pl.scan_ndjson(block.text, infer_schema_length=None).collect_schema()
    except pl.exceptions.PolarsError as error:
        raise _fault(block, label, error) from error


def _as_lines(text: bytes, label: str) -> Block:
    entries = _parsed(text, label, 1)
    if not entries:
        raise no_rows(label)
    if not all(isinstance(entry, dict) for entry in entries):
        raise DataError(f'{label} must be a list of objects such as {{"user": 1, "item": 2}}.')
    return Block("\n".join(map(json.dumps, entries)).encode(), 1, True)


def _parsed(text: bytes, label: str, line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        raise DataError(
            f"{label}, line {line:,} is not valid JSON: {getattr(error, 'msg', error)}. "
            "Write one object on each line, or one list of objects."
        ) from error


def _filled_lines(block: Block) -> list[tuple[int, bytes]]:
    return [
        (at, line) for at, line in enumerate(block.text.split(b"\n"), block.line) if line.strip()
    ]


def _line(label: str, block: Block, row: int) -> str:
    return f"{label}, line {_filled_lines(block)[row][0]:,}"


def _entry(label: str, block: Block, row: int) -> str:
    return f"{label}, entry {row + 1:,}"


def _fault(block: Block, label: str, error: Exception) -> DataError:
    """An error that names the line at which Polars gave up."""
    for at, line in _filled_lines(block):
        if not isinstance(entry := _parsed(line, label, at), dict):
            return DataError(f"{label}, line {at:,} is not a JSON object.")
        try:
            json.dumps(entry, allow_nan=False)
        except ValueError:
            return DataError(f"{label}, line {at:,} has NaN or infinity. Write null for no value.")
    return DataError(f"Cannot read {label} as JSON Lines: {str(error).splitlines()[0]}")
