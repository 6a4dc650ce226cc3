"""`tune`, and what it returns."""

import json
from dataclasses import fields, replace
from importlib.util import find_spec
from typing import Any

import polars as pl

from nearkin import progress
from nearkin.errors import MissingExtraError
from nearkin.evaluation.evaluation import Evaluation
from nearkin.evaluation.experiment import Experiment
from nearkin.evaluation.fold import Fold
from nearkin.evaluation.options import Split
from nearkin.evaluation.verdict import compared
from nearkin.files import PathLike, replacing
from nearkin.models import Auto, Model, from_settings
from nearkin.text import counted
from nearkin.tuning.options import SearchOptions
from nearkin.tuning.validation import Choice, choose
from nearkin.validation import checked

TUNED, DEFAULT = "Tuned", "Default"
_CLAIMS = {"better": "helped", "level": "made no clear difference", "worse": "did harm"}


def tune(
    data: Any,
    seconds: float = SearchOptions.seconds,
    split: Split | str | None = None,
    test: Any = None,
    **options: Any,
) -> "Tuning":
    """Search for settings that beat the default beyond noise, and judge them on test data.

    seconds: How long to search. Fitting the default and judging the winner come on top.
    trials: Also stop after so many trials for lists, and as many for ratings. If these end before
        the time does, the result is the same on every run.
    objective: The metric that lists are tuned for. Ratings are tuned for RMSE.

    The other arguments are those of `evaluate`.
    """
    own = {f.name: options.pop(f.name) for f in fields(SearchOptions) if f.name in options}
    search = SearchOptions(**checked(SearchOptions, own | {"seconds": seconds}))
    if not find_spec("tomli_w"):
        raise MissingExtraError("Tuning", "tune")
    return Tuning(Experiment.of(data, split, test, options), search)


class Tuning:
    """`best` is an unfitted model, and `evaluation` sets it beside the default on test data."""

    def __init__(self, experiment: Experiment, options: SearchOptions) -> None:
        # Each random fold trains on the others' test data, so each needs a search of its own.
        # The first time window's training part is earlier than every test.
        nested = isinstance(experiment.split, Split) and experiment.split.method == "kfold"
        searches = experiment.n_folds if nested else 1
        options = replace(options, seconds=options.seconds / searches)
        self._choices: dict[str, list[Choice]] = {}
        self.best: Model
        default = Auto(threads=experiment.options.threads)

        def models_for(fold: Fold) -> dict[str, Model]:
            if nested or not self._choices:
                self._choices[fold.name] = choose(experiment, fold.train, options, advance)
                spec = {k: v for each in self._choices[fold.name] for k, v in each.settings.items()}
                self.best = (
                    from_settings(default.spec() | spec, default.threads) if spec else default
                )
            return {TUNED: self.best, DEFAULT: default}

        with progress.task("Tuning", searches * len(experiment.tasks)) as advance:
            self.evaluation = Evaluation(experiment, models_for)

    def to_frame(self) -> pl.DataFrame:
        """Each trial in order: fold, metric, what it changed, its score, seconds and settings."""
        rows = [
            (fold, choice.metric, changed, abs(score), seconds, json.dumps(spec))
            for fold, choices in self._choices.items()
            for choice in choices
            for changed, score, seconds, spec in choice.trials
        ]
        columns = ["fold", "metric", "changed", "score", "seconds", "settings"]
        return pl.DataFrame(rows, columns, orient="row")

    def to_toml(self) -> str:
        """The best settings, as `nk.from_settings` and `--settings` read them."""
        import tomli_w

        return tomli_w.dumps(self.best.spec())

    def save(self, path: PathLike) -> None:
        """Write the best settings to a TOML file."""
        with replacing(path) as file:
            file.write(self.to_toml().encode())

    def save_html(self, path: PathLike) -> None:
        """Write the report of `evaluation`."""
        self.evaluation.save_html(path)

    @property
    def verdict(self) -> str:
        """In plain words, what was chosen for each task, and what that gained on test data."""
        lines = []
        for at, choice in enumerate([*self._choices.values()][-1]):
            what = "ratings" if choice.metric == "rmse" else "lists"
            kept = "New settings" if choice.settings else "The default stays"
            lines.append(f"{kept} for {what}. {choice.reason}")
            if any(each[at].settings for each in self._choices.values()):
                column = self.evaluation.experiment.column(choice.metric)
                found = compared(self.evaluation.pooled, column, TUNED, DEFAULT, "the default")
                lines.append(f"On test data, tuning {_CLAIMS[found[0]]}: {found[1]}")
        return "\n".join(lines)

    def __str__(self) -> str:
        searched = f"{counted(len(self.to_frame()), 'trial')} on validation data"
        if len(self._choices) > 1:
            searched += ", in a search for each fold. The last fold's"
        return f"{self.evaluation}\n\n{self.verdict}\n\n{searched} chose:\n{self.best!r}"

    __repr__ = __str__
