"""The rows of an SQL query: on PostgreSQL, on SQLite, or on files that are put in SQLite."""

import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from nearkin import memory
from nearkin.data import limits
from nearkin.errors import DataError, FileError, MissingExtraError, TooLargeError
from nearkin.io import vocabulary
from nearkin.io.formats.frames import column_of
from nearkin.io.locations import is_url, matching_files
from nearkin.io.options import option
from nearkin.io.tables import Chunk, InputTable, NoRowsError, Projection, as_text, trimmed
from nearkin.io.values.numbers import spelled
from nearkin.text import without_password

MOST_ROWS = 100_000_000
_SECONDS = 600.0
_FETCHED_ROWS = 1_000  # Few, as each may be long.
_CHUNK_ROWS = 50_000
_UNCOUNTED_ROWS = 1_000_000  # Past this many, the database counts the rest before they are taken.
_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}


@dataclass
class QueryConnection:
    """An open connection."""

    label: str  # It holds no password.
    connection: Any
    errors: tuple[type[Exception], ...]
    cursor: Callable[[float], Any]  # One that only reads, and stops at a `time.monotonic()`.
    secrets: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def cause(self, error: Exception) -> str:
        text = str(error).strip().partition("\n")[0].rstrip(".")
        for secret in self.secrets:
            text = text.replace(secret, "***")
        return text


def is_database(location: str) -> bool:
    if is_url(location):
        return True
    try:
        path = Path(location).expanduser()
        if not path.is_file():  # Reading from a pipe would use it up.
            return False
        with path.open("rb") as file:
            return file.read(15) == b"SQLite format 3"
    except (OSError, ValueError, RuntimeError):
        return False


def check_scheme(url: str) -> None:
    """Refuse a URL that is neither PostgreSQL's nor SQLite's."""
    if not re.match(r"(postgres(ql)?|sqlite)(\+\w+)?://", url):
        raise FileError(
            f"Cannot read {without_password(url)}. A URL must start with postgresql:// or "
            "sqlite:///. Download any other file first, or pass its rows as a frame."
        )


@contextmanager
def connected(location: str) -> Iterator[QueryConnection]:
    """The database at a URL, or in an SQLite file."""
    if is_url(location):
        check_scheme(location)
    if is_url(location) and location.startswith("postgres"):
        database = _postgres(re.sub(r"^(\w+)\+\w+", r"\1", location))
    else:
        paths = matching_files(location)
        if not paths or not paths[0].is_file():
            raise FileError(
                f"There is no database at {without_password(location)}. Write "
                "sqlite:///relative.db or sqlite:////absolute.db."
            )
        database = _sqlite(f"{paths[0].resolve().as_uri()}?mode=ro", without_password(location))
    with closing(database.connection):
        yield database


@contextmanager
def scratch() -> Iterator[QueryConnection]:
    """An empty database, which spills to a temporary file as it grows."""
    database = _sqlite("", "the files")
    with closing(database.connection):
        yield database


def _sqlite(uri: str, label: str) -> QueryConnection:
    try:
        connection = sqlite3.connect(uri, uri=True)
    except sqlite3.Error as error:
        raise FileError(f"Cannot open {label}: {error}.") from error

    def cursor(deadline: float) -> sqlite3.Cursor:
        connection.set_authorizer(lambda action, *_: int(action not in _READING))
        connection.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.LINE_BYTES)
        return connection.cursor()

    return QueryConnection(label, connection, (sqlite3.Error, ValueError, OverflowError), cursor)


def _postgres(url: str) -> QueryConnection:
    try:
        import psycopg
    except ImportError:
        raise MissingExtraError("A query on PostgreSQL", "postgres") from None

    def cursor(deadline: float) -> Any:
        milliseconds = max(int((deadline - time.monotonic()) * 1000) + 1, 1)
        database.connection.execute(f"set statement_timeout = {milliseconds}")
        # A named cursor streams its rows, and takes nothing but one query.
        return database.connection.cursor(f"nearkin_{time.monotonic_ns()}")

    database = QueryConnection(without_password(url), None, (psycopg.Error, ValueError), cursor)
    try:
        settings: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        settings = {}
    # With a bare @ or / in it, parts of a password pass for the host, which errors then quote.
    if not settings or "@" in re.sub(r"^\w+://[^@/]*@|\?[\w%]+=.*", "", url):
        raise FileError(
            f"{database.label} is not a valid URL. In a password, write @ as %40, / as %2F and "
            "% as %25."
        )
    database.secrets = [settings["password"]] if settings.get("password") else []
    settings.setdefault("connect_timeout", 10)
    try:
        database.connection = psycopg.connect(**settings)
    except psycopg.Error as error:
        cause = database.cause(error)
    else:
        database.connection.read_only = True
        return database
    raise FileError(f"Cannot connect to {database.label}: {cause}.")


