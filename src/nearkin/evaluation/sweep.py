"""What the number of neighbors does to coverage, accuracy, diversity and cost."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from nearkin import progress
from nearkin.errors import SettingError
from nearkin.evaluation.experiment import Experiment
from nearkin.evaluation.fold import Fold
from nearkin.evaluation.options import Split
from nearkin.evaluation.pooling import PooledRuns
from nearkin.evaluation.recommenders import fresh, named
from nearkin.evaluation.runs import measured
from nearkin.models import Auto, Corpus, Model
from nearkin.validation import check

KS = (5, 10, 20, 50, 100, 200, 500)


def sweep_k(
    data: Any,
    model: Any = None,
    ks: Iterable[int] = KS,
    split: Split | str | None = None,
    test: Any = None,
    **options: Any,
) -> pl.DataFrame:
    """One row of metrics for each k, on the last fold. The arguments are those of `evaluate`."""
    model = next(iter(named(model).values()))
    ks = checked_ks(ks, model)
    experiment = Experiment.of(data, split, test, options)
    *_, fold = experiment.folds()
    return swept(fresh(model, experiment.options.threads).fit(fold.train), ks, experiment, fold)


def checked_ks(ks: Iterable[int], model: Any) -> list[int]:
    if not has_k(model):
        raise SettingError("This model has no k to sweep. Use the default, UserKNN or ItemKNN.")
    if not isinstance(ks, Iterable) or not (values := {check("k", k, int, least=1) for k in ks}):
        raise SettingError("A sweep takes a list of values of k, such as [10, 50, 200].")
    return sorted(values)


def has_k(model: Any) -> bool:
    if not isinstance(model, Model):
        return False
    try:
        return model.pinned().changed(k=1).spec() != model.pinned().changed(k=2).spec()
    except TypeError:  # A subclass that sets k itself.
        return False


def swept(fitted: Model, ks: list[int], experiment: Experiment, fold: Fold) -> pl.DataFrame:
    """Every neighborhood within the model takes each k in turn. All else stays as fitted."""
    runs, pooled = {}, PooledRuns(experiment)
    # The default's costly signals do not depend on k. Sharing them leaves no fit to measure.
    shares = type(fitted) is Auto
    with progress.task("Sweeping k", len(ks)) as advance:
        for k in ks:
            corpus = Corpus(fold.train, fitted.threads, fitted.corpus.derived) if shares else None
            runs[str(k)], _ = measured(fitted.pinned().changed(k=k), fold, experiment, True, corpus)
            advance(1)
    pooled.add(fold, runs)
    frame = pooled.summary().rename({"model": "k"}).cast({"k": pl.Int64})
    return frame.drop("fit_seconds", "memory_mb") if shares else frame
