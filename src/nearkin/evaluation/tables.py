"""Results as small tables of text, for a terminal, a notebook and the report alike."""

from typing import NamedTuple

import polars as pl

from nearkin.evaluation.experiment import Experiment
from nearkin.evaluation.metrics import Metric
from nearkin.text import printable, text_table

_SWEPT = ("ndcg", "rmse", "catalog_coverage", "prediction_coverage", "diversity", "latency_ms")


class ResultTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]

    def __str__(self) -> str:
        return f"{self.title}\n{text_table(self.header, self.rows)}"


def shown(metric: Metric, value: float | None) -> str:
    if value is None:
        return "–"
    if metric.name.endswith("coverage") or metric.name == "neighbor_recall":
        return f"{value:.1%}"
    return f"{value:.4f}" if metric.task or metric.name == "diversity" else f"{value:,.2f}"


def _table(title: str, frame: pl.DataFrame, key: str, metrics: dict[str, Metric]) -> ResultTable:
    """The frame's values of these metrics, without the rows that have none."""
    rows = [
        [printable(name), *map(shown, metrics.values(), values)]
        for name, *values in frame.select(pl.first(), *metrics).iter_rows()
        if any(value is not None for value in values)
    ]
    return ResultTable(title, [key, *(each.label for each in metrics.values())], rows)


def overview(frame: pl.DataFrame, experiment: Experiment) -> list[ResultTable]:
    """A table for each group of metrics, with the accuracy of lists first."""
    groups: dict[str, dict[str, Metric]] = {}
    for column, metric in sorted(experiment.metrics.items(), key=lambda each: not each[1].cutoff):
        if column in frame.columns:
            groups.setdefault(metric.group, {})[column] = metric
    return [_table(title, frame, "Model", metrics) for title, metrics in groups.items()]


def swept_metrics(frame: pl.DataFrame, experiment: Experiment) -> dict[str, Metric]:
    columns = map(experiment.column, _SWEPT)
    return {column: experiment.metrics[column] for column in columns if column in frame.columns}


def sweep(frame: pl.DataFrame, experiment: Experiment) -> ResultTable:
    title = "By number of neighbors, on the last fold"
    return _table(title, frame, "k", swept_metrics(frame, experiment))


def breakdowns(by_history: pl.DataFrame, experiment: Experiment) -> list[ResultTable]:
    """For each task, its headline metric with a row per model and a column per group."""
    tables = []
    for task, column in experiment.headlines.items():
        frame, metric = by_history.drop_nulls(column), experiment.metrics[column]
        sizes = dict(frame.select("history", task).iter_rows())
        rows = [
            [printable(name), *(shown(metric, value) for value in part[column])]
            for (name,), part in frame.group_by("model", maintain_order=True)
        ]
        rows.append([f"{task.title()} tested", *(f"{size:,}" for size in sizes.values())])
        title = f"{metric.label} by items in the user's history"
        tables.append(ResultTable(title, ["Model", *sizes], rows))
    return tables
