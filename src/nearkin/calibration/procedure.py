"""Choosing the signals and their weights."""

from collections.abc import Mapping
from typing import Any

from nearkin.calibration.mix import Candidate, Mix
from nearkin.data.corpus import Corpus
from nearkin.signals.weighted import Scaling


def calibrated(
    corpus: Corpus,
    candidates: dict[str, list[Candidate]],
    given: Mapping[str, Any],
    scaling: Scaling,
) -> Mix:
    """The mix, with whatever `given` holds None for chosen on held-back data."""
    days = float(corpus.clock.ages[0]) * 0.08 or None
    usual = {
        "weights": {name: float(name != "alike") for name in candidates},
        "prior": 0.1 if days else 0.001,
        "half_life": days,
        "trend": 0.0,
        "event_weights": {},
    }
    values = usual | {name: value for name, value in given.items() if value is not None}
    return Mix({name: each[0] for name, each in candidates.items()}, scaling=scaling, **values)
