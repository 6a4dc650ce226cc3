"""A store in a PostgreSQL database."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from nearkin.errors import MissingExtraError
from nearkin.store.database import Head, Page, Tables
from nearkin.store.errors import DiskFullError, StoreError, UnavailableError
from nearkin.text import without_password

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
except ImportError as error:
    raise MissingExtraError("A PostgreSQL store", "postgres") from error

# So that a server which has gone silent is noticed within seconds. The URL may override these.
_CONNECTION = {
    "application_name": "nearkin",
    "connect_timeout": 3,
    "keepalives_idle": 2,
    "keepalives_interval": 1,
    "keepalives_count": 3,
    "tcp_user_timeout": 5000,
}
# A replica that is cut off or hangs loses the lock, and an acknowledged write is on disk.
_SESSION = """SET lock_timeout = '60s'; SET idle_in_transaction_session_timeout = '120s';
    SET tcp_keepalives_idle = 4; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'"""
_BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"
_BEGIN_WRITING = f"{_BEGIN}; SELECT FROM nearkin_head FOR UPDATE"
_BEGIN_CREATING = f"{_BEGIN}; SELECT pg_advisory_xact_lock(hashtext('nearkin'))"
_EXISTS = "SELECT FROM pg_tables WHERE tablename = 'nearkin_head' AND schemaname = current_schema"


class _Session:
    """One connection, which is made anew when it has been lost."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._connection: psycopg.Connection[Any] | None = None

    @contextmanager
    def transaction(self, begin: str) -> Iterator[psycopg.Cursor[Any]]:
        with self._lock:
            try:
                connection = self._begun(begin)
                with connection.cursor(binary=True) as cursor:
                    yield cursor
                connection.execute("COMMIT")
            except BaseException:
                self._drop()  # Which rolls back, in whatever state it is.
                raise

    def _begun(self, begin: str) -> psycopg.Connection[Any]:
        if self._connection:
            try:
                self._connection.execute(begin, prepare=False)
                return self._connection
            except psycopg.OperationalError:
                if not self._connection.broken:
                    raise
        self._connection = psycopg.connect(**self._settings, autocommit=True)
        self._connection.execute(_SESSION)
        self._connection.execute(begin, prepare=False)
        return self._connection

    def _drop(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def close(self) -> None:
        with self._lock:
            self._drop()


class Postgres:
    def __init__(self, url: str) -> None:
        self.name = without_password(url)
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:  # Its message may quote the password.
            given = None
        # An @ that is left over shows that a part of the password was taken for something else.
        if given is None or any("@" in str(given.get(key)) for key in ("host", "port", "dbname")):
            raise StoreError(
                f"Cannot read the URL {self.name}. Write postgresql://USER:PASSWORD@HOST/DATABASE, "
                "with any of @ / ? % in the password percent-encoded."
            )
        self._reader, self._writer = (_Session(_CONNECTION | given) for _ in range(2))

    @contextmanager
    def _explained(self, session: _Session, begin: str) -> Iterator[psycopg.Cursor[Any]]:
        try:
            with session.transaction(begin) as cursor:
                yield cursor
        except psycopg.errors.DiskFull:
            raise DiskFullError(
                "The database's disk is full. This write was not stored, and earlier ones are safe."
            ) from None
        except psycopg.Error as error:
            cause = str(error).partition("\n")[0]
            away = psycopg.OperationalError, psycopg.errors.IdleInTransactionSessionTimeout
            kind = UnavailableError if isinstance(error, away) else StoreError
            raise kind(f"Cannot use the store {self.name}: {cause}") from None

    def exists(self) -> bool:
        with self._explained(self._reader, _BEGIN_READING) as cursor:
            return cursor.execute(_EXISTS).fetchone() is not None

    def create(self, head: Head, pages: Sequence[Page]) -> bool:
        with self._explained(self._writer, _BEGIN_CREATING) as cursor:
            if cursor.execute(_EXISTS).fetchone() is not None:
                return False
            tables = Tables(cursor, self.name, "%s")
            tables.create("BYTEA")
            for table in ("nearkin_pages", "nearkin_learned"):  # Compressing would slow each write.
                cursor.execute(f"ALTER TABLE {table} ALTER data SET STORAGE EXTERNAL")
            tables.put(head, pages)
            return True

    def prepare(self) -> None:
        """There is no older schema for PostgreSQL."""

    @contextmanager
    def reading(self) -> Iterator[Tables]:
        with self._explained(self._reader, _BEGIN_READING) as cursor:
            yield Tables(cursor, self.name, "%s")

    @contextmanager
    def writing(self) -> Iterator[Tables]:
        with self._explained(self._writer, _BEGIN_WRITING) as cursor:
            yield Tables(cursor, self.name, "%s")

    def scrub(self) -> bool:
        """No query can reach a replaced page. The server's own vacuum frees its space."""
        return True

    def close(self) -> None:
        self._reader.close()
        self._writer.close()
