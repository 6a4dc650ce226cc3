"""The settings that tuning tries for each kind of model, and where it starts."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from optuna import Trial

Spec = dict[str, Any]

_LIST_MEASURES = ("asymmetric", "cosine", "jaccard", "bm25", "log_likelihood")
_RATING_MEASURES = ("baseline_cosine", "cosine", "adjusted_cosine", "baseline_pearson", "pearson")
_KS = (10, 15, 20, 30, 45, 60, 100, 150, 200, 300, 450, 700, 1000)
_SHRINKAGES = (0, 1, 3, 10, 30, 100)
_HALF_LIVES = (1, 2, 4, 7, 14, 30, 60, 120, 365, 3650)


class Space(NamedTuple):
    """`draw` turns a trial into settings. `starts` are the parameters of the first trials."""

    draw: Callable[[Trial], Spec]
    starts: list[Spec]


def _step(trial: Trial, name: str, steps: tuple[int, ...]) -> int:
    """One of some ordered values. The sampler sees its place, so it knows which are close."""
    return steps[trial.suggest_int(name, 0, len(steps) - 1)]


def _between(trial: Trial, name: str, low: float, high: float, step: float) -> float:
    return round(trial.suggest_float(name, low, high, step=step), 6)


def _logarithmic(trial: Trial, name: str, low: float, high: float) -> float:
    return float(f"{trial.suggest_float(name, low, high, log=True):.2g}")


def _fading(trial: Trial, timed: bool) -> Spec:
    days = _step(trial, "fading", _HALF_LIVES) if timed else _HALF_LIVES[-1]
    return {} if days == _HALF_LIVES[-1] else {"half_life": days}


def ranker(model: str, timed: bool) -> Space:
    """User-based or item-based votes, or EASE."""

    def neighbors(trial: Trial) -> Spec:
        spec: Spec = {"similarity": trial.suggest_categorical("similarity", _LIST_MEASURES)}
        if spec["similarity"] == "asymmetric":
            # A user's own size scales all their votes alike.
            for name in ("beta", "gamma") if model == "user" else ("alpha", "beta", "gamma"):
                spec[name] = _between(trial, name, 0, 1, 0.05)
        elif spec["similarity"] in ("cosine", "jaccard"):
            spec["iuf"] = trial.suggest_categorical("iuf", (False, True))
        spec["k"] = _step(trial, "k", _KS)
        spec["amplify"] = _between(trial, "amplify", 0.6, 3, 0.1)
        spec["discount"] = _between(trial, "discount", -0.2, 0.4, 0.025)
        return {"model": model, **spec, **_fading(trial, timed)}

    def ease(trial: Trial) -> Spec:
        penalty = _logarithmic(trial, "regularization", 10, 10_000)
        return {"model": "ease", "regularization": penalty, **_fading(trial, timed)}

    common = {"fading": len(_HALF_LIVES) - 1} if timed else {}
    if model == "ease":
        return Space(ease, [common | {"regularization": penalty} for penalty in (300, 1000, 100)])
    common |= {"similarity": "asymmetric", "k": _KS.index(200)}  # type: ignore[dict-item]
    names = "alpha", "beta", "gamma", "amplify", "discount"
    starts = {
        "user": [(0.5, 0.7, 0.7, 1.5, 0.0), (0.5, 0.5, 0.5, 1.5, 0.1), (0.5, 0.5, 0.0, 2.0, 0.0)],
        "item": [(0.7, 0.3, 0.7, 1.0, 0.0), (0.5, 0.5, 0.0, 1.0, 0.0)],
    }
    return Space(neighbors, [common | dict(zip(names, s, strict=True)) for s in starts[model]])


def blend(rankers: dict[str, Spec]) -> Space:
    """Weights for these rankers, each scaled by its best score. The first has weight 1."""
    first, *others = rankers

    def draw(trial: Trial) -> Spec:
        weights = {first: 1.0} | {name: _between(trial, name, 0, 1.5, 0.05) for name in others}
        parts = [{"weight": weight, **rankers[name]} for name, weight in weights.items() if weight]
        if len(parts) == 1:
            return rankers[first]
        return {"model": "blend", "normalize": True, "parts": parts}

    pairs = [dict.fromkeys(others, 0.0) | {name: 0.4} for name in others]
    return Space(draw, [*pairs, dict.fromkeys(others, 0.7)])


def leaning(ranker: Space, start: Spec) -> Space:
    """The ranker's settings, and how far the default model leans on recency around it."""

    def draw(trial: Trial) -> Spec:
        return {
            "half_life": _step(trial, "half_life", _HALF_LIVES),
            "trend": _between(trial, "trend", 0, 1.5, 0.05),
            "prior": _logarithmic(trial, "prior", 1e-4, 10),
            "ranker": ranker.draw(trial),
        }

    days = start.get("half_life")
    days = days if isinstance(days, int | float) else _HALF_LIVES[-1]
    nearest = {
        "half_life": _HALF_LIVES.index(min(_HALF_LIVES, key=lambda d: abs(math.log(d / days)))),
        "trend": min(round(start.get("trend", 0) * 20) / 20, 1.5),
        "prior": min(max(start.get("prior", 0), 1e-4), 10),
    }
    starts = [each | nearest for each in ranker.starts]
    return Space(
        draw, [*starts, starts[0] | {"prior": 1e-4}, starts[0] | {"prior": 1e-4, "trend": 0}]
    )


def _predictor(model: str, start: tuple[str, int, float, int, float]) -> Space:
    def draw(trial: Trial) -> Spec:
        return {
            "model": model,
            "similarity": trial.suggest_categorical("similarity", _RATING_MEASURES),
            "k": _step(trial, "k", _KS[:9]),
            "amplify": _between(trial, "amplify", 1, 5, 0.25),
            "shrinkage": _step(trial, "shrinkage", _SHRINKAGES),
            "predictor": "baseline",
            "damping": _logarithmic(trial, "damping", 1e-4, 3),
        }

    similarity, k, amplify, shrinkage, damping = start
    places = {"k": _KS.index(k), "shrinkage": _SHRINKAGES.index(shrinkage)}
    return Space(
        draw, [places | {"similarity": similarity, "amplify": amplify, "damping": damping}]
    )


PREDICTORS = {
    "item": _predictor("item", ("cosine", 60, 2, 0, 0.06)),
    "user": _predictor("user", ("baseline_cosine", 60, 1, 30, 0.4)),
    "second item": _predictor("item", ("baseline_cosine", 30, 1.5, 10, 0.12)),
}