def query_table(database: QueryConnection, query: str, seconds: float | None) -> InputTable:
    """The rows of a query, which may change nothing."""
    query, label = query.strip().rstrip(";"), f"the query on {database.label}"
    seconds = seconds or _SECONDS
    deadline = time.monotonic() + seconds

    @contextmanager
    def running() -> Iterator[None]:
        try:
            yield
        except database.errors as error:
            if time.monotonic() <= deadline:
                cause = database.cause(error).replace("not authorized", "it may only select")
                raise DataError(f"Cannot run {label}: {cause}.") from None
        if time.monotonic() > deadline:
            raise TooLargeError(
                f"The query ran past the limit of {seconds:g} s. Raise {option('query_timeout')}."
            )

    def fetched() -> list[Any]:
        rows: list[Any] = []
        size = 0
        with running():
            while len(rows) < _CHUNK_ROWS and size < limits.LINE_BYTES * 8:
                if not (more := cursor.fetchmany(min(len(rows) + 1, _FETCHED_ROWS))):
                    break
                rows += more
                size += len(more) * sum(
                    len(cell) for cell in more[0] if isinstance(cell, str | bytes)
                )
        return rows

    def check_count() -> None:
        most = min(MOST_ROWS, limits.ROWS)
        with running():
            counter = database.cursor(deadline)
            counter.execute(
                f"select count(*) from (select 1 from (\n{query}\n) q limit {most + 1}) r"
            )
            (count,) = counter.fetchone()
            counter.close()
        if count > most:
            raise TooLargeError(
                f"There are more rows in {label} than the limit of {most:,}. Check its joins, or "
                "export the rows to Parquet."
            )
        table.admit(count)

    with running():
        cursor = database.cursor(deadline)
        cursor.execute(query)
    first = fetched()
    if not first:
        raise NoRowsError(f"There are no rows in {label}.")

    def cells(rows: list[Any], at: int) -> pl.Series:
        return column_of([row[at] for row in rows])

    def chunks(projection: Projection) -> Iterator[Chunk]:
        rows, done = first, 0
        while rows:

            def place(row: int, done: int = done) -> str:
                return f"Row {done + row + 1:,} of {label}"

            yield Chunk({at: cells(rows, at) for at in projection.columns}, place)
            if done < _UNCOUNTED_ROWS <= done + len(rows):
                check_count()
            done, rows = done + len(rows), fetched()

    names = [column[0] for column in cursor.description]
    table = InputTable(
        label, names, chunks, lambda at: cells(first, at), from_file=True, remarks=database.remarks
    )
    return table


def load(database: QueryConnection, name: str, table: InputTable, query: str) -> None:
    """Add the columns of a table that a query may use."""
    everything = re.search(r"(?i)(?<!\()\*|\bnatural\b", query)
    names: dict[str, int] = {}
    for at, column in enumerate(table.names):
        column = column if table.named and column else f"column_{at}"
        if everything or not at or column.lower().replace('"', '""') in query.lower():
            names[column if column.lower() not in map(str.lower, names) else f"{column}_{at}"] = at
    parts, size = [], 0.0
    for chunk in table.filled_chunks(Projection(list(names.values()))):
        parts.append(pl.DataFrame({n: _storable(chunk.columns[at]) for n, at in names.items()}))
        size += parts[-1].estimated_size()
        memory.require(size, f"A query on {table.label}", "Select fewer columns.")
    frame = pl.DataFrame(
        [_typed(cells, table) for cells in pl.concat(parts, how="vertical_relaxed")]
    )
    columns = ", ".join(
        f"{_identifier(c.name)} {'numeric' if c.dtype.is_numeric() else 'text'}" for c in frame
    )
    try:
        database.connection.execute(f"create table {_identifier(name)} ({columns})")
        marks = ", ".join("?" * frame.width)
        insert = f"insert into {_identifier(name)} values ({marks})"
        database.connection.executemany(insert, frame.iter_rows(buffer_size=_CHUNK_ROWS))
    except database.errors as error:
        raise DataError(f"Cannot query {table.label}: {database.cause(error)}.") from error
    database.remarks += table.remarks


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _storable(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Boolean or cells.dtype.is_float() or cells.dtype.is_signed_integer():
        return cells.cast(pl.Int8) if cells.dtype == pl.Boolean else cells
    return trimmed(as_text(cells))


def _typed(cells: pl.Series, table: InputTable) -> pl.Series:
    """Text as numbers, where all of it spells numbers and no id would change."""
    if cells.dtype != pl.String:
        return cells
    if cells.str.contains(r"^(0|-?[1-9][0-9]{0,17})$").all():
        return cells.cast(pl.Int64)
    is_id = vocabulary.ranks(cells.name, "pairs").keys() & {"user", "item", "basket"}
    if is_id or not cells.str.contains(r"^-?(0|[1-9][0-9]{0,11})([.,][0-9]{1,6})?$").all():
        return cells
    return spelled(cells, cells.name, lambda row: table.label, table.marks).alias(cells.name)
