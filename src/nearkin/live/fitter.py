"""Fitting a store's model at two speeds, and sharing the slow one's work between replicas.

A refresh renews the quick signals, and carries the calibration and the costly signals over.
Learning fits those too. The store keeps what was learned last.
"""

import json
import time
import zlib
from contextlib import suppress
from typing import Any, NamedTuple

from nearkin.data import Data
from nearkin.errors import NearkinError
from nearkin.models import Model, from_learned_state, from_settings
from nearkin.models.container import FORMAT
from nearkin.store.contents import Contents
from nearkin.store.errors import StoreError
from nearkin.store.store import Store
from nearkin.store.views import data_of
from nearkin.store.writes import ClaimLearning, ShareLearned

SMALL = 10_000  # Every refresh on fewer pairs is a fresh fit, which costs next to nothing.
_DRIFT = 1.25  # The data may grow or shrink by this factor before the model is calibrated anew.
# The pause before learning again: at least these seconds, and this many times the last learning.
PAUSE = 60.0, 10.0
URGENT_PAUSE = 5.0, 3.0  # After an erasure, or once the data have drifted.
_BYTES_A_SECOND = 200_000  # What routine learning may cost the database and its log.


class Learned(NamedTuple):
    """What a model's calibration and costly signals come from."""

    basis: str  # They are of no use to a store with another.
    rank: list[int]  # The store's version, and 1 if the model was calibrated on that very one.
    pairs: int  # When it was calibrated,
    shape: str  # and on what sort of data.
    at: float
    seconds: float
    checksum: int = 0  # Of the state in the store,
    size: int = 0  # and its bytes.


class Fit(NamedTuple):
    model: Model
    version: int
    learned: Learned


def _pairs(data: Data) -> int:
    return len(data) + sum(len(evidence.pairs.indices) for evidence in data.weaker.values())


def _shape(data: Data) -> str:
    return json.dumps([data.scale, data.times is not None, data.goal, sorted(data.weaker)])


