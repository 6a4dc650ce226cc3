"""A model that is kept current over a store: overlay and swap."""

import atexit
import ctypes
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import polars as pl

from nearkin.data import Data, Scale
from nearkin.errors import NearkinError, UnsupportedError
from nearkin.files import PathLike
from nearkin.live.background import Repeater, logger
from nearkin.live.fitter import Fitter
from nearkin.live.recommender import Recommender
from nearkin.live.settings import Choice, settings_of
from nearkin.live.snapshot import Snapshot
from nearkin.live.status import Status
from nearkin.store.contents import Contents
from nearkin.store.copying import back_up
from nearkin.store.errors import StoreError, UnavailableError
from nearkin.store.reading import import_of, read_for
from nearkin.store.store import Store
from nearkin.store.views import data_of
from nearkin.store.writer import Writer
from nearkin.store.writes import Configure, Mode, Outcome, Write

_FOLLOW_SECONDS = 0.1
_UPKEEP_SECONDS = 0.5
_FORKED = (
    "This store was opened before the process forked. Single queries answer as of the fork, and "
    "nothing else can work here. Call nk.open in each process, and start them with 'spawn' or "
    "without gunicorn's --preload."
)


class Change(NamedTuple):
    """A commit that the fitted model does not hold yet."""

    at: float  # On the monotonic clock.
    users: set[int]  # The codes of those whose rows it changed.
    gone: list[str]  # The ids that it erased, or merged into others.


