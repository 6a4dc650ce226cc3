"""An evaluation as one HTML page, which needs no script and no network."""

import inspect
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import jinja2
import polars as pl

from nearkin.evaluation import tables
from nearkin.evaluation.metrics import RATING_ERRORS
from nearkin.evaluation.recommenders import ALL_TIME, BIASES, RECENT, spec_of
from nearkin.evaluation.report import charts
from nearkin.evaluation.report.samples import samples
from nearkin.text import printable

if TYPE_CHECKING:
    from nearkin.evaluation.evaluation import Evaluation

_DESCRIPTIONS = {
    "Auto": "Nearkin's default model. It adds up several kinds of evidence, such as what similar "
    "people chose and what sells, with weights that it learns from the training data.",
    "UserKNN": "Recommends what the most similar users liked.",
    "ItemKNN": "Recommends items that the same people chose as the user's own.",
    "EASE": "Learns how much each item in a history speaks for each other item.",
    "Factors": "Describes users and items by a few broad tastes: matrix factorization.",
    "Popular": "The same best sellers for everyone.",
    "Baseline": "Predicts ratings from averages alone.",
    "Blend": "A weighted sum of other models.",
    "Additive": "Predicts ratings as averages, corrected by other models.",
    ALL_TIME: "A yardstick: the all-time best sellers, for everyone.",
    RECENT: "A yardstick: the last week's best sellers, for everyone.",
    BIASES: "A yardstick: the average rating, plus how far the user and the item tend to differ.",
}


def render(result: "Evaluation", sweep: pl.DataFrame | None) -> str:
    """The page. `sweep` is that of the first model."""
    experiment, metrics = result.experiment, result.experiment.metrics
    summary, intervals, by_history = result.to_frame(), result.intervals(), result.by_history()
    headlines = list(experiment.headlines.values())
    measured = [metrics[column] for column in summary.columns[1:]]
    runner_up = experiment.column("mae" if headlines == ["rmse"] else "recall")

    def title(column: str) -> str:
        better = "lower" if column in RATING_ERRORS else "higher"
        return f"{metrics[column].label} ({better} is better)"

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    return environment.get_template("report.html.j2").render(
        result=result,
        name=experiment.options.name or experiment.data.report.source,
        colors=charts.colors(result.given),
        dashed=charts.CHOSEN,
        descriptions={name: _description(name, model) for name, model in result.given.items()},
        headlines=[metrics[column] for column in headlines],
        comparisons={
            title(c): charts.intervals(intervals.filter(metric=c), c not in RATING_ERRORS)
            for c in [*headlines, runner_up][:2]
        },
        overview=tables.overview(summary, experiment),
        histories={title(column): charts.by_history(by_history, column) for column in headlines},
        breakdowns=tables.breakdowns(by_history, experiment),
        **({} if sweep is None else _sweep(result, sweep)),
        **_lists(result),
        glossary={each.label.partition("@")[0]: each.meaning for each in measured},
        specs={name: repr(model) for name, model in result.given.items() if spec_of(model)},
        version=version("nearkin"),
    )


def _description(name: str, model: Any) -> str:
    """Ours by their class. Anyone else's by its docstring's first paragraph."""
    kind = type(model)
    if kind.__module__.startswith("nearkin."):
        return _DESCRIPTIONS.get(name) or _DESCRIPTIONS[kind.__name__]
    return " ".join(inspect.cleandoc(kind.__doc__ or "Your own model.").split("\n\n")[0].split())


def _sweep(result: "Evaluation", frame: pl.DataFrame) -> dict[str, Any]:
    metrics = tables.swept_metrics(frame, result.experiment)
    return {
        "sweeps": {m.label: charts.sweep(frame, c, result.models[0]) for c, m in metrics.items()},
        "sweep_table": tables.sweep(frame, result.experiment),
    }


def _lists(result: "Evaluation") -> dict[str, Any]:
    """The long tail and the sample users, both from the last fold."""
    exposures = {name: runs[-1].exposure for name, runs in result.pooled.runs.items()}
    listed = {name: each for name, each in exposures.items() if each is not None and each.any()}
    fold, n = result.last_fold, result.experiment.options.n[0]
    return {
        "tail": listed and charts.long_tail(fold.by_item.lengths, listed),
        "samples": result.models[0] in listed and samples(result.first_fit, fold, n),
    }
