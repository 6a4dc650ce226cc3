"""Where the marks of the report's charts go, in percent of the plot.

A chart drawn in percent fits any screen while its text keeps its size, whatever the font.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.evaluation.recommenders import ALL_TIME, BIASES, RECENT

CHOSEN = "What users chose"
_MODEL_COLORS = ("#1a66c2", "#d9730d", "#1d9a6c", "#a8489f", "#c43d3d", "#0f97ad", "#7d6a12")
_OTHER_COLORS = {ALL_TIME: "#aab2bc", RECENT: "#667180", BIASES: "#8a939f", CHOSEN: "#1c2530"}
_TAIL_POINTS = 120


def colors(names: Iterable[str]) -> dict[str, str]:
    """A color for each model, and greys for the baselines."""
    models = [name for name in names if name not in _OTHER_COLORS]
    cycled = {name: _MODEL_COLORS[at % len(_MODEL_COLORS)] for at, name in enumerate(models)}
    return cycled | _OTHER_COLORS


class Axis(NamedTuple):
    low: float
    high: float
    ticks: dict[float, str]
    logarithmic: bool = False

    def at(self, value: float) -> float:
        scale = math.log if self.logarithmic else float
        span = scale(self.high) - scale(self.low)
        return round(100 * (scale(value) - scale(self.low)) / span, 2) if span else 50


def _linear(values: Sequence[float], zero: bool, share: bool = False) -> Axis:
    """Three to five steps of a round size that cover the values."""
    low, high = 0 if zero else min(values), max(values)
    rough = max(high - low, abs(high) / 50) / 4 or 0.25
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(low / step)
    ticks = [step * k for k in range(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)]
    digits = max(0, -math.floor(math.log10(step * (100 if share else 1)) + 1e-9))
    return Axis(ticks[0], ticks[-1], {t: f"{t:.{digits}{'%' if share else 'f'}}" for t in ticks})


class Intervals(NamedTuple):
    """For each model, a value and its interval."""

    x: Axis
    rows: list[tuple[str, float, float, float]]


class Lines(NamedTuple):
    x_title: str
    x: Axis
    y: Axis
    lines: dict[str, list[tuple[float, float]]]
    dots: bool = True


def intervals(frame: pl.DataFrame, zero: bool) -> Intervals:
    axis = _linear([*frame["low"], *frame["high"]], zero)
    return Intervals(axis, frame.select("model", "value", "low", "high").rows())


def by_history(frame: pl.DataFrame, column: str) -> Lines:
    frame = frame.drop_nulls(column)
    labels = frame["history"].unique(maintain_order=True).to_list()
    lines: dict[str, list[tuple[float, float]]] = {}
    for model, history, value in frame.select("model", "history", column).iter_rows():
        lines.setdefault(model, []).append((labels.index(history), value))
    x = Axis(-0.3, len(labels) - 0.7, dict(enumerate(labels)))
    y = _linear(frame[column].to_list(), column != "rmse")
    return Lines("Items in the user's history", x, y, lines)


def sweep(frame: pl.DataFrame, column: str, model: str) -> Lines:
    frame, share = frame.drop_nulls(column), column.endswith("coverage")
    ks = frame["k"].to_list()
    x = Axis(ks[0], ks[-1], {k: str(k) for k in ks[:: -(-len(ks) // 7)]}, logarithmic=True)
    y = _linear(frame[column].to_list(), share or column == "latency_ms", share)
    return Lines("k", x, y, {model: frame.select("k", column).rows()})


def long_tail(audience: np.ndarray, listed: Mapping[str, np.ndarray]) -> Lines:
    """For each model, the share of its recommendations that the most popular items take."""
    order = np.argsort(-audience, kind="stable")
    ranks = np.unique(np.geomspace(1, len(order), _TAIL_POINTS).round().astype(int))
    lines = {
        name: list(zip(ranks, counts[order].cumsum()[ranks - 1] / counts.sum(), strict=True))
        for name, counts in {**listed, CHOSEN: audience}.items()
    }
    ticks = {10.0**power: f"{10**power:,}" for power in range(len(str(len(order))))}
    x = Axis(1, len(order), ticks, logarithmic=True)
    return Lines("Items, most popular first", x, _linear([1], True, True), lines, dots=False)
