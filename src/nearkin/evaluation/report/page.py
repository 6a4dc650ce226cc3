"""An evaluation as one HTML page, which needs no script and no network."""

import json
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2
import polars as pl

from nearkin.evaluation import tables
from nearkin.evaluation.entrants import Spec
from nearkin.evaluation.exam import Exam
from nearkin.evaluation.metrics import METRICS, RATING_ERRORS
from nearkin.evaluation.plan import Plan
from nearkin.evaluation.report import charts
from nearkin.evaluation.report.samples import samples
from nearkin.evaluation.scores import HEADLINES, Scores
from nearkin.evaluation.verdict import Finding
from nearkin.models import from_settings
from nearkin.text import printable

_RUNNERS_UP = {"ndcg": "recall", "rmse": "mae"}


def render(
    plan: Plan,
    scores: Scores,
    specs: dict[str, Spec],
    *,
    findings: list[Finding],
    notes: list[str],
    last_exam: Exam,
    sweep: pl.DataFrame | None,
    threads: int | None,
) -> str:
    """The page. `sweep` is that of the first model in `specs`."""
    n, summary, by_history = plan.n, scores.summary(), scores.by_history()
    palette = charts.colors([printable(name) for name in specs])
    headlines = [metric for metric in HEADLINES.values() if metric in summary.columns]
    compared = headlines if len(headlines) > 1 else [headlines[0], _RUNNERS_UP[headlines[0]]]
    intervals = _printable(scores.intervals())
    text = files(__package__).joinpath("report.html.j2").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(text).render(
        plan=plan,
        notes=notes,
        findings=findings,
        palette=palette,
        comparisons={
            tables.label(metric, n): charts.comparison(
                intervals.filter(metric=metric),
                _axis(metric, n),
                palette,
                metric not in RATING_ERRORS,
            )
            for metric in compared
        },
        tables=tables.overview(summary, n),
        histories={
            tables.label(metric, n): charts.by_history(
                _printable(by_history), metric, _axis(metric, n), palette
            )
            for metric in headlines
        },
        breakdowns=tables.breakdowns(by_history, n),
        **({} if sweep is None else _sweep(sweep, printable(next(iter(specs))), palette)),
        **_lists(scores, specs, last_exam, n, threads, palette),
        glossary=[metric for name, metric in METRICS.items() if name in summary.columns],
        specs={name: json.dumps(spec) for name, spec in specs.items()},
        version=version("nearkin"),
        folds=scores.folds,
        seed=plan.seed,
    )


def _axis(metric: str, n: int) -> str:
    return (
        f"{tables.label(metric, n)} ({'lower' if metric in RATING_ERRORS else 'higher'} is better)"
    )


def _printable(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(model=pl.Series(list(map(printable, frame["model"]))))


def _sweep(frame: pl.DataFrame, name: str, palette: dict[str, str]) -> dict[str, Any]:
    shown = [metric for metric in tables.SWEPT if metric in frame.columns]
    return {
        "swept": name,
        "sweeps": {METRICS[m].label: charts.sweep(frame, m, palette[name]) for m in shown},
        "sweep_table": tables.sweep(frame),
    }


def _lists(
    scores: Scores,
    specs: dict[str, Spec],
    exam: Exam,
    n: int,
    threads: int | None,
    palette: dict[str, str],
) -> dict[str, Any]:
    """The long tail and the sample users, both from the last fold."""
    last = {name: each[-1] for name, each in scores.outcomes.items()}
    listed = {
        name: outcome.exposure
        for name, outcome in last.items()
        if outcome.exposure is not None and outcome.exposure.any()
    }
    if not listed:
        return {}
    first = next(iter(listed))
    model = from_settings(specs[first], threads=threads).fit(exam.train)
    curves = {printable(name): counts for name, counts in listed.items()}
    return {
        "tail": charts.long_tail(exam.by_item.lengths, curves, palette),
        "sampled": printable(first),
        "samples": samples(model, exam, n),
    }
