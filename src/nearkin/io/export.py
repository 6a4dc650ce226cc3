"""Writing tables batch by batch, as CSV, Parquet, JSON or JSON Lines."""

import gzip
import io
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from queue import SimpleQueue
from threading import Semaphore
from typing import BinaryIO, cast

import polars as pl
from polars.io.plugins import register_io_source

from nearkin.errors import SettingError, unknown
from nearkin.files import PathLike, replacing
from nearkin.forks import require_polars
from nearkin.text import printable

Batches = Iterator[pl.DataFrame]

# What a terminal obeys. A tab or a line feed inside a quoted cell is ordinary text.
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
# What a spreadsheet runs. Apostrophes before it get one more too, so that the guard can be undone.
_FORMULA = r"^'*\s*[=+\-@\uff1d\uff0b\uff0d\uff20]"
_NUMBER = r"^-([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"


def _matching(frame: pl.DataFrame, pattern: str) -> list[str]:
    """The text columns in which the pattern occurs."""
    found = frame.select(pl.col(pl.String).str.contains(pattern).any())
    return [column.name for column in found if column.item()]


def _inert(texts: pl.Series) -> pl.Series:
    """Texts that neither a spreadsheet nor a terminal will run."""
    controls = texts.str.extract_all(_CONTROL).explode().drop_nulls().unique().to_list()
    if controls:
        texts = texts.str.replace_many(controls, [printable(control) for control in controls])
    return ("'" + texts).zip_with(_is_formula(texts), texts).alias(texts.name)


def restored(texts: pl.Series) -> pl.Series:
    """Cells of CSV or TSV, without the apostrophe that keeps a spreadsheet from running them."""
    guarded = texts.str.starts_with("'")
    if not guarded.any():
        return texts
    bare = texts.str.slice(1)
    return bare.zip_with(guarded & _is_formula(bare), texts)


def _is_formula(texts: pl.Series) -> pl.Series:
    return texts.str.contains(_FORMULA) & ~texts.str.contains(_NUMBER)


def _csv(batches: Batches, file: BinaryIO, separator: str = ",") -> None:
    for at, batch in enumerate(batches):
        batch = batch.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
        risky = _matching(batch, f"{_FORMULA}|{_CONTROL}")
        batch = batch.with_columns(_inert(batch[name]) for name in risky)
        # Written by Python, whose errors tell a closed pipe from a full disk.
        text = io.BytesIO()
        batch.write_csv(text, include_header=at == 0, separator=separator)
        file.write(text.getbuffer())


def _json_lines(batch: pl.DataFrame) -> bytes:
    text = io.BytesIO()
    batch.write_ndjson(text)
    if not _matching(batch, _CONTROL):
        return text.getvalue()
    # JSON lets some controls stand raw. Escaped, they read back the same and do nothing on screen.
    return re.sub(_CONTROL, lambda raw: f"\\u{ord(raw[0]):04x}", text.getvalue().decode()).encode()


def _jsonl(batches: Batches, file: BinaryIO) -> None:
    for batch in batches:
        file.write(_json_lines(batch))


def _json(batches: Batches, file: BinaryIO) -> None:
    opened = False
    for lines in filter(None, map(_json_lines, batches)):
        file.write((b",\n" if opened else b"[") + lines[:-1].replace(b"\n", b",\n"))
        opened = True
    file.write(b"]\n" if opened else b"[]\n")


def _parquet(batches: Batches, file: BinaryIO) -> None:
    first = next(batches, pl.DataFrame())
    source = register_io_source(lambda *_: chain([first], batches), schema=first.schema)
    try:
        source.sink_parquet(file)
    except pl.exceptions.ComputeError as error:  # Which is how Polars reports a full disk.
        raise OSError(str(error)) from error


_WRITERS: dict[str, Callable[[Batches, BinaryIO], None]] = {
    "csv": _csv,
    "tsv": lambda batches, file: _csv(batches, file, "\t"),
    "parquet": _parquet,
    "jsonl": _jsonl,
    "ndjson": _jsonl,
    "json": _json,
}


def format_of(path: PathLike, default: str | None = None) -> str:
    """The format that a file's name asks for, or else the default."""
    ending = Path(Path(path).name.lower().removesuffix(".gz")).suffix[1:]
    if ending in _WRITERS:
        return ending
    if default is None:
        raise SettingError(
            f"Cannot tell which format to write from the name {path}. "
            "End it in .csv, .tsv, .parquet, .jsonl or .json."
        )
    return default


def write_stream(batches: Iterable[pl.DataFrame], file: BinaryIO, format: str) -> int:
    """Write each batch to an open file while the next is computed. Returns the number of rows."""
    if format not in _WRITERS:
        raise unknown("format", format, _WRITERS)
    require_polars("Exporting")
    waiting: SimpleQueue[pl.DataFrame | None] = SimpleQueue()
    room = Semaphore(1)
    rows, complete = 0, False

    def received() -> Batches:
        while (batch := waiting.get()) is not None:
            room.release()
            yield batch
        if not complete:  # A file that was cut short gets no ending.
            raise CancelledError

    # The batches are made on this thread, where Ctrl-C arrives and a store's connection belongs.
    with ThreadPoolExecutor(1, "nearkin-export") as pool:
        writing = pool.submit(_WRITERS[format], received(), file)
        writing.add_done_callback(lambda _: room.release())
        try:
            for batch in batches:
                room.acquire()
                if writing.done():  # It failed.
                    break
                waiting.put(batch)
                rows += len(batch)
            complete = True
        finally:
            waiting.put(None)
        writing.result()
    return rows


def export(
    table: pl.DataFrame | Iterable[pl.DataFrame], path: PathLike, format: str | None = None
) -> int:
    """Write a frame, or batches such as `model.recommend_batches()`. Returns the number of rows.

    The name gives the format: .csv, .tsv, .parquet, .jsonl or .json, and .gz after it compresses.
    Only a few batches are in memory at a time, and `path` changes only once all are written.
    Parquet and JSON keep text exactly. In CSV and TSV, text that a spreadsheet would take for a
    formula gets a leading apostrophe, which `read` takes off again, and control characters are
    spelled out.
    """
    format = format or format_of(path)
    batches = iter([table] if isinstance(table, pl.DataFrame) else table)
    first = next(batches, None)  # A refused query then touches no file.
    batches = chain([] if first is None else [first], batches)
    with replacing(path) as file:
        if Path(path).suffix.lower() != ".gz":
            return write_stream(batches, file, format)
        with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:
            return write_stream(batches, cast(BinaryIO, packed), format)
