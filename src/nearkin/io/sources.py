"""Opening any source as one table: files, folders, archives, queries and Python objects."""

import io
import os
import re
import zipfile
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from fnmatch import fnmatch
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, Any, NamedTuple, cast

from nearkin import progress
from nearkin.errors import FileError, QuestionError, SettingError
from nearkin.forks import require_polars
from nearkin.io import databases, locations
from nearkin.io.columns import ColumnMatcher
from nearkin.io.formats import file_table
from nearkin.io.formats.frames import object_table
from nearkin.io.formats.streams import ByteCount, InputFile
from nearkin.io.formats.workbooks import is_workbook
from nearkin.io.options import ReadOptions
from nearkin.io.parts import check_alike, concatenated, with_constants
from nearkin.io.tables import InputTable, NoRowsError, listed, no_rows
from nearkin.text import without_password

_PATH = str, os.PathLike


class _Entry(NamedTuple):
    """A file on disk or in an archive."""

    label: str
    name: PurePath  # Within its folder or archive.
    open: Callable[[], IO[bytes]]
    path: Path | None = None
    packing: float = 1


def name_of(source: Any) -> str:
    """What to call a source in a report, without its folder or any password."""
    if isinstance(source, _PATH):
        text = os.fsdecode(source)
        return without_password(text) if locations.is_url(text) else Path(text).name
    return (
        ", ".join(map(name_of, source[:3])) + "..." * (len(source) > 3)
        if _are_paths(source)
        else ""
    )


def _are_paths(source: Any) -> bool:
    return (
        isinstance(source, list | tuple)
        and bool(source)
        and all(isinstance(s, _PATH) for s in source)
    )


@contextmanager
def opened(source: Any, matcher: ColumnMatcher) -> Iterator[InputTable]:
    """The source as a table, which can be read within the block."""
    require_polars("Reading data")
    with _opened(source, matcher) as table:
        try:
            yield table
        except QuestionError as error:
            error.columns = error.columns or table.header[:1000]
            raise


def _opened(source: Any, matcher: ColumnMatcher) -> AbstractContextManager[InputTable]:
    if (query := matcher.setting("query")) is not None:
        return _queried(source, str(query), matcher)
    if (
        isinstance(source, Mapping)
        and matcher.purpose != "catalog"
        and _are_paths([*source.values()])
    ):
        raise matcher.ask("Named files are for a query. What should it select?", query=[])
    if isinstance(source, _PATH) or _are_paths(source):
        return _files([source] if isinstance(source, _PATH) else source, matcher)
    return _in_memory(source, matcher)


@contextmanager
def _queried(source: Any, query: str, matcher: ColumnMatcher) -> Iterator[InputTable]:
    with ExitStack() as stack:
        if isinstance(source, _PATH) and databases.is_database(os.fsdecode(source)):
            database = stack.enter_context(databases.connected(os.fsdecode(source)))
        else:
            database = stack.enter_context(databases.scratch())
            spelling = "encoding", "separator", "decimal", "header", "sheet", "member"
            options = ReadOptions(**{name: getattr(matcher.options, name) for name in spelling})
            for name, each in _tables_of(source).items():
                with opened(each, ColumnMatcher("pairs", options)) as table:
                    databases.load(database, name, table, query)
        yield databases.query_table(database, query, matcher.options.query_timeout)


def _tables_of(source: Any) -> Mapping[str, Any]:
    """A query's tables by name. A file that is given none is named by its own."""
    if isinstance(source, Mapping):
        return {str(name): each for name, each in source.items()}
    paths = [source] if isinstance(source, _PATH) else source
    tables = {Path(p).name.partition(".")[0]: p for p in paths} if _are_paths(paths) else {}
    if not tables or len(tables) < len(paths):
        raise SettingError(
            'A query needs a database\'s URL, or tables by name, such as {"o": "orders.csv"}.'
        )
    return tables


@contextmanager
def _in_memory(source: Any, matcher: ColumnMatcher) -> Iterator[InputTable]:
    if not isinstance(source, io.IOBase):
        yield object_table(source, matcher)
        return
    label, content = str(getattr(source, "name", "the file")), cast(Any, source).read()
    content = content.encode() if isinstance(content, str) else content
    entry = _Entry(label, PurePath(), lambda: io.BufferedReader(cast(Any, io.BytesIO(content))))
    with _table([entry], label, len(content), matcher) as table:
        yield table


