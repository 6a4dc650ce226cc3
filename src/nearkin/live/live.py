"""A model that is kept current over a store: overlay and swap."""

import atexit
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, Self

import polars as pl

from nearkin.data import Data, Kind, Scale, id_text
from nearkin.errors import NearkinError
from nearkin.files import PathLike
from nearkin.live.fitter import Fitter
from nearkin.live.queries import Queries
from nearkin.live.refresher import Refresher, Status
from nearkin.live.snapshot import Snapshot
from nearkin.models import from_settings
from nearkin.store import reader
from nearkin.store.editor import Editor, Job
from nearkin.store.importing import import_data
from nearkin.store.mirror import Change
from nearkin.store.profile import Choice, Profile, settings_of
from nearkin.store.rows import batch_of, catalog_changes, data_for
from nearkin.store.store import Store
from nearkin.store.writer import Writer


class Live(Queries):
    """What `nk.open` gives. Threads may share it. A write returns once it is on disk."""

    def __init__(
        self,
        store: Store,
        settings: dict[str, Any] | None = None,
        refresh_every: float | None = None,
        threads: int | None = None,
    ) -> None:
        self._store, self._threads = store, threads
        self._override = None if store.writable else settings
        self._fitter = Fitter(threads)
        self._publishing = threading.Lock()  # Guards the next three, and replacing `snapshot`.
        self._pending: list[Change] = []
        self._head, mirror = store.contents()
        self._counts = Status()
        self._refreshing = threading.Lock()

        profile, catalog, version = self._head
        model = self._fitter.fit(settings or profile.settings, mirror.data(profile, catalog))
        if store.writable and settings not in (None, profile.settings):
            model.warm()  # Settings that cannot be fitted must not be saved.
            version = store.write(lambda editor: editor.configure(settings, None)).version
            self._head = store.editor.head
        self.snapshot = Snapshot(model, version, mirror)

        self._writer: Writer[Job, Change] | None = None
        self._refresher: Refresher | None = None
        if store.writable:
            self._writer = Writer(self._commit)
            atexit.register(self.close)  # Which finishes any erasure.
            if refresh_every is not None:
                self._refresher = Refresher(self.refresh, refresh_every)
                self._refresher.wake()  # An erasure may be left from the last run.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Live {self._store.path.name}, version {self.version}: {self.data!r}>"

    def close(self) -> None:
        """Finish the writes under way, and let go of the store."""
        atexit.unregister(self.close)
        if self._writer:
            self._writer.close()
        if self._refresher:
            self._refresher.stop()
        self._store.close()

    @property
    def profile(self) -> Profile:
        return self._head.profile

    @property
    def kind(self) -> Kind:
        return self.profile.kind

    @property
    def scale(self) -> Scale | None:
        return self.profile.scale

    @property
    def writable(self) -> bool:
        return self._store.writable

    @property
    def data(self) -> Data:
        """The data of the last refresh."""
        return self.model.data

    @property
    def version(self) -> int:
        """The number of writes that the model holds."""
        return self.snapshot.version

    def status(self) -> Status:
        with self._publishing:
            lag = time.monotonic() - self._pending[0].at if self._pending else 0.0
            return self._counts._replace(
                version=self.version, pending_writes=len(self._pending), lag_seconds=lag
            )

    def interactions(self, user: Any = None) -> pl.DataFrame:
        """The stored rows of a user, or of everyone, in the order of writing. Ids are text."""
        return pl.concat(self._store.interactions(None if user is None else id_text(user)))

    def back_up(self, output: PathLike) -> None:
        """Copy the store into one file, while writes go on."""
        self._store.back_up(output)

    def add(self, rows: Any) -> int:
        """Store all of the rows or none, and return how many were new.

        A row is (user, item, rating[, time]), or for events (user, item[, quantity[, time]]), or
        a dict with those keys. A dict may have an `id`, so that a retry counts once, and an
        event's a `basket`. A table is taken too.
        """
        return self.start_add(rows).result().rows

    def remove(self, user: Any, item: Any) -> int:
        """Delete a rating, or all of a user's events for an item. Returns the number of rows."""
        return self.start_remove(user, item).result().rows

    def forget(self, user: Any) -> int:
        """Erase a user from answers at once, and from the files by the end of the next refresh."""
        return self.start_forget(user).result().rows

    def set_items(self, items: Iterable[Mapping[str, Any]]) -> int:
        """Set title, categories or available, each where given, in dicts that name an item."""
        return self.start_set_items(items).result().items

    # The same writes, for callers who cannot block. Each future is done once its write is durable.

    def start_add(self, rows: Any) -> Future[Change]:
        batch = batch_of(rows, self.profile)
        return self._submit(lambda editor: editor.add(batch))

    def start_remove(self, user: Any, item: Any) -> Future[Change]:
        pair = id_text(user), id_text(item)
        return self._submit(lambda editor: editor.remove(*pair))

    def start_forget(self, user: Any) -> Future[Change]:
        name = id_text(user)
        return self._submit(lambda editor: editor.forget(name))

    def start_set_items(self, items: Iterable[Mapping[str, Any]]) -> Future[Change]:
        changes = catalog_changes(items)
        return self._submit(lambda editor: editor.set_items(changes))

    def import_data(self, source: Any, **options: Any) -> int:
        """Store what `nk.read` gives, but for rows that the store has, and refresh.

        Returns the number of new rows.
        """
        data = data_for(source, self.profile, **options)

        def job(editor: Editor) -> Change:
            change = import_data(editor, data)
            change.mirror = reader.mirror(editor.connection) if change.rows else None
            return change

        rows = self._submit(job).result().rows
        self.refresh()
        return rows

    def configure(self, model: Choice | None = None, *, scale: Scale | None = None) -> None:
        """Change the store's model or scale for good, and refresh."""
        settings = None if model is None else settings_of(model)
        if settings is not None:
            # Settings that cannot be fitted must not be saved.
            from_settings(settings, self._threads).fit(self._refreshed().data).warm()
        self._submit(lambda editor: editor.configure(settings, scale)).result()
        self.refresh()

    def _submit(self, job: Job) -> Future[Change]:
        self._store.check_writable()
        assert self._writer is not None
        return self._writer.submit(job)

    def _commit(self, jobs: Sequence[Job]) -> list[Change | NearkinError]:
        outcomes, head = self._store.commit(jobs)
        changes = [each for each in outcomes if isinstance(each, Change) and not each.is_empty]
        if changes:
            for change in changes:
                change.at = time.monotonic()
            with self._publishing:
                self._head = head
                self._pending += changes
                self._publish(self.snapshot, changes)
            if self._refresher:
                self._refresher.wake()
        return outcomes

    def _publish(self, snapshot: Snapshot, changes: Sequence[Change]) -> None:
        """Let queries see this snapshot, with these changes laid over it."""
        for change in changes:
            for user, edit in change.edits.items():
                snapshot.overlay.setdefault(user, []).append(edit)
        erased = [change.erased for change in changes if change.erased is not None]
        catalog = self._head.catalog
        if erased or catalog is not snapshot.catalog:
            snapshot = replace(snapshot, model=snapshot.model.masked(erased, catalog))
        self.snapshot = snapshot

    def refresh(self, *, recalibrate: bool = False) -> int:
        """Fit a model that holds every earlier write, and swap it in. Returns its version.

        Queries go on meanwhile, and if this fails the old model stays. The default model keeps
        its calibration until the data have grown or shrunk by a quarter, unless `recalibrate`.
        """
        with self._refreshing:
            counts = self._counts
            try:
                try:
                    self._swap(recalibrate)
                finally:
                    self._store.finish_erasing()
            except Exception as error:
                # Other errors' messages may quote ids, and this one is shown without a key.
                cause = str(error) if isinstance(error, NearkinError) else type(error).__name__
                failures = counts.refresh_failures + 1
                self._counts = self._counts._replace(refresh_failures=failures, refresh_error=cause)
                raise
            self._counts = self._counts._replace(refresh_error=None)
            return self.version

    def _swap(self, recalibrate: bool) -> None:
        started = time.monotonic()
        with self._publishing:
            head, changes, mirror = self._head, self._pending.copy(), self.snapshot.mirror
        if not self.writable and self._store.version() != self.version:
            head, mirror = self._store.contents()
        if head.version == self.version and not recalibrate:
            return
        if recalibrate:
            self._fitter.reset()
        assert mirror is not None
        mirror = mirror.after(changes)
        data = mirror.data(head.profile, head.catalog)
        model = self._fitter.fit(self._override or head.profile.settings, data).warm()
        retired = self.snapshot  # Freed after the lock is let go, so that no write waits for that.
        with self._publishing:
            if not self.writable:
                self._head = head
            del self._pending[: len(changes)]
            self._publish(Snapshot(model, head.version, mirror), self._pending)
            self._counts = self._counts._replace(
                refreshes=self._counts.refreshes + 1, refresh_seconds=time.monotonic() - started
            )
        del retired
