"""Results as small tables of text, for a terminal, a notebook and the report alike."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from nearkin.evaluation.metrics import COST, LIST_ACCURACY, METRICS, RATINGS, REACH
from nearkin.evaluation.scores import HEADLINES
from nearkin.text import printable, text_table

SWEPT = ("ndcg", "rmse", "catalog_coverage", "prediction_coverage", "diversity", "latency_ms")


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]

    def __str__(self) -> str:
        return f"{self.title}\n{text_table(self.header, self.rows)}"


def shown(metric: str, value: float | None) -> str:
    if value is None:
        return "–"
    if metric.endswith("coverage") or metric == "neighbor_recall":
        return f"{value:.1%}"
    if metric in COST or metric in ("novelty", "popularity_bias"):
        return f"{value:,.2f}"
    return f"{value:.4f}"


def table(title: str, frame: pl.DataFrame, key: str, metrics: Iterable[str]) -> Table:
    """The frame's values of those metrics that it has, without the rows that have none."""
    present = [metric for metric in metrics if metric in frame.columns]
    rows = [
        [printable(name), *map(shown, present, values)]
        for name, *values in frame.select(key, *present).iter_rows()
        if any(value is not None for value in values)
    ]
    return Table(
        title, [key if key == "k" else key.title(), *(METRICS[m].label for m in present)], rows
    )


def overview(frame: pl.DataFrame, n: int) -> list[Table]:
    groups = {
        f"Lists of {n}": LIST_ACCURACY,
        "Predicted ratings": RATINGS,
        "Beyond accuracy": REACH,
        "Cost": COST,
    }
    tables = (table(title, frame, "model", metrics) for title, metrics in groups.items())
    return [each for each in tables if each.rows]


def sweep(frame: pl.DataFrame) -> Table:
    return table("By number of neighbors, on the last fold", frame, "k", SWEPT)


def breakdowns(by_history: pl.DataFrame, n: int) -> list[Table]:
    """For each task, its headline metric with a row per model and a column per group."""
    tables = []
    for task, metric in HEADLINES.items():
        if metric in by_history.columns:
            frame = by_history.drop_nulls(metric)
            sizes = dict(frame.select("history", task).iter_rows())
            rows = [
                [printable(name), *(shown(metric, value) for value in part[metric])]
                for (name,), part in frame.group_by("model", maintain_order=True)
            ]
            rows.append([f"{task.title()} tested", *(f"{size:,}" for size in sizes.values())])
            title = f"{label(metric, n)} by items in the user's history"
            tables.append(Table(title, ["Model", *sizes], rows))
    return tables


def label(metric: str, n: int) -> str:
    """A metric's name, with the length of the lists where that applies."""
    return METRICS[metric].label + f"@{n}" * (metric in LIST_ACCURACY)
