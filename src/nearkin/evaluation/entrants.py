"""Who takes part in an evaluation: the given models, their exact twins, and the baselines."""

from collections import Counter
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

from nearkin.errors import SettingError
from nearkin.evaluation.plan import Plan
from nearkin.models import Auto, Model, from_settings
from nearkin.models.specs import KINDS
from nearkin.neighbors.settings import SEARCH_SETTINGS

Spec = dict[str, Any]

ALL_TIME, RECENT, BIASES = "Popular (all time)", "Popular (recent)", "Baseline (biases alone)"
BASELINES = (ALL_TIME, RECENT, BIASES)
_RECENT_DAYS = 7.0


def named(models: Any) -> dict[str, Spec]:
    """The settings of each model by name. Each is given as a model, a kind, a spec or a file."""
    if models is None:
        models = Auto()
    if isinstance(models, Mapping) and not isinstance(models.get("model"), str):
        entrants = {str(name): _model(model) for name, model in models.items()}
    else:
        single = isinstance(models, Mapping | str | PathLike) or not isinstance(models, Iterable)
        entrants = _with_names([_model(each) for each in ([models] if single else models)])
    if not entrants:
        raise SettingError("There is no model to evaluate. Give one, or None for the default.")
    for name in entrants.keys() & BASELINES:
        raise SettingError(f"{name!r} is the name of a baseline. Give the model another.")
    return {name: model.spec() for name, model in entrants.items()}


def _model(given: Any) -> Model:
    if isinstance(given, str) and given in KINDS:
        given = {"model": given}
    if isinstance(given, Mapping | str | PathLike):
        return from_settings(given)
    if not isinstance(given, Model):
        raise SettingError(f"models takes models such as nk.UserKNN(), not {given!r}.")
    return given


def _with_names(models: list[Model]) -> dict[str, Model]:
    """Each class's name, with the settings that tell models of one class apart."""
    names = []
    for model in models:
        spec = model.spec()
        siblings = [each.spec() for each in models if type(each) is type(model)]
        apart = [
            f"{key}={value}"
            for key, value in spec.items()
            if not isinstance(value, dict | list)
            and (key == "search" or any(each.get(key) != value for each in siblings))
        ]
        names.append(type(model).__name__ + (f"({', '.join(apart)})" if apart else ""))
    totals, so_far = Counter(names), Counter[str]()
    for place, name in enumerate(names):
        so_far[name] += 1
        names[place] += f" {so_far[name]}" * (totals[name] > 1)
    return dict(zip(names, models, strict=True))


def spelled_out(fitted: Model) -> Spec:
    """The model's spec, in which the default model names what it calibrated and its parts."""
    return fitted.pinned(with_parts=fitted.kind == "auto").spec()


def neighborhoods(spec: Any) -> list[Spec]:
    """The specs of the user-based and item-based models within a spec, to read or to change."""
    if isinstance(spec, dict) and spec.get("model") in ("user", "item"):
        return [spec]
    inner = spec.values() if isinstance(spec, dict) else spec if isinstance(spec, list) else ()
    return [found for each in inner for found in neighborhoods(each)]


def approximations(spec: Spec) -> list[Spec]:
    """The parts that search approximately, which may be the whole."""
    return [part for part in [*neighborhoods(spec), spec] if part.get("search", "exact") != "exact"]


def exact(spec: Any) -> Any:
    """The spec with exact search throughout."""
    if isinstance(spec, dict):
        return {key: exact(value) for key, value in spec.items() if key not in SEARCH_SETTINGS}
    return [exact(each) for each in spec] if isinstance(spec, list) else spec


def with_exact_twins(specs: dict[str, Spec]) -> dict[str, Spec]:
    """The models, and for any that searches approximately, the same with exact search."""
    everyone = dict(specs)
    for name, spec in specs.items():
        present = [exact(each) for each in everyone.values() if not approximations(each)]
        if exact(spec) not in present:
            twin = f"{name.partition('(')[0]}(search=exact)"
            everyone[f"{name}, exact" if twin in everyone else twin] = exact(spec)
    return everyone


def baselines(plan: Plan) -> dict[str, Spec]:
    specs: dict[str, Spec] = {}
    if "lists" in plan.tasks:
        specs[ALL_TIME] = {"model": "popular"}
        if plan.data.times is not None:
            specs[RECENT] = {"model": "popular", "window": _RECENT_DAYS}
    if "ratings" in plan.tasks:
        specs[BIASES] = {"model": "baseline"}
    return specs
