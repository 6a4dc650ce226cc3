"""Scoring candidate settings on data held back from a fold's training part."""

import json
from dataclasses import replace
from itertools import islice

import numpy as np

from nearkin.data import Data
from nearkin.errors import DataError
from nearkin.evaluation.experiment import Experiment
from nearkin.evaluation.fold import Fold
from nearkin.evaluation.options import Split
from nearkin.evaluation.outputs import predictions, top_lists
from nearkin.kernels.sparse import Floats
from nearkin.models import Corpus, Model, from_settings
from nearkin.tuning.spaces import Spec

_FOLDS = 10
_ENOUGH_PAIRS = 30_000
_KEPT_BYTES = 600_000_000


class Validation:
    """It sees only `train`. Candidates share one corpus per fold, and so their similarities."""

    def __init__(self, plan: Experiment, train: Data, most_users: int, threads: int | None) -> None:
        split = _like(plan, train).settled(train.times is not None)
        options = replace(plan.options, max_users=min(plan.options.max_users, most_users))
        inner = replace(plan, data=train, split=split, options=options)
        # Small data take several random folds, so that the choice does not rest on a few pairs.
        count = (
            min(4, -(-_ENOUGH_PAIRS * _FOLDS // len(train))) if split.method == "kfold" else None
        )
        try:
            self.exams: list[Fold] = list(islice(inner.folds(), count))
        except DataError as error:
            raise DataError(
                f"Tuning splits the training part again, and cannot. {error}"
            ) from error
        self.corpora = [Corpus(exam.train, threads) for exam in self.exams]
        self.timed = train.times is not None
        self._n = plan.options.n[0]
        self._scores: dict[str, float] = {}
        self.ratings: Floats = np.concatenate([exam.truth["ratings"].values for exam in self.exams])

    def fitted(self, spec: Spec, fold: int = -1) -> Model:
        corpus = self.corpora[fold]
        self._forget_oldest(corpus)
        return from_settings(spec, corpus.threads).fit(corpus)

    def _forget_oldest(self, corpus: Corpus) -> None:
        sizes = {name: sum(a.nbytes for a in arrays) for name, arrays in corpus.derived.items()}
        excess = sum(sizes.values()) - _KEPT_BYTES / len(self.corpora) - 64 * len(corpus.data)
        for name, size in sizes.items():
            if excess > 0:
                del corpus.derived[name]
                excess -= size

    def list_score(self, spec: Spec, metric: str) -> float:
        key = json.dumps([spec, metric], sort_keys=True)
        if key not in self._scores:
            cases = []
            for fold, exam in enumerate(self.exams):
                lists = top_lists(self.fitted(spec, fold), exam, exam.users("lists"), self._n)
                cases.append(lists.accuracy(exam, "lists", self._n)[metric])
            self._scores[key] = float(np.concatenate(cases).mean())
        return self._scores[key]

    def predictions(self, spec: Spec) -> Floats:
        parts = [predictions(self.fitted(spec, at), exam)[0] for at, exam in enumerate(self.exams)]
        return np.concatenate(parts)

    def rmse(self, predictions: Floats) -> float:
        errors = predictions.clip(*self.corpora[0].scale) - self.ratings
        return float(np.mean(errors**2) ** 0.5)


def _like(plan: Experiment, train: Data) -> Split:
    """A split of the training part that asks what the test will: the future, or random pairs."""
    split = plan.split
    if isinstance(split, Data):
        timed = split.times is not None and train.times is not None
        later = timed and np.min(split.times) >= np.max(train.times)  # type: ignore[arg-type]
        return Split("time", 2) if later else Split("kfold", _FOLDS)
    if split.method == "time":
        return Split("time", 2, days=split.days)
    return split if split.method == "leave-last-out" else Split("kfold", _FOLDS)