class Fitter:
    """One thread at a time may call `refit`, and one `learn`. `settings` replace the store's."""

    def __init__(self, store: Store, threads: int | None, settings: dict[str, Any] | None) -> None:
        self._store, self._threads, self.settings = store, threads, settings
        self.last: Fit | None = None  # What `refit` gave.
        self._offers: list[Fit] = []  # What has been learned here since.
        self._unusable: Learned | None = None

    def _basis(self, contents: Contents, settings: dict[str, Any] | None = None) -> str:
        profile = contents.profile
        settings = settings or self.settings or profile.settings
        return json.dumps([FORMAT, settings, profile.kind], sort_keys=True)

    def forget(self) -> None:
        """Carry nothing over, since the store is no longer the one that it was learned from."""
        self.last, self._offers = None, []

    def _best(self, contents: Contents) -> Fit | None:
        basis, fits = self._basis(contents), filter(None, [*self._offers[::-1], self.last])
        usable = (fit for fit in fits if fit.learned.basis == basis)
        return max(usable, key=lambda fit: fit.learned.rank, default=None)

    def shared(self, contents: Contents) -> Learned | None:
        """What the store keeps, if it is of use and later than anything here."""
        described = contents.profile.learned
        if described is None or described["basis"] != self._basis(contents):
            return None
        learned, own = Learned(**described), self._best(contents)
        later = own is None or learned.rank > own.learned.rank
        return learned if later and learned != self._unusable else None

    def has_news(self, contents: Contents) -> bool:
        return bool(self._offers or self.shared(contents))

    def refit(self, contents: Contents) -> Fit:
        """A model of these contents, as quickly as can be."""
        taken, fit, shared = len(self._offers), self._best(contents), self.shared(contents)
        if shared or fit is None or fit.version != contents.version:
            data = data_of(contents)
            if shared and _pairs(data) >= SMALL and (model := self._adopted(shared, data)):
                fit = Fit(model, contents.version, shared)
            elif fit and _carries_over(fit, data):
                fit = Fit(fit.model.refit(data), contents.version, fit.learned)
            else:
                fit = self.share(self.fit(contents, data, warm=self._store.writable))
        del self._offers[:taken]
        self.last = fit
        return fit

    def _adopted(self, learned: Learned, data: Data) -> Model | None:
        try:
            state = self._store.learned_state()
        except StoreError:
            return None
        if zlib.crc32(state) == learned.checksum:
            with suppress(NearkinError):
                return from_learned_state(state, data, self._threads)
        self._unusable = learned  # It is damaged, of another release, or was replaced just now.
        return None

    def fit(
        self,
        contents: Contents,
        data: Data,
        settings: dict[str, Any] | None = None,
        calibrated: Fit | None = None,
        warm: bool = True,
    ) -> Fit:
        """A fresh fit, or one that keeps the calibration of another."""
        started, basis = time.monotonic(), self._basis(contents, settings)
        if calibrated:
            model, pairs = calibrated.model.pinned().fit(data), calibrated.learned.pairs
        else:
            settings = settings or self.settings or contents.profile.settings
            model, pairs = from_settings(settings, self._threads).fit(data), _pairs(data)
        model = model.warm() if warm else model
        rank, seconds = [contents.version, int(not calibrated)], time.monotonic() - started
        learned = Learned(basis, rank, pairs, _shape(data), time.time(), seconds)
        return Fit(model, contents.version, learned)

    def share(self, fit: Fit) -> Fit:
        profile = self._store.contents.profile
        # A small store keeps nothing, unless an erasure must reach what it kept when it was larger.
        outdated = profile.learned and profile.learned["rank"][0] < profile.erased_version
        if self._store.writable and (fit.learned.pairs >= SMALL or outdated):
            state = fit.model.learned_state()
            described = fit.learned._replace(checksum=zlib.crc32(state), size=len(state))._asdict()
            with suppress(StoreError):  # Then the others learn for themselves.
                self._store.write(ShareLearned(described, state))
        return fit

    def offer(self, fit: Fit) -> None:
        """Have the next `refit`, here and on the other replicas, start from this."""
        self._offers.append(fit)
        self.share(fit)

    def learn(self, contents: Contents, *, calibrate: bool) -> None:
        data, own = data_of(contents), self._best(contents)
        keep = (
            own and not calibrate and _carries_over(own, data) and not _drifted(own.learned, data)
        )
        self.offer(self.fit(contents, data, calibrated=own if keep else None))

    def has_learned(self, contents: Contents, version: int, *, calibrated: bool) -> bool:
        """Whether what is carried over is from this version or a later one."""
        own = self._best(contents)
        return (
            own is not None and own.learned.rank[0] >= version and own.learned.rank[1] >= calibrated
        )

    def is_due(self, contents: Contents, patience: float = 1.0, hurry: bool = False) -> bool:
        """Whether the budget allows learning what has changed.

        `patience` scales its pauses. With `hurry`, an erasure or a drift needs none.
        """
        last = self.last
        if last is None or self.has_news(contents) or _pairs(last.model.data) < SMALL:
            return False
        learned = last.learned
        if learned.rank[0] == contents.version:
            return False
        erased = contents.profile.erased_version > learned.rank[0]
        urgent = erased or _drifted(learned, last.model.data)
        least, factor = URGENT_PAUSE if urgent else PAUSE
        if not urgent and (kept := contents.profile.learned):
            least = max(least, kept["size"] / _BYTES_A_SECOND)
        pause = 0.0 if urgent and hurry else patience * max(least, factor * learned.seconds)
        return abs(time.time() - learned.at) >= pause

    def claim(self, contents: Contents) -> bool:
        """Whether this replica is the one to learn now."""
        if not self._store.writable:
            return self.is_due(contents, patience=3.0)  # A writer may well do it first.
        if contents.profile.learning_until > time.time() or self.last is None:
            return False
        lease = 10.0 + 3.0 * self.last.learned.seconds
        with suppress(StoreError):
            return self._store.write(ClaimLearning(contents.profile.learned, lease)).done
        return True


def _carries_over(fit: Fit, data: Data) -> bool:
    lost_times = data.times is None and fit.model.data.times is not None  # Its signals need them.
    return min(_pairs(data), fit.learned.pairs) >= SMALL and not lost_times


def _drifted(learned: Learned, data: Data) -> bool:
    steady = learned.pairs / _DRIFT <= _pairs(data) <= learned.pairs * _DRIFT
    return not steady or learned.shape != _shape(data)
