"""Fitting a store's model again and again, without calibrating each time."""

from typing import Any

from nearkin.data import Data
from nearkin.models import Model, from_settings

_DRIFT = 1.25  # The data may grow or shrink by this factor before the model is calibrated anew.
_SMALL = 10_000  # Calibrating on fewer pairs costs next to nothing.


class Fitter:
    def __init__(self, threads: int | None) -> None:
        self._threads = threads
        self._pinned: Model | None = None
        self._basis: tuple[dict[str, Any], bool] | None = None
        self._pairs = 0

    def reset(self) -> None:
        """Make the next fit calibrate."""
        self._pinned = None

    def fit(self, settings: dict[str, Any], data: Data) -> Model:
        basis = settings, data.times is None
        steady = max(_SMALL, self._pairs / _DRIFT) <= len(data) <= self._pairs * _DRIFT
        if self._pinned is not None and basis == self._basis and steady:
            return self._pinned.pinned().fit(data)
        model = from_settings(settings, self._threads).fit(data)
        self._pinned, self._basis, self._pairs = model.pinned(), basis, len(data)
        return model
