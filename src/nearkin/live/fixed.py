"""A model that takes no writes, and may be loaded again when its files are replaced."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from nearkin.files import PathLike
from nearkin.live.background import Repeater
from nearkin.live.recommender import Recommender
from nearkin.live.snapshot import Snapshot
from nearkin.live.status import Status
from nearkin.models import Model

Stamps = list[tuple[int, ...] | None]


class Fixed(Recommender):
    """Its version counts the reloads."""

    def __init__(self, model: Model) -> None:
        super().__init__(Snapshot(model))
        self._status = Status(refreshed_at=time.time())
        self._paths: list[Path] = []
        self._load: Callable[[], Model] = lambda: self.model
        self._loaded: Stamps = []  # The files as they were when they were last loaded,
        self._tried: Stamps = []  # tried,
        self._seen: Stamps = []  # and looked at.
        self._loading = threading.Lock()
        self._watcher: Repeater | None = None

    @classmethod
    def watching(
        cls,
        paths: PathLike | Sequence[PathLike],
        load: Callable[[], Model],
        every: float | None = 1.0,
    ) -> Self:
        """Call `load` now, and again when a file has changed and then rested for `every` seconds.

        If that fails, the old model goes on answering. With None, only `refresh()` reloads.
        """
        several = paths if isinstance(paths, Sequence) and not isinstance(paths, str) else [paths]
        files = [Path(path).expanduser() for path in several]
        stamps = _stamps(files)
        fixed = cls(load().warm())
        fixed._paths, fixed._load = files, load
        fixed._loaded = fixed._tried = fixed._seen = stamps
        if every is not None:
            fixed._watcher = Repeater("reload", fixed._watch, max(every, 0.05), always=True)
        return fixed

    def close(self) -> None:
        if self._watcher:
            self._watcher.stop()

    def status(self) -> Status:
        version, weights = self.version, self.model.weights
        return self._status._replace(version=version, seen_version=version, weights=weights)

    def _watch(self) -> None:
        before, self._seen = self._seen, _stamps(self._paths)
        if before == self._seen != self._tried:
            self.refresh()

    def refresh(self) -> int:
        """Load the files again if they have changed, and return the version."""
        with self._loading:
            self._tried = stamps = _stamps(self._paths)
            status, started = self._status._replace(refresh_error=None), time.monotonic()
            if stamps != self._loaded:
                try:
                    model = self._load().warm(like=self.model)
                except Exception as error:  # Its message may quote a cell.
                    cause = f"The new file cannot be loaded ({type(error).__name__})."
                    failures = status.refresh_failures + 1
                    self._status = status._replace(refresh_failures=failures, refresh_error=cause)
                    raise
                self._snapshot, self._loaded = Snapshot(model, self.version + 1), stamps
                status = status._replace(
                    refreshes=status.refreshes + 1,
                    refresh_seconds=time.monotonic() - started,
                    refreshed_at=time.time(),
                )
            self._status = status
            return self.version


def _stamps(paths: Sequence[Path]) -> Stamps:
    stamps: Stamps = [None] * len(paths)
    for at, path in enumerate(paths):
        with suppress(OSError):
            found = path.stat()
            stamps[at] = found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return stamps
