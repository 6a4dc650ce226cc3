"""A store's durable side: its rows, catalog and settings, with no model."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Self

from nearkin import progress
from nearkin.errors import NearkinError
from nearkin.files import PathLike
from nearkin.forks import require_polars
from nearkin.store import rules
from nearkin.store.contents import Contents
from nearkin.store.database import NO_CHECKSUM, Page, Tables
from nearkin.store.errors import (
    DamagedError,
    DiskFullError,
    ReadOnlyError,
    StoreError,
    UnavailableError,
)
from nearkin.store.location import database_at, is_url, no_store
from nearkin.store.profile import Profile
from nearkin.store.writes import Outcome, ShareLearned, Write

# Called with the new contents, and the ones that they follow from, if they follow from any.
Listener = Callable[[Contents, Contents | None], None]

_TRIAL_BYTES = 256 << 10  # More than an ordinary commit writes.
_MANY_PAGES = 200
_SILENCE_SECONDS = 4.0
# These are for anyone to see, so they name no host.
_CAUSES = {
    DiskFullError: "The disk is full.",
    UnavailableError: "The database is away.",
    DamagedError: "The store is damaged.",
}


class Store:
    """An open store. Any thread may use it, and any number of processes may have it open.

    `new` gives the profile of the store to make if there is none.
    """

    def __init__(
        self,
        location: PathLike,
        *,
        new: Callable[[], Profile] | None = None,
        read_only: bool = False,
    ) -> None:
        require_polars("Opening a store")
        self._database = database = database_at(location)
        self.name, self.writable = database.name, not read_only
        self.location = location if is_url(location) else Path(location).expanduser().resolve()
        self.write_error: str | None = None  # Why writes fail, while they do.
        self.erasing = self.writable  # Whether an erased id may still lie in the files.
        self._listener: Listener | None = None
        self._read_error: str | None = None
        self._asked_at: float | None = None
        self._changing = threading.Lock()
        self._closed = False
        try:
            if not database.exists():
                if new is None or read_only:
                    raise no_store(location)
                empty = Contents.new(new(), secrets.token_hex(16))
                pages = empty.seal()
                database.create(empty.head, pages)
            if self.writable:
                database.prepare()
            with database.reading() as tables:
                self.contents = _whole(tables)
        except BaseException:
            database.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def listen(self, listener: Listener) -> None:
        """Have each change reported, in order, with the users and ids that it touched."""
        self._listener = listener

    def check_writable(self) -> None:
        if not self.writable:
            raise ReadOnlyError(f"{self.name} is open read-only, so it takes no writes.")
        if self._closed:
            raise StoreError("The store is closed.")

    def commit(self, writes: Sequence[Write]) -> list[Outcome | NearkinError]:
        """Make these writes durable together. One that is refused does not stop the others."""
        with self._changing:
            with self._writing() as tables:
                self._catch_up(tables)
                draft = self.contents.draft()
                outcomes = [_attempt(draft, write, tables) for write in writes]
                if pages := draft.seal(self.contents):
                    tables.put(draft.head, _with_progress(pages))
            if pages:
                self.write_error = None
                self._advance(draft, self.contents)
        return outcomes

    def write(self, write: Write) -> Outcome:
        """Make one write durable."""
        [outcome] = self.commit([write])
        if isinstance(outcome, NearkinError):
            raise outcome
        return outcome

    @contextmanager
    def _writing(self) -> Iterator[Tables]:
        self.check_writable()
        try:
            with self._database.writing() as tables:
                yield tables
        except StoreError as error:
            self.write_error = _cause(error, "The database refuses writes.")
            raise

    def try_writing(self) -> None:
        """Clear `write_error` if writes would succeed again."""
        with self._changing:
            with self._writing() as tables:
                tables.put_scratch(secrets.token_bytes(_TRIAL_BYTES))
            self.write_error = None

    def follow(self) -> None:
        """Take in what other processes have committed."""
        if self._closed:
            return
        self._asked_at = self._asked_at or time.monotonic()
        try:
            with self._database.reading() as tables:
                behind = not _stands_at(tables, self.contents)
            self._asked_at = None
            if behind:
                with self._changing, self._database.reading() as tables:
                    self._catch_up(tables)
        except StoreError as error:
            self._read_error = _cause(error, "The database cannot be read.")
            raise
        finally:
            self._asked_at = None
        self._read_error = None

    @property
    def silent(self) -> bool:
        """Whether the database has left a `follow` waiting for long."""
        asked_at = self._asked_at
        return asked_at is not None and time.monotonic() - asked_at > _SILENCE_SECONDS

    @property
    def database_error(self) -> str | None:
        """Why `follow` fails, while it does."""
        return _CAUSES[UnavailableError] if self.silent else self._read_error

    def _catch_up(self, tables: Tables) -> None:
        known = self.contents
        if self._listener:
            known.build_indexes()
        if not _stands_at(tables, known):
            later = known.after(tables.head(), tables.pages(known.head.revision))
            # If the pages do not add up, the store was restored, or is damaged.
            self._advance(later or _whole(tables), later and known)

    def _advance(self, contents: Contents, before: Contents | None) -> None:
        if contents.profile.erased_version != self.contents.profile.erased_version:
            self.erasing = self.writable
        if self._listener:
            contents.build_indexes()
            self._listener(contents, before)
        self.contents = contents

    def learned_state(self) -> bytes:
        with self._database.reading() as tables:
            return tables.learned()

    def finish_erasing(self, tries: int = 1) -> None:
        """Clear the files of every erased id, unless another program is reading an old state."""
        for tried in range(tries):
            if self.erasing:
                time.sleep(0.02 * tried)
                with self._changing:
                    self.erasing = not self._closed and not self._database.scrub()

    def close(self) -> None:
        try:
            self.finish_erasing(tries=3)
        finally:
            with self._changing:
                self._closed = True
                self._database.close()


def profile_at(location: PathLike) -> Profile | None:
    """The profile of a store that is to be written, if there is one, without loading its rows."""
    with closing(database_at(location)) as database:
        if not database.exists():
            return None
        database.prepare()
        with database.reading() as tables:
            page = tables.first_page("profile_pages")
    try:
        return Profile.from_json(page)
    except (ValueError, TypeError, KeyError) as error:
        raise DamagedError(database.name) from error


def _with_progress(pages: Sequence[Page]) -> Iterator[Page]:
    if len(pages) < _MANY_PAGES:
        yield from pages
        return
    with progress.task("Storing", len(pages)) as advance:
        for start in range(0, len(pages), _MANY_PAGES):
            yield from (part := pages[start : start + _MANY_PAGES])
            advance(len(part))


def _cause(error: StoreError, otherwise: str) -> str:
    return _CAUSES.get(type(error), otherwise)


def _stands_at(tables: Tables, contents: Contents) -> bool:
    head = tables.head()
    return head[:3] == contents.head[:3] and head.checksum in (contents.head.checksum, NO_CHECKSUM)


def _whole(tables: Tables) -> Contents:
    head, pages = tables.whole()
    contents = Contents(head).after(head, pages)
    assert contents
    return contents


def _attempt(draft: Contents, write: Write, tables: Tables) -> Outcome | NearkinError:
    try:
        outcome = rules.apply(draft, write)
    except NearkinError as refusal:
        return refusal
    if isinstance(write, ShareLearned) and outcome.done:
        tables.put_learned(write.state)
    return outcome
