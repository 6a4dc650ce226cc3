"""A store's durable side: its rows, catalog and settings, with no model."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection
from typing import Self

import polars as pl

from nearkin.errors import NearkinError
from nearkin.files import PathLike
from nearkin.store import database, reader
from nearkin.store.editor import Editor, Job
from nearkin.store.errors import ReadOnlyError, StoreError
from nearkin.store.mirror import Change, Mirror
from nearkin.store.profile import Profile


def store_exists(path: PathLike) -> bool:
    """Whether there is a store at `path`, or room for one. Any other file is an error."""
    file = Path(path).expanduser().resolve()
    with database.explaining(file):
        return database.exists(file)


class Store:
    """An open store. Any thread may use it. `new` describes the store to make if there is none."""

    def __init__(
        self, path: PathLike, *, new: Profile | None = None, read_only: bool = False
    ) -> None:
        self.path = Path(path).expanduser().resolve()
        self._editor: Editor | None = None
        self._writing = threading.Lock()
        self._closed = False
        if not store_exists(path) and (new is None or read_only):
            raise StoreError(
                f"There is no store at {path}. To make one, run nearkin import DATA --store "
                f"{path}, or say what an empty one is to hold: scale= (--scale) or "
                "kind='events' (--kind events)."
            )
        with database.explaining(self.path), ExitStack() as opened:
            if not read_only:
                opened.enter_context(closing(database.lock(self.path)))
                connection = database.connect(self.path, writing=True)
                opened.enter_context(closing(connection))
                if new is not None and not database.exists(self.path):
                    database.create(connection, new.to_json())
                self._editor = Editor(connection)
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def writable(self) -> bool:
        return self._editor is not None

    def check_writable(self) -> None:
        if self._editor is None:
            raise ReadOnlyError(f"{self.path.name} is open read-only, so it takes no writes.")
        if self._closed:
            raise StoreError("The store is closed.")

    @property
    def editor(self) -> Editor:
        self.check_writable()
        assert self._editor is not None
        return self._editor

    def commit(self, jobs: Sequence[Job]) -> tuple[list[Change | NearkinError], reader.Head]:
        """Make these writes durable together. Gives each one's outcome, and the store after all."""
        with self._writing, database.explaining(self.path):
            return self.editor.commit(jobs), self.editor.head

    def write(self, job: Job) -> Change:
        """Make one write durable."""
        [outcome], _ = self.commit([job])
        if isinstance(outcome, NearkinError):
            raise outcome
        return outcome

    @property
    def erasing(self) -> bool:
        return self._editor is not None and self._editor.profile.erasing

    def finish_erasing(self) -> None:
        """Clear the files of every forgotten id."""
        if not self.erasing:
            return

        def done(editor: Editor) -> Change:
            editor.profile = replace(editor.profile, erasing=False)
            return Change()

        with self._writing, database.explaining(self.path):
            database.scrub(self.editor.connection, self.path)
            self.editor.commit([done])

    @contextmanager
    def _reading(self) -> Iterator[Connection]:
        """The store as of one moment. Writers do not wait for it."""
        with (
            database.explaining(self.path),
            closing(database.connect(self.path, writing=False)) as connection,
            database.transaction(connection, "DEFERRED"),
        ):
            yield connection

    def contents(self) -> tuple[reader.Head, Mirror]:
        with self._reading() as connection:
            return reader.head(connection), reader.mirror(connection)

    def head(self) -> reader.Head:
        with self._reading() as connection:
            return reader.head(connection)

    def profile(self) -> Profile:
        with self._reading() as connection:
            return reader.profile(connection)

    def version(self) -> int:
        with self._reading() as connection:
            return reader.version(connection)

    def interactions(self, user: str | None = None) -> Iterator[pl.DataFrame]:
        """The current rows in the order of writing, a block at a time."""
        with self._reading() as connection:
            yield from reader.interactions(connection, reader.profile(connection), user)

    def back_up(self, output: PathLike) -> None:
        with self._reading() as connection:
            reader.profile(
                connection
            )  # Starts the snapshot, so that writes cannot restart the copy.
            database.back_up(connection, output)

    def close(self) -> None:
        if self._closed:
            return
        try:
            self.finish_erasing()
        finally:
            with self._writing:
                self._closed = True
                self._opened.close()
