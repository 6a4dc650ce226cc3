"""The models under evaluation, by name: the given ones, their exact twins, and the baselines."""

import copy
from collections import Counter
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

from nearkin.errors import SettingError
from nearkin.evaluation.experiment import Experiment
from nearkin.models import Auto, Baseline, Model, Popular, from_settings
from nearkin.neighbors.settings import SEARCH_SETTINGS

ALL_TIME, RECENT, BIASES = "Popular (all time)", "Popular (recent)", "Baseline (biases alone)"
BASELINES = (ALL_TIME, RECENT, BIASES)
_RECENT_DAYS = 7.0


def named(models: Any) -> dict[str, Any]:
    """Each model by name. One is given as an object, a kind, a spec or a settings file."""
    if models is None:
        models = Auto()
    if isinstance(models, Mapping) and not isinstance(models.get("model"), str):
        found = {str(name): _model(model) for name, model in models.items()}
    else:
        several = isinstance(models, Iterable) and not hasattr(models, "fit")
        several &= not isinstance(models, Mapping | str)
        found = _with_names([_model(each) for each in (models if several else [models])])
    if not found:
        raise SettingError("There is no model to evaluate. Give one, or None for the default.")
    for name in found.keys() & BASELINES:
        raise SettingError(f"{name!r} is the name of a baseline. Give the model another.")
    return found


def _model(given: Any) -> Any:
    if isinstance(given, str) and given.isidentifier():
        given = {"model": given}
    if isinstance(given, Mapping | str | PathLike):
        return from_settings(given)
    answers = hasattr(given, "recommend_many") or hasattr(given, "predict_many")
    if isinstance(given, type) or not (answers and hasattr(given, "fit")):
        raise SettingError(
            "models takes models such as nk.UserKNN(), or objects with fit(data) and "
            f"recommend_many(users, n), not {given!r}."
        )
    return given


def _with_names(models: list[Any]) -> dict[str, Any]:
    """Each class's name, with the settings that tell models of one class apart."""
    names = []
    for model in models:
        siblings = [spec_of(each) for each in models if type(each) is type(model)]
        apart = [
            f"{key}={value}"
            for key, value in spec_of(model).items()
            if isinstance(value, str | int | float)
            and (key == "search" or any(each.get(key) != value for each in siblings))
        ]
        names.append(type(model).__name__ + (f"({', '.join(apart)})" if apart else ""))
    totals, so_far = Counter(names), Counter[str]()
    for place, name in enumerate(names):
        so_far[name] += 1
        names[place] += f" {so_far[name]}" * (totals[name] > 1)
    return dict(zip(names, models, strict=True))


def spec_of(model: Any) -> dict[str, Any]:
    """The settings of one of Nearkin's models. Those of anyone else's are unknown."""
    return model.spec() if isinstance(model, Model) else {}


def fresh(model: Any, threads: int | None) -> Any:
    """A copy to fit, so that no fold learns from another and the caller's model stays as it is."""
    if isinstance(model, Model):
        model = model.unfitted()
        model.threads = threads or model.threads
    return _copied(model)


def _copied(value: Any, within: bool = False) -> Any:
    try:
        return copy.deepcopy(value)
    except TypeError:  # Locks, modules and connections cannot be copied, so they are shared.
        if within:
            return value
    twin = copy.copy(value)
    vars(twin).update({name: _copied(each, True) for name, each in vars(value).items()})
    return twin


def approximate_parts(spec: Any, name: str = "") -> list[dict[str, Any]]:
    """The specs within a spec that search approximately, innermost first."""
    if isinstance(spec, list):
        return [found for each in spec for found in approximate_parts(each)]
    if not isinstance(spec, dict):
        return []
    inner = [found for key, each in spec.items() for found in approximate_parts(each, key)]
    if spec.get("search", "exact") == "exact":
        return inner
    return [*inner, {"model": "item" if name == "item votes" else "user"} | spec]


def exact_twin(model: Model) -> Model:
    if all(part.get("rescore", True) for part in approximate_parts(model.spec())):
        return model.changed(search="exact")
    return model.changed(search="exact", rescore=True)


def with_exact_twins(models: dict[str, Any]) -> dict[str, Any]:
    """The models, and for any that searches approximately, the same with exact search."""
    everyone = dict(models)
    for name, model in models.items():
        if not approximate_parts(spec_of(model)):
            continue
        exact = [spec for spec in map(spec_of, everyone.values()) if not approximate_parts(spec)]
        if _without_search(spec_of(model)) not in map(_without_search, exact):
            twin = f"{name.partition('(')[0]}(search=exact)"
            everyone[f"{name}, exact" if twin in everyone else twin] = exact_twin(model)
    return everyone


def _without_search(spec: Any) -> Any:
    if isinstance(spec, dict):
        return {key: _without_search(v) for key, v in spec.items() if key not in SEARCH_SETTINGS}
    return list(map(_without_search, spec)) if isinstance(spec, list) else spec


def baselines(experiment: Experiment) -> dict[str, Model]:
    found: dict[str, Model] = {}
    if "lists" in experiment.tasks:
        found[ALL_TIME] = Popular()
        if experiment.data.times is not None:
            found[RECENT] = Popular(window=_RECENT_DAYS)
    if "ratings" in experiment.tasks:
        found[BIASES] = Baseline()
    return found
