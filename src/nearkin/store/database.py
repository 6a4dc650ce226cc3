"""A store's SQLite file: its schema, its connections and its lock."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nearkin.files import PathLike, drafting
from nearkin.store.errors import DiskFullError, StoreError

APPLICATION_ID = int.from_bytes(b"NKIN", "big")
SCHEMA_VERSION = 1
_PATIENCE_SECONDS = 2.0

# Ids are kept once, apart from the rows, so that erasing one means rewriting only a small table.
NAME_TABLES = {"user": "users", "item": "items", "basket": "baskets"}
_SCHEMA = [
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
    "CREATE TABLE profile (json TEXT NOT NULL, writes INTEGER NOT NULL)",
    *(
        f"CREATE TABLE {table} (code INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)"
        for table in NAME_TABLES.values()
    ),
    """CREATE TABLE interactions (
        seq INTEGER PRIMARY KEY,
        user INTEGER,  -- NULL for an order line with no customer
        item INTEGER NOT NULL,
        value REAL,  -- a rating or a quantity
        time REAL,  -- Unix seconds
        basket INTEGER,
        stamped INTEGER NOT NULL,  -- 1 if the store supplied the time
        imported INTEGER NOT NULL,
        receipt BLOB,  -- a hash of the writer's id for this row
        current INTEGER NOT NULL  -- 0 if replaced or removed, and kept only to recognize a repeat
    )""",
    "CREATE INDEX by_pair ON interactions (user, item)",
    "CREATE INDEX by_basket ON interactions (basket) WHERE basket IS NOT NULL",
    "CREATE UNIQUE INDEX by_receipt ON interactions (receipt) WHERE receipt IS NOT NULL",
    """CREATE TABLE catalog (
        item TEXT PRIMARY KEY,
        title TEXT,
        categories TEXT NOT NULL,  -- a JSON list
        available INTEGER NOT NULL
    )""",
]


def is_store(path: PathLike) -> bool:
    """Whether `path` is an SQLite file. Opening it tells whether Nearkin made it."""
    file = Path(path).expanduser()
    if not file.is_file():
        return False
    # Asking SQLite, since closing a plain file object would drop this process's locks on the file.
    address = f"{file.resolve().as_uri()}?mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            return bool(connection.execute("PRAGMA page_count").fetchone()[0])
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into ones that name the store and the cause."""
    try:
        yield
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0)
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE):
            raise DiskFullError(
                f"Cannot write {path.name}: the disk is full or refuses writes. "
                "This write was not stored, and earlier ones are safe."
            ) from error
        if code == sqlite3.SQLITE_NOTADB:
            raise _foreign(path) from error
        if code & 0xFF == sqlite3.SQLITE_CORRUPT:
            raise StoreError(f"{path.name} is damaged. Restore it from a backup.") from error
        raise StoreError(f"Cannot use the store {path.name}: {error}.") from error


def _foreign(path: Path) -> StoreError:
    return StoreError(
        f"{path.name} is not a Nearkin store. To make a store from a data file, run: "
        "nearkin import DATA --store shop.db"
    )


def connect(path: Path, *, writing: bool) -> sqlite3.Connection:
    """A connection whose transactions are explicit. The caller keeps its threads apart."""
    connection = sqlite3.connect(
        f"{path.as_uri()}?mode={'rwc' if writing else 'rw'}",
        _PATIENCE_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        uri=True,
    )
    pragmas = (
        "synchronous = FULL",
        "fullfsync = ON",
        "secure_delete = ON",
        "temp_store = MEMORY",
        f"journal_size_limit = {16 << 20}",
        "cache_size = -32000",
    )
    try:
        for pragma in pragmas if writing else ("query_only = ON",):
            connection.execute(f"PRAGMA {pragma}")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


@contextmanager
def transaction(connection: sqlite3.Connection, mode: str = "IMMEDIATE") -> Iterator[None]:
    """Commit if the block ends without error, else roll back."""
    connection.execute(f"BEGIN {mode}")
    try:
        yield
        connection.execute("COMMIT")
    finally:
        connection.rollback()


def exists(path: Path) -> bool:
    """Whether there is a store at `path`, or room for one. Anything else is an error."""
    if not path.exists():
        return False
    with closing(connect(path, writing=False)) as connection:
        application, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
    if not application and not tables and path.stat().st_size != 1:  # SQLite calls one byte empty.
        return False
    if application != APPLICATION_ID:
        raise _foreign(path)
    if version > SCHEMA_VERSION:
        raise StoreError(
            f"{path.name} has schema {version}, from a newer release of Nearkin; "
            f"this one reads up to schema {SCHEMA_VERSION}. Upgrade Nearkin."
        )
    return True


def create(connection: sqlite3.Connection, profile: str) -> None:
    """Lay out an empty store."""
    connection.execute("PRAGMA journal_mode = WAL")
    with transaction(connection):
        for statement in _SCHEMA:
            connection.execute(statement)
        connection.execute("INSERT INTO profile VALUES (?, 0)", (profile,))


def lock(path: Path) -> sqlite3.Connection:
    """Become the store's only writer, until the result is closed or the process dies."""
    # An open transaction on an empty database is a lock that works on every system.
    holder = sqlite3.connect(f"{path}-lock", 0, isolation_level=None, check_same_thread=False)
    try:
        holder.execute("PRAGMA journal_mode = OFF")
        holder.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        holder.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise StoreError(
            f"{path.name} is already open for writing, by a server or another nk.open. "
            "Send the writes through that one (POST /v1/interactions), or close it first. "
            "To only ask questions, open it with read_only=True."
        ) from None
    return holder


def scrub(connection: sqlite3.Connection, path: Path) -> None:
    """Leave no copy of a deleted id in the file or its write-ahead log."""
    # `secure_delete` zeroes a deleted row, but not copies that earlier page splits left behind.
    with transaction(connection):
        for table in ("users", "baskets"):
            connection.execute(f"CREATE TEMP TABLE kept AS SELECT * FROM {table}")
            connection.execute(f"DELETE FROM {table}")
            connection.execute(f"INSERT INTO {table} SELECT * FROM kept")
            connection.execute("DROP TABLE kept")
    if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise StoreError(
            f"A forgotten id is still in {path.name}-wal, because another program is reading "
            "the store. The next refresh tries again."
        )


def back_up(connection: sqlite3.Connection, output: PathLike) -> None:
    """Copy the store as of one moment into one file."""
    target = Path(output).expanduser().resolve()
    if Path(f"{target}-wal").exists() or target.name.endswith(("-wal", "-shm", "-lock")):
        raise StoreError(f"{output} belongs to a store that is in use. Choose another name.")
    with explaining(target), drafting(target) as draft, closing(sqlite3.connect(draft)) as to:
        to.execute("PRAGMA journal_mode = OFF")
        connection.backup(to)
