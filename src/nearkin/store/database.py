"""What a store asks of a database: numbered pages of bytes, changed under one lock.

Every commit takes the next revision while it holds that lock, and marks its pages with it. So a
process that asks for the pages after the last revision it has can miss none.
"""

import zlib
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from nearkin.store.errors import DamagedError, StoreError

SCHEMA_VERSION = 2
NO_CHECKSUM = -1  # In the head of an older schema.

_PART_BYTES = 16 << 20
_TABLES = [
    """CREATE TABLE nearkin_head (
        identity TEXT NOT NULL, revision BIGINT NOT NULL, version BIGINT NOT NULL,
        checksum BIGINT NOT NULL, backup INTEGER NOT NULL, schema_version INTEGER NOT NULL
    )""",
    """CREATE TABLE nearkin_pages (
        series TEXT NOT NULL, number INTEGER NOT NULL, revision BIGINT NOT NULL,
        data {bytes} NOT NULL, PRIMARY KEY (series, number)
    )""",
    "CREATE INDEX nearkin_pages_by_revision ON nearkin_pages (revision)",
    "CREATE TABLE nearkin_learned (part INTEGER PRIMARY KEY, data {bytes} NOT NULL)",
]


class Page(NamedTuple):
    series: str
    number: int
    data: bytes

    @property
    def checksum(self) -> int:
        return zlib.crc32(self.data, zlib.crc32(f"{self.series} {self.number}".encode()))


class Head(NamedTuple):
    """Where a store stands."""

    identity: str  # The same in its copies and backups.
    revision: int  # The commits so far.
    version: int  # The writes so far that changed rows, items or settings.
    checksum: int  # Of the fields above and of every page.
    backup: bool = False  # Until the first write after `back_up` made it.

    @classmethod
    def over(cls, pages_checksum: int, identity: str, revision: int, version: int) -> "Head":
        """The head of pages whose checksums have this sum."""
        own = zlib.crc32(f"{identity} {revision} {version}".encode())
        return cls(identity, revision, version, pages_checksum + own)

    def covers(self, pages_checksum: int) -> bool:
        return self.checksum == Head.over(pages_checksum, *self[:3]).checksum


def checksum(pages: Iterable[Page]) -> int:
    return sum(page.checksum for page in pages)


def check_schema(name: str, version: int) -> None:
    if version > SCHEMA_VERSION:
        raise StoreError(
            f"{name} has schema {version}, from a newer release of Nearkin; "
            f"this one reads up to schema {SCHEMA_VERSION}. Upgrade Nearkin."
        )


class Tables:
    """A store's tables during one transaction. This SQL is the same for every database."""

    def __init__(self, cursor: Any, name: str, placeholder: str = "?") -> None:
        self._cursor, self._name, self._placeholder = cursor, name, placeholder

    def _run(self, statement: str, *parameters: Any) -> Any:
        return self._cursor.execute(statement.replace("?", self._placeholder), parameters)

    def create(self, bytes_type: str) -> None:
        for statement in _TABLES:
            self._run(statement.format(bytes=bytes_type))
        self._run("INSERT INTO nearkin_head VALUES ('', 0, 0, 0, 0, ?)", SCHEMA_VERSION)

    def head(self) -> Head:
        rows = self._run("SELECT * FROM nearkin_head").fetchall()
        if [tuple(map(type, row)) for row in rows] != [(str, *[int] * 5)]:
            raise DamagedError(self._name)
        identity, revision, version, total, backup, schema = rows[0]
        check_schema(self._name, schema)
        return Head(identity, revision, version, total, bool(backup))

    def pages(self, after: int = 0) -> list[Page]:
        """The pages that were written after a revision, in order."""
        query = "SELECT series, number, data FROM nearkin_pages"
        found = self._run(f"{query} WHERE revision > ?", after) if after else self._run(query)
        rows = found.fetchall()
        if any(tuple(map(type, row)) != (str, int, bytes) for row in rows):
            raise DamagedError(self._name)
        return sorted(map(Page._make, rows))

    def first_page(self, series: str) -> Any:
        """Its bytes, unchecked."""
        query = "SELECT data FROM nearkin_pages WHERE series = ? AND number = 0"
        return (self._run(query, series).fetchone() or [None])[0]

    def whole(self) -> tuple[Head, list[Page]]:
        """The head and all pages, checked against each other."""
        head, pages = self.head(), self.pages()
        if not head.covers(checksum(pages)):
            raise DamagedError(self._name)
        return head, pages

    def put(self, head: Head, pages: Iterable[Page]) -> None:
        upsert = """INSERT INTO nearkin_pages VALUES (?, ?, ?, ?) ON CONFLICT (series, number)
            DO UPDATE SET revision = excluded.revision, data = excluded.data"""
        self._cursor.executemany(
            upsert.replace("?", self._placeholder),
            ((series, number, head.revision, data) for series, number, data in pages),
        )
        self._run(
            """UPDATE nearkin_head
            SET identity = ?, revision = ?, version = ?, checksum = ?, backup = ?""",
            *head[:4],
            int(head.backup),
        )

    def clear(self) -> None:
        self._run("DELETE FROM nearkin_pages")
        self.put_learned(b"")

    def learned(self) -> bytes:
        """The model's learned state. It is no part of the checksum, since it can be made again."""
        parts = self._run("SELECT data FROM nearkin_learned WHERE part >= 0 ORDER BY part")
        return b"".join(part for (part,) in parts.fetchall() if isinstance(part, bytes))

    def put_learned(self, state: bytes) -> None:
        self._run("DELETE FROM nearkin_learned")
        for part, start in enumerate(range(0, len(state), _PART_BYTES)):
            data = state[start : start + _PART_BYTES]
            self._run("INSERT INTO nearkin_learned VALUES (?, ?)", part, data)

    def put_scratch(self, data: bytes) -> None:
        """Write bytes that nothing reads, to learn whether the disk takes any."""
        self._run("DELETE FROM nearkin_learned WHERE part < 0")
        self._run("INSERT INTO nearkin_learned VALUES (-1, ?)", data)


class Database(Protocol):
    """Any thread may use it. Its errors are `StoreError`s that hold no password."""

    name: str

    def exists(self) -> bool:
        """Whether there is a store, or room for one. Anything else is an error."""

    def create(self, head: Head, pages: Sequence[Page]) -> bool:
        """Make the store, all or nothing. False if there is one already."""

    def prepare(self) -> None:
        """Get ready to write, which brings an older schema up to date."""

    def reading(self) -> AbstractContextManager[Tables]:
        """The store as of one moment. Writers do not wait for it."""

    def writing(self) -> AbstractContextManager[Tables]:
        """Hold the store's one lock, and commit durably if the block ends without error."""

    def scrub(self) -> bool:
        """Try to leave no earlier version of a page in the files. It waits for nobody."""

    def close(self) -> None: ...
