"""`tune`, and what it returns."""

import json
from types import ModuleType
from typing import TYPE_CHECKING, Any

import polars as pl

from nearkin import progress
from nearkin.errors import MissingExtraError
from nearkin.evaluation.evaluation import Evaluation
from nearkin.evaluation.experiment import Experiment
from nearkin.evaluation.fold import Fold
from nearkin.evaluation.metrics import LIST_ACCURACY
from nearkin.evaluation.options import Split
from nearkin.evaluation.verdict import compared
from nearkin.files import PathLike, replacing
from nearkin.models import Model, from_settings
from nearkin.text import counted
from nearkin.tuning.spaces import Spec
from nearkin.tuning.validation import Validation
from nearkin.validation import check

if TYPE_CHECKING:
    from nearkin.tuning.search import Attempt

TUNED, DEFAULT = "Tuned", "Default"
_SHARE_FOR_LISTS = 0.65
_USERS_A_SECOND, _FEWEST_USERS = 80, 2000  # A longer search can afford a larger sample.


def tune(
    data: Any,
    seconds: float = 60,
    split: Split | str | None = None,
    test: Any = None,
    *,
    trials: int | None = None,
    objective: str = "ndcg",
    **options: Any,
) -> "Tuning":
    """Choose settings on validation data, then judge them on test data that the search never saw.

    seconds: How long to search. Judging the winner comes on top.
    trials: Also stop after so many trials for lists, and as many for ratings. If these end before
        the time does, the result is the same on every run.
    objective: The metric that lists are tuned for. Ratings are tuned for RMSE.

    The other arguments are those of `evaluate`.
    """
    seconds = check("seconds", seconds, float, least=0.1, most=1e7)
    trials = None if trials is None else check("trials", trials, int, least=1)
    check("objective", objective, str, tuple(LIST_ACCURACY))
    _search()
    plan = Experiment.of(data, split, test, options)
    return Tuning(plan, seconds, trials, objective, plan.options.threads)


def _search() -> ModuleType:
    try:
        import tomli_w  # noqa: F401

        from nearkin.tuning import search
    except ModuleNotFoundError as error:
        raise MissingExtraError("Tuning", "tune") from error
    return search


class Tuning:
    """`best` is an unfitted model, and `evaluation` sets it beside the default on test data."""

    def __init__(
        self,
        plan: Experiment,
        seconds: float,
        trials: int | None,
        objective: str,
        threads: int | None,
    ) -> None:
        self._plan, self._threads, self._trials, self._objective = plan, threads, trials, objective
        # Each random fold trains on the others' test data, so each needs a search of its own.
        # The first time window's training part is earlier than every test.
        nested = isinstance(plan.split, Split) and plan.split.method == "kfold"
        self._searches = plan.n_folds if nested else 1
        self._seconds = seconds / self._searches
        self._attempts: list[tuple[str, Attempt]] = []
        self._spec: Spec = {}
        with progress.task("Tuning", self._searches * len(plan.tasks)) as self._advance:
            self.evaluation = Evaluation(plan, self._models_for)
        del self._advance
        self.best: Model = from_settings(self._spec, threads)

    def _models_for(self, exam: Fold) -> dict[str, Model]:
        if not self._spec or self._searches > 1:
            self._spec = self._choose(exam)
        return {TUNED: from_settings(self._spec), DEFAULT: from_settings({})}

    def _choose(self, exam: Fold) -> Spec:
        search, plan = _search(), self._plan
        most_users = max(int(self._seconds * _USERS_A_SECOND), _FEWEST_USERS)
        validation = Validation(plan, exam.train, most_users, self._threads)
        spec: Spec = {"model": "auto"}
        shares = {"lists": _SHARE_FOR_LISTS, "ratings": 1 - _SHARE_FOR_LISTS}
        for task in plan.tasks:
            seconds = self._seconds * shares[task] / sum(shares[each] for each in plan.tasks)
            budget = search.Budget(seconds, self._trials, self._advance)
            if task == "lists":
                attempts = search.rankers(validation, self._objective, budget, plan.options.seed)
                spec |= max(attempts, key=lambda attempt: attempt.score).spec
            else:
                attempts = search.predictors(validation, budget, plan.options.seed)
                spec |= min(attempts, key=lambda attempt: attempt.score).spec
            self._attempts += [(exam.name, attempt) for attempt in attempts]
        return spec

    def to_frame(self) -> pl.DataFrame:
        """Each trial in order: fold, metric, model, its validation score, seconds and settings."""
        rows = [(fold, *each[:-1], json.dumps(each.spec)) for fold, each in self._attempts]
        return pl.DataFrame(
            rows, ["fold", "metric", "model", "score", "seconds", "settings"], orient="row"
        )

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
        """In plain words, whether tuning gained anything on test data."""
        metrics = [self._objective if task == "lists" else "rmse" for task in self._plan.tasks]
        claims = {"better": "helped", "level": "made no clear difference", "worse": "did harm"}
        pooled, columns = self.evaluation.pooled, map(self._plan.column, metrics)
        found = (compared(pooled, column, TUNED, DEFAULT, "the default") for column in columns)
        return "\n".join(f"Tuning {claims[standing]}: {evidence}" for standing, evidence in found)

    def __str__(self) -> str:
        searched = f"{counted(len(self._attempts), 'trial')} on validation data"
        if self._searches > 1:
            searched += ", in a search for each fold. The last fold's"
        return f"{self.evaluation}\n\n{self.verdict}\n\n{searched} chose:\n{self.best!r}"

    __repr__ = __str__