def _files(sources: Any, matcher: ColumnMatcher) -> AbstractContextManager[InputTable]:
    entries: dict[Path, _Entry] = {}
    size = 0
    for source in sources:
        text = os.fsdecode(source)
        if locations.is_url(text):
            databases.check_scheme(text)
            raise matcher.ask(f"{without_password(text)} is a database. Which rows?", query=[])
        if not (paths := locations.matching_files(text)):
            raise FileError(f"There are no data files in {text}.")
        for path in paths:
            label = text if paths == [Path(text)] else str(path)
            try:
                status, real = path.stat(), path.resolve()
            except (OSError, ValueError) as error:
                raise _unreadable(label, error) from error
            seekable = path.absolute() if status.st_size else None
            entries.setdefault(real, _Entry(label, path, partial(_binary, path), seekable))
            size += status.st_size
    if len(entries) > locations.MOST_FILES:
        raise locations.too_many_files("the list")
    label = os.fsdecode(sources[0]) if len(sources) == 1 else name_of(sources)
    return _table(list(entries.values()), label, size, matcher)


def _binary(path: Path) -> IO[bytes]:
    return path.open("rb")


def _unreadable(label: str, error: Exception) -> FileError:
    cause = getattr(error, "strerror", None) or error
    return FileError(f"Cannot read {without_password(label)[:500] or 'an empty path'}: {cause}.")


@contextmanager
def _table(
    entries: list[_Entry], label: str, size: int, matcher: ColumnMatcher
) -> Iterator[InputTable]:
    with ExitStack() as stack:
        count = ByteCount(label, stack.enter_context(progress.task(f"Reading {label}", size)))
        if len(entries) == 1:
            entries = _members(entries[0], stack) or entries
        if (pattern := matcher.setting("member")) is not None:
            entries = _chosen(entries, str(pattern), label, matcher)
        if len(entries) == 1 and entries[0].label == label:
            yield _entry_table(entries[0], count, matcher, stack)
            return
        files = [str(entry.name) for entry in entries]
        # Files whose names differ in more than numbers may well be different tables.
        unlike = {re.sub(r"[\da-f-]*\d[\da-f-]*", "", e.name.name): e for e in reversed(entries)}
        if len(unlike) > 1:
            some = _parts([*unlike.values()][:-20:-1], ByteCount(label, lambda _: None), matcher)
            check_alike(stack.enter_context(closing(some)), files, matcher)
        parts = stack.enter_context(closing(_parts(entries, count, matcher)))
        yield concatenated(parts, label, files, matcher)


def _entry_table(
    entry: _Entry, count: ByteCount, matcher: ColumnMatcher, stack: ExitStack
) -> InputTable:
    try:
        stream = stack.enter_context(entry.open())
    except (OSError, ValueError, RuntimeError, zipfile.BadZipFile) as error:
        raise _unreadable(entry.label, error) from error
    encoding = matcher.options.encoding
    file = InputFile(entry.label, stream, count, encoding, [], entry.path, entry.packing)
    return file_table(file, matcher)


def _parts(
    entries: list[_Entry], count: ByteCount, matcher: ColumnMatcher
) -> Generator[InputTable]:
    """Each file's table, which stays open until the next is taken. Empty files are passed over."""
    for entry in entries:
        with ExitStack() as archive:
            for member in _members(entry, archive) or [entry]:
                with ExitStack() as stack:
                    try:
                        table = _entry_table(member, count, matcher, stack)
                    except NoRowsError:
                        continue
                    yield with_constants(table, locations.partitions(member.name.parts[:-1]))


def _members(entry: _Entry, stack: ExitStack) -> list[_Entry]:
    """The data files in a zip archive. Any other file has none."""
    if entry.path is None and entry.name.name:  # A pipe, or a file that is in an archive itself.
        return []
    archive = None
    with suppress(OSError, ValueError, zipfile.BadZipFile, NotImplementedError):
        stream = stack.enter_context(entry.open())
        archive = zipfile.ZipFile(stream) if stream.read(2) == b"PK" else None
    if archive is None or is_workbook(archive):
        return []
    if len(archive.infolist()) > locations.MOST_FILES:
        raise locations.too_many_files(entry.label)
    members = [
        _Entry(
            f"{entry.label}/{member.filename}",
            PurePosixPath(member.filename),
            partial(archive.open, member),
            packing=min(member.compress_size / max(member.file_size, 1), 1),
        )
        for member in archive.infolist()
        if not member.is_dir() and locations.is_data(PurePosixPath(member.filename))
    ]
    if not members:
        raise no_rows(entry.label)
    return sorted(members, key=lambda member: locations.natural_order(member.name))


def _chosen(
    entries: list[_Entry], pattern: str, label: str, matcher: ColumnMatcher
) -> list[_Entry]:
    names = [str(entry.name) for entry in entries]
    kept = [
        entry
        for entry, name in zip(entries, names, strict=True)
        if name == pattern or fnmatch(f"/{name}", f"*/{pattern}")
    ]
    if not kept:
        question = f"No file of {label} is named {pattern!r}. It has {listed(names)}."
        raise matcher.ask(question, member=names[:100])
    return kept
