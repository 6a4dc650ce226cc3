"""Choosing the signals, their settings and their weights. It never depends on the clock."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nearkin import progress
from nearkin.calibration import holdout
from nearkin.calibration.mix import Candidate, Mix
from nearkin.calibration.search import HALF_LIFE, PRIOR, TREND, WeightSearch, lead
from nearkin.calibration.trials import Trials
from nearkin.data.corpus import Corpus
from nearkin.data.histories import EVENT_WEIGHTS
from nearkin.kernels.gains import TRIALS
from nearkin.kernels.sparse import Floats
from nearkin.signals.base import Signal
from nearkin.signals.weighted import Scaling

_FEWEST_PAIRS = 3000
_USUAL_PRIOR, _UNTIMED_PRIOR, _USUAL_TREND = 0.1, 0.02, 0.4
_WEIGHT_SPREAD, _PRIOR_SPREAD, _TREND_SPREAD, _HALF_LIFE_SPREAD = 1.3, 2.0, 0.4, 0.8
_FIRST_ROUNDS, _LATER_ROUNDS = (1.0, 0.8, 0.6, 0.5), (0.5, 0.4, 0.3)
_LEAST_GAIN = 0.003  # The share of nDCG that a signal must add, to be worth its time.
_LEAST_SHORT_GAIN = 0.02
_SHORT_WEIGHTS = 0.3, 0.7  # More would give every visitor much the same best sellers.
_SURE = 2  # Standard errors.
_EVENT_STEPS = 0.4, 2.5


def calibrated(
    corpus: Corpus,
    candidates: dict[str, list[Candidate]],
    given: Mapping[str, Any],
    scaling: Scaling,
) -> Mix:
    """The mix, in which whatever `given` holds None for is chosen on held-back data."""
    days, given = holdout.slice_days(corpus), {k: v for k, v in given.items() if v is not None}
    usual = _usual(corpus, candidates, scaling, days, given)
    tried = {name: each for name, each in candidates.items() if usual.weights[name]}
    settled = "weights" in given or len(tried) < 2
    if days:
        settled &= {"prior", "trend", "half_life"} <= given.keys() and all(
            len(each) == 1 for each in tried.values()
        )
    if not tried or settled or len(corpus.data) < _FEWEST_PAIRS:
        return usual
    corpus = holdout.sampled(corpus)
    held = holdout.latest(corpus, days) if days else None
    if held is None or held.returning < holdout.FEWEST_USERS:
        if "weights" in given or len(tried) < 2:
            return usual
        # Random pairs say nothing of what time adds.
        held, days = holdout.at_random(corpus), None
    if held.returning < holdout.FEWEST_USERS:
        return usual
    return _Calibration(held, tried, usual, given, days).result()


def _usual(
    corpus: Corpus,
    candidates: dict[str, list[Candidate]],
    scaling: Scaling,
    days: float | None,
    given: Mapping[str, Any],
) -> Mix:
    """Sound values for data that are too few to tell."""
    weights = {name: each[0].usual_weight for name, each in candidates.items()}
    total = sum(weights.values()) or 1
    mix = Mix(
        {name: each[0] for name, each in candidates.items()},
        {name: round(weight / total, 3) for name, weight in weights.items()},
        scaling,
        _USUAL_PRIOR if days else _UNTIMED_PRIOR / (1 if scaling == "largest" else 20),
        days and _rounded(days),
        0.0,
        {name: EVENT_WEIGHTS[name] for name in corpus.data.weaker},
        {},
    )
    return replace(
        mix, **{**given, "event_weights": mix.event_weights | given.get("event_weights", {})}
    )


class _Calibration:
    """A point has a weight for each variant of each signal, but one variant of each is in use."""

    def __init__(
        self,
        held: holdout.Holdout,
        tried: dict[str, list[Candidate]],
        usual: Mix,
        given: Mapping[str, Any],
        days: float | None,
    ) -> None:
        self._usual, self._given = usual, given
        self._columns = [(name, each) for name, variants in tried.items() for each in variants]
        self._signals: list[Signal] = [each.fit(held.past) for _, each in self._columns]
        self._trials = trials = Trials(held, self._signals, usual.scaling, days)
        weights = [usual.weights[name] for name, _ in self._columns]
        half_life = given.get("half_life", (days or 1) / 2)
        trend = given.get("trend", _USUAL_TREND) if days else 0.0
        center = np.append(np.log([*weights, max(usual.prior, 1e-9)]), [trend, np.log(half_life)])
        spread = np.full(len(center), _WEIGHT_SPREAD * ("weights" not in given))
        spread[PRIOR] = _PRIOR_SPREAD * ("prior" not in given)
        spread[TREND] = _TREND_SPREAD * ("trend" not in given and days is not None)
        spread[HALF_LIFE] = _HALF_LIFE_SPREAD * ("half_life" not in given and days is not None)
        point = center.copy()
        others = [each is not tried[name][0] for name, each in self._columns]
        point[np.flatnonzero(others)] = -np.inf
        self._search = WeightSearch(
            trials, trials.features, center, spread, point, "weights" not in given
        )

    @property
    def _in_use(self) -> list[int]:
        return np.flatnonzero(np.isfinite(self._search.point[:PRIOR])).tolist()

    def result(self) -> Mix:
        search, usual = self._search, self._usual
        if self._trials.is_whole.sum() < holdout.FEWEST_USERS / 3:
            return usual
        with progress.task("Learning the signals' weights", 1), progress.watching(None):
            search.run(_FIRST_ROUNDS)
            self._choose_variants()
            event_weights = self._weigh_events()
            search.run(_LATER_ROUNDS)
            chosen = {self._columns[at][0]: at for at in self._in_use}
            self._prune()
            short_weights = self._help_short_histories(chosen)
        (weights, *_), (prior,), (trend,), (half_life,) = search.setting(search.point[None])
        kept = {name: at for name, at in chosen.items() if weights[at] or name in short_weights}
        # A signal that also reaches new items stays for those, at no cost to other lists.
        idle = {name: each for name, each in usual.candidates.items() if each.extends}
        found = {
            "candidates": idle | {name: self._columns[at][1] for name, at in kept.items()},
            "weights": dict.fromkeys(idle, 0.0)
            | {n: _rounded(weights[at]) for n, at in kept.items()},
            "short_weights": short_weights,
            "prior": _rounded(prior),
            "trend": round(float(trend), 2),
            "half_life": _rounded(half_life) if search.spread[HALF_LIFE] else usual.half_life,
        }
        if "weights" in self._given:
            found["candidates"] = usual.candidates | found["candidates"]  # type: ignore[operator]
        return replace(usual, **{**found, **self._given, "event_weights": event_weights})

    def _leads(self, points: list[Floats]) -> list[tuple[float, float]]:
        """How far each point leads the current one, and the standard error of that."""
        current = self._search.gains_near(self._search.point)
        return [lead(self._search.gains_near(each), current) for each in points]

    def _choose_variants(self) -> None:
        """Another variant takes over only if it leads beyond doubt."""
        point = self._search.point
        for used in self._in_use:
            name, points = self._columns[used][0], []
            for other in range(len(self._columns)):
                if other != used and self._columns[other][0] == name:
                    points.append(point.copy())
                    points[-1][[used, other]] = -np.inf, point[used]
            margins = (
                [gain - _SURE * error for gain, error in self._leads(points)] if points else [0.0]
            )
            if max(margins) > 0:
                point[:] = points[int(np.argmax(margins))]

    def _weigh_events(self) -> dict[str, float]:
        search, used, weights = self._search, self._in_use, self._usual.event_weights
        for name in sorted(weights.keys() - self._given.get("event_weights", {})):
            for step in _EVENT_STEPS:
                other = replace(search, features=search.features.copy())
                changed = weights | {name: _rounded(weights[name] * step)}
                other.features[:, used] = self._trials.features_under(changed, used)
                gain, error = lead(*(each.gains_near(search.point) for each in (other, search)))
                if gain > _SURE * error:
                    search.features, weights = other.features, changed
                    break
        return weights

    def _prune(self) -> None:
        """Drop the signals that add too little, the least useful first, and a trend that does."""
        search, changed = self._search, False
        while search.normalized and len(used := self._in_use) > 1:
            points = [
                np.where(np.arange(len(search.point)) == at, -np.inf, search.point) for at in used
            ]
            # Where noise hides what a signal adds, its weight is trusted.
            worth = [error / 2 - gain for gain, error in self._leads(points)]
            if min(worth) >= _LEAST_GAIN:
                break
            search.point[:], changed = points[int(np.argmin(worth))], True
        if search.spread[TREND]:
            flat = search.point.copy()
            flat[TREND] = 0
            if sum(self._leads([flat])[0]) > -_LEAST_GAIN:  # A trend must show beyond the noise.
                search.point[TREND] = search.spread[TREND] = 0
        search.run(_LATER_ROUNDS[-2:] if changed else ())

    def _help_short_histories(self, columns: dict[str, int]) -> dict[str, float]:
        """More weight for the one signal that short histories gain most from, if any does."""
        search, trials = self._search, self._trials
        if not search.normalized or not trials.is_short.any():
            return {}
        extras = search.features[:, list(columns.values())] * trials.shortness[:, None]
        tried = [(name, weight) for name in columns for weight in _SHORT_WEIGHTS][: TRIALS - 1]
        added = [
            [weight * (name == each) for each in columns] for name, weight in [("", 0), *tried]
        ]
        setting = search.setting(np.tile(search.point, (len(added), 1)))
        setting = setting._replace(weights=np.column_stack([setting.weights, added]))
        gains = trials.gains(np.column_stack([search.features, extras]), setting)[trials.is_short]
        margins = [np.subtract(*lead(each, gains[:, 0])) for each in gains.T[1:]]
        return dict([tried[int(np.argmax(margins))]]) if max(margins) > _LEAST_SHORT_GAIN else {}


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")
