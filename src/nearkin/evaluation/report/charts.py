"""The report's charts, drawn by Vega-Lite and returned as SVG."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
import polars as pl
import vl_convert

from nearkin.evaluation.entrants import ALL_TIME, BASELINES, BIASES, RECENT
from nearkin.evaluation.metrics import METRICS
from nearkin.evaluation.scores import HISTORIES

CHOSEN = "What users chose"
_FONT = "Helvetica, Arial, Liberation Sans, sans-serif"
_INK, _SOFT, _RULE = "#1c2530", "#5b6673", "#e6e9ed"
_MODEL_COLORS = ("#1a66c2", "#d9730d", "#1d9a6c", "#a8489f", "#c43d3d", "#0f97ad", "#7d6a12")
_OTHER_COLORS = {ALL_TIME: "#aab2bc", RECENT: "#667180", BIASES: "#8a939f", CHOSEN: _INK}
_TAIL_POINTS = 120


def colors(names: Sequence[str]) -> dict[str, str]:
    """A color for each model, and greys for the baselines."""
    models = [name for name in names if name not in _OTHER_COLORS]
    cycled = {name: _MODEL_COLORS[at % len(_MODEL_COLORS)] for at, name in enumerate(models)}
    return cycled | _OTHER_COLORS


def comparison(intervals: pl.DataFrame, title: str, palette: Mapping[str, str], zero: bool) -> str:
    """A dot with its interval for each model."""
    scale = alt.Scale(zero=zero, padding=0 if zero else 30)
    base = _chart(intervals).encode(
        y=alt.Y("model:N", sort=None, title=None, axis=alt.Axis(labelLimit=190, grid=True)),
        color=_color(intervals, palette, legend=False),
    )
    x = alt.X("low:Q", title=title, scale=scale, axis=alt.Axis(tickCount=5))
    bars = base.mark_rule(strokeWidth=3, strokeCap="round", opacity=0.55).encode(x=x, x2="high:Q")
    dots = base.mark_circle(size=110, opacity=1).encode(x="value:Q")
    labels = base.mark_text(dy=-13, fontSize=12, fontWeight=600).encode(
        x="value:Q", text=alt.Text("value:Q", format=".3f"), color=alt.value(_INK)
    )
    return _svg((bars + dots + labels).properties(width=300, height=alt.Step(44)))


def by_history(frame: pl.DataFrame, metric: str, title: str, palette: Mapping[str, str]) -> str:
    """A line for each model across the lengths of history."""
    frame = frame.drop_nulls(metric)
    x = alt.X("history:O", sort=list(HISTORIES), title="Items in the user's history")
    y = alt.Y(f"{metric}:Q", title=title, scale=alt.Scale(zero=metric != "rmse"))
    lines = _chart(frame).mark_line(point=alt.OverlayMarkDef(size=55), strokeWidth=2)
    chart = lines.encode(
        x=x.axis(labelAngle=0), y=y.axis(tickCount=5), color=_color(frame, palette)
    )
    return _svg(chart.properties(width=400, height=200))


def sweep(frame: pl.DataFrame, metric: str, color: str) -> str:
    """One metric against k."""
    ticks = alt.Axis(values=frame["k"].to_list(), grid=False, labelOverlap="greedy")
    share = metric.endswith("coverage")
    x = alt.X("k:Q", scale=alt.Scale(type="log", nice=False, padding=8), axis=ticks)
    scale = alt.Scale(zero=share or metric == "latency_ms")
    y = alt.Y(f"{metric}:Q", title=None, scale=scale)
    line = _chart(frame).mark_line(color=color, point=alt.OverlayMarkDef(color=color, size=45))
    chart = line.encode(x=x, y=y.axis(tickCount=4, format="~%" if share else "~f"))
    return _svg(chart.properties(width=250, height=130, title=METRICS[metric].label))


def long_tail(audience: np.ndarray, listed: Mapping[str, Any], palette: Mapping[str, str]) -> str:
    """For each model, the share of its recommendations that the most popular items take."""
    order = np.argsort(-audience, kind="stable")
    ranks = np.unique(np.geomspace(1, len(order), _TAIL_POINTS).round().astype(int))
    curves = {**listed, CHOSEN: audience}
    frame = pl.concat(
        pl.DataFrame(
            {
                "model": name,
                "rank": ranks,
                "share": counts[order].cumsum()[ranks - 1] / counts.sum(),
            }
        )
        for name, counts in curves.items()
    )
    ticks = [int(tick) for tick in 10 ** np.arange(len(str(len(order))))]
    x = alt.X("rank:Q", title="Items, most popular first", scale=alt.Scale(type="log", nice=False))
    y = alt.Y(
        "share:Q", title="Share of recommendations so far", axis=alt.Axis(format="%", tickCount=5)
    )
    dashes = (
        alt.when(alt.datum.model == CHOSEN).then(alt.value([5, 4])).otherwise(alt.value([1, 0]))
    )
    lines = _chart(frame).mark_line(strokeWidth=2.5)
    chart = lines.encode(
        x=x.axis(values=ticks), y=y, color=_color(frame, palette), strokeDash=dashes
    )
    return _svg(chart.properties(width=880, height=260))


def _chart(frame: pl.DataFrame) -> Any:
    return alt.Chart({"values": frame.to_dicts()})


def _color(frame: pl.DataFrame, palette: Mapping[str, str], legend: bool = True) -> Any:
    names = sorted(dict.fromkeys(frame["model"]), key=lambda name: name in (*BASELINES, CHOSEN))
    scale = alt.Scale(domain=names, range=[palette[name] for name in names])
    key = alt.Legend(title=None, orient="top", columns=3, labelLimit=200) if legend else None
    return alt.Color("model:N", scale=scale, legend=key)


def _svg(chart: Any) -> str:
    text = {"labelColor": _SOFT, "labelFontSize": 12}
    axis = {"gridColor": _RULE, "domain": False, "ticks": False, "labelPadding": 7}
    heading = {"titleColor": _SOFT, "titleFontWeight": 400, "titleFontSize": 12, "titlePadding": 9}
    config = {
        "font": _FONT,
        "axis": text | axis | heading,
        "legend": text,
        "view": {"stroke": None},
        "title": {"anchor": "start", "color": _INK, "fontSize": 13},
    }
    spec = chart.to_dict(validate=False) | {"config": config, "background": None}
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