class Live(Recommender):
    """What `nk.open` gives. Threads may share it. A write returns once it is on disk."""

    def __init__(
        self,
        store: Store,
        settings: dict[str, Any] | None = None,
        refresh_every: float | None = None,
        threads: int | None = None,
    ) -> None:
        self._store, self.writable, self.name = store, store.writable, store.name
        self._fitter = Fitter(store, threads, None if store.writable else settings)
        self._process, self._warned = os.getpid(), False
        self._publishing = threading.Lock()  # Guards the next two, and replacing the snapshot.
        self._pending: list[Change] = []
        self._refreshing, self._learning = threading.Lock(), threading.Lock()
        self._writer: Writer | None = None
        self._refresher: Repeater | None = None
        self._repeaters: list[Repeater] = []

        if store.writable and settings not in (None, store.contents.profile.settings):
            self._configure(settings, None)
        self._start_model(alone=refresh_every is None)
        if store.writable:
            self._writer = Writer(self._commit)
        if refresh_every is not None:
            self._refresher = Repeater("refresh", self._renew, refresh_every)
            self._repeaters = [
                Repeater("following", self._follow, _FOLLOW_SECONDS, always=True),
                Repeater("upkeep", self._keep_up, _UPKEEP_SECONDS, always=True),
                Repeater("learning", self._learn_if_due, _UPKEEP_SECONDS, always=True),
                self._refresher,
            ]
        if self._writer or self._repeaters:
            atexit.register(self.close)  # Which finishes any erasure.

    def _start_model(self, alone: bool) -> None:
        """`alone` says that nothing will learn in the background."""
        store, fitter = self._store, self._fitter
        contents, meanwhile = store.contents, []
        store.listen(lambda *change: meanwhile.append(change))
        fit = fitter.refit(contents)
        if alone and fitter.is_due(contents, hurry=True):
            fitter.learn(contents, calibrate=False)
            fit = fitter.refit(contents)
        model = fit.model if alone else fit.model.warm()
        self._snapshot = Snapshot(model, fit.version, contents, set())
        self._counts = Status(refreshed_at=time.time(), learned_at=fit.learned.at)
        for change in meanwhile:  # Sharing what was learned takes in others' writes.
            self._changed(*change)
        if store.writable or not alone or contents.merges.pages:
            store.contents.build_indexes()
        store.listen(self._changed)

    @property
    def settings(self) -> dict[str, Any]:
        return self._fitter.settings or self.profile.settings

    def __repr__(self) -> str:
        return f"<Live {self.name}, version {self.version}: {self.data!r}>"

    def close(self) -> None:
        """Finish the writes under way, and let go of the store."""
        if self._process != os.getpid():
            return  # The connections are the parent's.
        atexit.unregister(self.close)
        if self._writer:
            self._writer.close()
        for repeater in self._repeaters:
            repeater.stop()
        self._store.close()

    def _check_process(self) -> None:
        if self._process != os.getpid():
            raise UnsupportedError(_FORKED)

    def _now(self) -> Snapshot:
        if self._process != os.getpid() and not self._warned:
            self._warned = True
            logger.warning(_FORKED)
        return self._snapshot

    def status(self) -> Status:
        snapshot, store = self._snapshot, self._store
        seen, oldest = self.seen_version, self._pending[:1]
        return self._counts._replace(
            version=snapshot.version,
            seen_version=seen,
            pending_writes=max(seen - snapshot.version, 0),
            lag_seconds=time.monotonic() - oldest[0].at if oldest else 0.0,
            weights=snapshot.model.weights,
            write_error=store.write_error,
            database_error=store.database_error if self._process == os.getpid() else _FORKED,
            erasing=store.erasing,
        )

    def wait_for(self, version: int, *, fitted: bool = False) -> None:
        if version > self.seen_version:
            self._take_in()
        super().wait_for(version)
        if fitted and version > self.version:
            self._check_process()
            self._renew()

    def interactions(self, user: Any = None, *, lines: bool = False) -> pl.DataFrame:
        self._take_in()
        return super().interactions(user, lines=lines)

    def search_users(self, text: str = "", n: int = 10) -> pl.DataFrame:
        self._check_process()
        return super().search_users(text, n)

    def back_up(self, output: PathLike) -> None:
        """Copy the store into one file, while writes go on."""
        self._check_process()
        back_up(self._store.location, output)

    def read(self, source: Any, **options: Any) -> Data:
        """Read a file or table as `import_data` would."""
        return read_for(source, self.profile, **options)

    def import_data(self, source: Any, *, mode: Mode | None = None, **options: Any) -> int:
        """Store what `nk.read` gives, but for rows that the store has, and refresh.

        Returns the number of new rows. `mode` says whether the file adds to earlier imports or
        replaces them, which is asked where its rows do not tell.
        """
        self._check_writable()
        outcome = self.import_rows(self.read(source, **options), mode=mode, name=source)
        self.refresh(recalibrate=False)
        return outcome.rows

    def import_rows(
        self, data: Data, *, mode: Mode | None = None, name: Any = "", adopt: bool = False
    ) -> Outcome:
        """Store data that are read. With `adopt`, an empty store takes their kind and scale."""
        self._check_writable()
        [outcome] = self._commit([import_of(data, mode, name, adopt)])
        if isinstance(outcome, NearkinError):
            raise outcome
        return outcome

    def configure(self, model: Choice | None = None, *, scale: Scale | None = None) -> None:
        """Change the store's model or scale for good, and refresh."""
        self._check_writable()
        self._take_in()
        with self._learning:
            self._configure(None if model is None else settings_of(model), scale)
        self.refresh()

    def _configure(self, settings: dict[str, Any] | None, scale: Scale | None) -> None:
        contents, fit = self._store.contents, None
        if settings is not None:  # Settings that cannot be fitted must not be saved.
            fit = self._fitter.fit(contents, data_of(contents), settings)
        outcome = self._store.write(Configure(settings, scale))
        version = contents.version + outcome.done
        if fit and scale is None and outcome.version == version:  # No other write came between.
            learned = fit.learned._replace(rank=[version, 1])
            self._fitter.offer(fit._replace(version=version, learned=learned))

    def _check_writable(self) -> None:
        self._check_process()
        self._store.check_writable()
        if self._store.silent:  # The write would wait for as long.
            raise UnavailableError("The database does not answer. This write was not stored.")

    def _submit(self, checked: Callable[[], Write]) -> Future[Outcome]:
        self._check_writable()
        assert self._writer is not None
        return self._writer.submit(checked())

    def _commit(self, writes: Sequence[Write]) -> list[Outcome | NearkinError]:
        outcomes = self._store.commit(writes)
        if dropped := sum(each.dropped for each in outcomes if isinstance(each, Outcome)):
            logger.warning(Outcome(dropped=dropped).notices[0])
            with self._publishing:
                total = self._counts.dropped_rows + dropped
                self._counts = self._counts._replace(dropped_rows=total)
        return outcomes

    def _take_in(self) -> None:
        """Have answers hold every write so far, whichever process took it."""
        self._check_process()
        if self._store.silent:
            raise UnavailableError("The database does not answer.")
        self._store.follow()

    def _follow(self) -> None:
        was_away = self._store.database_error
        try:
            self._store.follow()
        except StoreError as error:
            if not was_away:
                logger.error("%s Lists go on from memory.", error)

    def _keep_up(self) -> None:
        with suppress(StoreError):  # The status tells of it.
            if self._store.write_error:
                self._store.try_writing()
            self._store.finish_erasing()

    def _changed(self, contents: Contents, before: Contents | None) -> None:
        """Lay a commit over the model."""
        known = self._snapshot.contents
        assert known
        if before is None:  # Anything may differ.
            self._fitter.forget()
            gone = list(filter(None, set(known.users) - set(contents.users)))
            change = Change(time.monotonic(), set(range(len(contents.users))), gone)
        else:
            merged = (contents.users[code] for code in contents.merges.touched if code >= 0)
            gone = [*contents.users.erased, *filter(None, merged)]
            change = Change(time.monotonic(), contents.rows.touched, gone)
        changes = [change] if before is None or contents.version != before.version else []
        with self._publishing:
            self._publish(self._snapshot._replace(contents=contents), changes)
            self._pending += changes
        if self._refresher:
            self._refresher.wake()

    def _publish(self, snapshot: Snapshot, changes: Sequence[Change]) -> None:
        """Let queries see this snapshot, with these changes laid over it."""
        assert snapshot.contents and isinstance(snapshot.touched, set)
        snapshot.touched.update(*(change.users for change in changes))
        gone = [name for change in changes for name in change.gone]
        catalog = snapshot.contents.catalog
        if gone or catalog is not snapshot.model.catalog:
            snapshot = snapshot._replace(model=snapshot.model.masked(gone, catalog))
        self._snapshot = snapshot

    def refresh(self, *, recalibrate: bool = True) -> int:
        """Swap in a fresh fit that holds every earlier write, and return its version.

        Queries go on meanwhile, and if this fails the old model stays. Without `recalibrate`,
        the default model keeps its settings and weights, which is quicker.
        """
        self._take_in()
        store, fitter, wanted = self._store, self._fitter, self.seen_version
        try:
            with self._learning:
                if fitter.shared(store.contents):
                    self._renew()
                if not fitter.has_learned(store.contents, wanted, calibrated=recalibrate):
                    with self._counting_failure():
                        fitter.learn(store.contents, calibrate=recalibrate)
            self._renew()
        finally:
            store.finish_erasing(tries=5)
        return self.version

    def _bring_up_to_date(self) -> None:
        with suppress(UnavailableError):  # Then lists go on from memory.
            self._take_in()
        self._renew()

    def _learn_if_due(self) -> None:
        with self._learning, self._counting_failure():
            contents = self._store.contents
            if self._fitter.is_due(contents) and self._fitter.claim(contents):
                self._fitter.learn(contents, calibrate=False)
                assert self._refresher
                self._refresher.wake()

    def _renew(self) -> None:
        """Swap in a model that holds every write seen so far, with the quick signals renewed."""
        with self._refreshing, self._counting_failure():
            started = time.monotonic()
            with self._publishing:
                contents, held = self._snapshot.contents, len(self._pending)
            assert contents
            if not held and not self._fitter.has_news(contents):
                return
            fit = self._fitter.refit(contents)
            model = fit.model.warm(like=self.model)
            retired = self._snapshot  # Freed after the lock is let go, so that no write waits.
            with self._publishing:
                del self._pending[:held]
                fitted = Snapshot(model, contents.version, self._snapshot.contents, set())
                self._publish(fitted, self._pending)
                self._counts = self._counts._replace(
                    refreshes=self._counts.refreshes + 1,
                    refresh_seconds=time.monotonic() - started,
                    refresh_error=None,
                    refreshed_at=time.time(),
                    learned_at=fit.learned.at,
                )
            del retired
        _return_free_memory()

    @contextmanager
    def _counting_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # Other errors' messages may quote ids, and this one is shown without a key.
            cause = str(error) if isinstance(error, NearkinError) else type(error).__name__
            with self._publishing:
                failures = self._counts.refresh_failures + 1
                self._counts = self._counts._replace(refresh_failures=failures, refresh_error=cause)
            raise


def _return_free_memory() -> None:
    """glibc keeps what old models freed, in an arena for each thread that ever fitted one."""
    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
