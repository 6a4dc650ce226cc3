"""A store in one SQLite file."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from nearkin.files import PathLike
from nearkin.store.database import SCHEMA_VERSION, Head, Page, Tables, check_schema
from nearkin.store.errors import DamagedError, DiskFullError, StoreError, UnavailableError

APPLICATION_ID = int.from_bytes(b"NKIN", "big")

_PATIENCE_MS = 60_000  # For another process's import or migration.
_FOR_WRITING = (
    "synchronous = FULL",
    "fullfsync = ON",
    "secure_delete = ON",
    f"journal_size_limit = {16 << 20}",
)
_FULL = sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE
_DAMAGE = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_OK


class Sqlite:
    def __init__(self, path: PathLike) -> None:
        if sqlite3.sqlite_version_info < (3, 35):
            raise StoreError(
                f"A store needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}."
            )
        self.path = Path(path).expanduser().resolve()
        self.name = self.path.name
        self._reader: sqlite3.Connection | None = None
        self._writer: sqlite3.Connection | None = None
        self._holder: sqlite3.Connection | None = None
        self._reading, self._writing = threading.Lock(), threading.RLock()
        self._file: os.stat_result | None = None

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Turn SQLite's errors into ones that name the store and the cause."""
        try:
            yield
        except UnicodeDecodeError as error:  # From a damaged schema, quoted in SQLite's message.
            raise DamagedError(self.name) from error
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_OK)
            if code in _FULL:
                raise DiskFullError(
                    f"Cannot write {self.name}: the disk is full or refuses writes. "
                    "This write was not stored, and earlier ones are safe."
                ) from error
            if code == sqlite3.SQLITE_NOTADB:
                raise self._foreign() from error
            if code & 0xFF == sqlite3.SQLITE_BUSY:
                raise UnavailableError(f"Another program keeps {self.name} locked.") from error
            if code & 0xFF in _DAMAGE:  # The statements are fixed, so a missing column is damage.
                raise DamagedError(self.name) from error
            raise StoreError(f"Cannot use the store {self.name}: {error}.") from error

    def _foreign(self) -> StoreError:
        return StoreError(
            f"{self.name} is not a Nearkin store, or is damaged. To make a store from a data "
            "file, run: nearkin import DATA --store shop.db"
        )

    def _connect(self, options: str, pragmas: Sequence[str] = ()) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?{options}",
            _PATIENCE_MS / 1000,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        try:
            for pragma in pragmas:
                connection.execute(f"PRAGMA {pragma}")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    @contextmanager
    def _snapshot(self) -> Iterator[sqlite3.Connection]:
        with self._reading, self._explaining():
            if not self._reader and not self._may_share():
                with closing(self._connect("mode=ro&immutable=1")) as connection:
                    yield connection
                return
            self._reader = self._reader or self._connect("mode=rw", ["query_only = ON"])
            with _transaction(self._reader, "DEFERRED"):
                yield self._reader

    def _may_share(self) -> bool:
        """Whether the side files are there or can be made. If not, the file alone is the store."""
        return self._is_writable() or Path(f"{self.path}-wal").exists()

    def _is_writable(self) -> bool:
        paths = self.path, self.path.parent
        return all(os.access(path, os.W_OK) for path in paths if path.exists())

    def _schema(self, connection: sqlite3.Connection) -> int:
        """The schema's version, or 0 for an empty database."""
        application, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        # SQLite calls a file of one byte empty.
        if not application and not tables and self.path.stat().st_size != 1:
            return 0
        if application != APPLICATION_ID or version < 1:
            raise self._foreign()
        check_schema(self.name, version)
        return int(version)

    def exists(self) -> bool:
        if not self.path.parent.is_dir():
            raise StoreError(f"There is no folder {self.path.parent} for the store {self.name}.")
        if not self.path.exists():
            return False
        with self._snapshot() as connection:
            return self._schema(connection) > 0

    def create(self, head: Head, pages: Sequence[Page]) -> bool:
        with self._locked() as connection:
            if self._schema(connection):
                return False
            self._lay_out(connection).put(head, pages)
            return True

    def _lay_out(self, connection: sqlite3.Connection) -> Tables:
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
        tables = Tables(connection.cursor(), self.name)
        tables.create("BLOB")
        return tables

    def write_copy(self, head: Head, pages: Sequence[Page]) -> None:
        """Fill an empty file that nothing else uses, with no side files."""
        pragmas = "journal_mode = OFF", "fullfsync = ON"
        with (
            self._explaining(),
            closing(self._connect("mode=rw", pragmas)) as connection,
            _transaction(connection, "IMMEDIATE"),
        ):
            self._lay_out(connection).put(head, pages)

    def prepare(self) -> None:
        with self._locked() as connection:
            if self._schema(connection) == 1:
                old = self._tables(connection)
                whole = old.whole()
                old.clear()
                self._lay_out(connection).put(*whole)

    def _tables(self, connection: sqlite3.Connection) -> Tables:
        if self._schema(connection) == SCHEMA_VERSION:
            return Tables(connection.cursor(), self.name)
        from nearkin.store.schema1 import OldTables

        return OldTables(connection.cursor(), self.path)

    @contextmanager
    def reading(self) -> Iterator[Tables]:
        with self._snapshot() as connection:
            yield self._tables(connection)

    @contextmanager
    def writing(self) -> Iterator[Tables]:
        with self._locked() as connection:
            yield Tables(connection.cursor(), self.name)

    @contextmanager
    def _locked(self) -> Iterator[sqlite3.Connection]:
        with self._writing, self._explaining():
            if self._writer is None:
                if not self._is_writable():
                    raise StoreError(
                        f"{self.name} or its folder is read-only. To only ask questions, open it "
                        "with read_only=True."
                    )
                self.hold(alone=False)
                self._writer = self._connect("mode=rwc", _FOR_WRITING)
                self._file = self.path.stat()
                _use_log(self._writer)
            assert self._file
            if not self.path.exists() or not os.path.samestat(self.path.stat(), self._file):
                raise StoreError(f"{self.name} was moved, deleted or replaced while it was open.")
            with _transaction(self._writer, "IMMEDIATE"):
                yield self._writer

    def hold(self, *, alone: bool) -> None:
        """Be one of the store's writers, or keep them all out, until closed or dead."""
        # An open transaction on an empty database is a lock that works on every system.
        with self._explaining():
            path = f"{self.path}-lock"
            self._holder = sqlite3.connect(path, 0.5, isolation_level=None, check_same_thread=False)
            try:
                self._holder.execute("PRAGMA journal_mode = OFF")
                self._holder.execute("BEGIN EXCLUSIVE" if alone else "BEGIN")
                self._holder.execute("SELECT 1 FROM sqlite_master")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                user = "a server or another program" if alone else "Nearkin 0.1 or by a restore"
                raise StoreError(f"{self.name} is in use by {user}. Stop that first.") from None

    def scrub(self) -> bool:
        with self._writing, self._explaining():
            assert self._writer
            self._writer.execute("PRAGMA busy_timeout = 20")  # Writes wait while this does.
            try:
                return not self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            finally:
                self._writer.execute(f"PRAGMA busy_timeout = {_PATIENCE_MS}")

    def close(self) -> None:
        with self._reading, self._writing:
            for connection in filter(None, (self._reader, self._writer, self._holder)):
                connection.close()
            self._reader = self._writer = self._holder = None


@contextmanager
def _transaction(connection: sqlite3.Connection, mode: str) -> Iterator[None]:
    """Commit if the block ends without error, else roll back."""
    connection.execute(f"BEGIN {mode}")
    try:
        yield
        connection.execute("COMMIT")
    finally:
        connection.rollback()


def _use_log(connection: sqlite3.Connection) -> None:
    """Turn on the write-ahead log. Of two processes that do so at once, SQLite refuses one."""
    for tries_left in reversed(range(100)):
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not tries_left:
                raise
            time.sleep(0.02)
