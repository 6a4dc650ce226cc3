"""Searching for weights by averaging the good ones, which is steadier than taking the best.

Each round tries a fixed cloud of points around the current one, and moves to their mean. A point
counts by how far its nDCG leads beside the noise, and by how near it lies to the usual values. So
where the data say little, the usual values stay.
"""

from dataclasses import dataclass

import numpy as np

from nearkin.calibration.trials import Setting, Trials
from nearkin.kernels.gains import TRIALS
from nearkin.kernels.sparse import Floats, Mask, Singles

PRIOR, TREND, HALF_LIFE = -3, -2, -1  # A point is the weights, then these; all but trend as logs.

_NEAR = 0.25
_MOST_TREND = 2.0
_TEMPERATURE = 0.35  # In standard errors of the difference between two points.


@dataclass
class WeightSearch:
    """`spread` is how far each coordinate is expected to lie from `usual`; 0 holds it fixed."""

    trials: Trials
    features: Singles
    usual: Floats
    spread: Floats
    point: Floats
    normalized: bool  # Whether the weights are scaled to add up to 1.

    def setting(self, points: Floats) -> Setting:
        weights = np.exp(points[:, :PRIOR])
        if self.normalized:
            weights /= weights.sum(axis=1, keepdims=True).clip(1e-30)
        trend = points[:, TREND].clip(0, None if not self.spread[TREND] else _MOST_TREND)
        return Setting(weights, np.exp(points[:, PRIOR]), trend, np.exp(points[:, HALF_LIFE]))

    def gains(self, points: Floats) -> Singles:
        gains: Singles = self.trials.gains(self.features, self.setting(points))
        return gains.compress(self.trials.is_whole, axis=0)

    @property
    def free(self) -> Mask:
        return (self.spread > 0) & np.isfinite(self.point)

    def cloud(self, point: Floats, radius: float, seed: int = 0) -> Floats:
        """`TRIALS` points around one. The radius is a share of the spread."""
        half = np.random.default_rng(seed).standard_normal((len(point), TRIALS // 2)).T
        return point + np.concatenate([half, -half]) * radius * self.spread

    def gains_near(self, point: Floats) -> Singles:
        """Each case's mean gain around a point. At one point alone, chance decides close ranks."""
        means: Singles = self.gains(self.cloud(point, _NEAR)).mean(axis=1)
        return means

    def run(self, radii: tuple[float, ...]) -> None:
        """A round for each radius."""
        free = self.free
        for seed, radius in enumerate(radii if free.any() else ()):
            points = self.cloud(self.point, radius, seed)
            gains = self.gains(points)
            deviations = (gains - gains.mean(axis=1, keepdims=True)).std(axis=0).mean()
            noise = _TEMPERATURE * deviations / radius / np.sqrt(len(gains)) + 1e-12
            oddness = np.square((points[:, free] - self.usual[free]) / self.spread[free]).sum(
                axis=1
            )
            merit = gains.mean(axis=0, dtype=np.float64) / noise - oddness / 2
            # No round rests on a point or two.
            merit /= max(1.0, (merit.max() - np.sort(merit)[-TRIALS // 8]) / 1.5)
            shares = np.exp(merit - merit.max())
            self.point[free] = shares @ points[:, free] / shares.sum()


def lead(gains: Singles, others: Singles) -> tuple[float, float]:
    """By what share of their mean the gains lead the others, and the standard error of that."""
    difference, level = gains - others, float(others.mean()) or 1.0
    return float(difference.mean()) / level, float(difference.std() / np.sqrt(len(gains))) / level
