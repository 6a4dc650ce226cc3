"""Models from their settings: those of a dict, a TOML file or a saved model."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from nearkin.data import Data
from nearkin.data.corpus import Corpus
from nearkin.errors import FileError, SettingError, unknown
from nearkin.files import PathLike
from nearkin.models import saving
from nearkin.models.auto import Auto
from nearkin.models.estimator import MODELS
from nearkin.models.model import Model
from nearkin.models.single import SignalModel
from nearkin.neighbors.settings import KNNSettings
from nearkin.signals.base import SIGNALS


def kinds() -> list[str]:
    """The names that `model` takes: those of models, then of signals, users' own included."""
    return [*MODELS, *(name for name in SIGNALS if name not in MODELS)]


def read_settings(path: PathLike) -> dict[str, Any]:
    """The keys of a TOML file."""
    try:
        return tomllib.loads(Path(path).expanduser().read_text("utf-8-sig"))
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise SettingError(f"{path} is not a TOML file of settings: {error}.") from error


def from_settings(settings: Mapping[str, Any] | PathLike, threads: int | None = None) -> Model:
    """An unfitted model from a TOML file or from `model.spec()`.

    Without a `model` key it is the default model, or `UserKNN` if any setting is only that one's.
    """
    if not isinstance(settings, Mapping | str | os.PathLike):
        raise SettingError(f"Settings are a dict or the path of a TOML file, not {settings!r}.")
    given = dict(settings if isinstance(settings, Mapping) else read_settings(settings))
    own_threads = given.pop("threads", None)
    for_auto = given.keys() <= Auto.accepted() and not isinstance(given.get("predictor"), str)
    kind = given.pop("model", "auto" if for_auto else "user")
    if not isinstance(kind, str) or kind not in kinds():
        error = unknown("model", kind, kinds())
        raise SettingError(f"{error} A model or signal of your own must be imported first.")
    if kind in MODELS:
        _refuse_misplaced(kind, given)
        model = cast(Model, MODELS[kind](**MODELS[kind].arguments_of(given, from_settings)))
    else:
        model = SignalModel(kind, **given)
    threads = own_threads if threads is None else threads
    return model if threads is None else model._with(threads=threads)


def _refuse_misplaced(kind: str, given: Mapping[str, Any]) -> None:
    own = Auto.accepted() if kind == "auto" else MODELS[kind].schema.__annotations__.keys()
    ours = MODELS[kind].__module__.startswith("nearkin.")
    if ours and (misplaced := given.keys() & KNNSettings.__annotations__.keys() - own):
        raise SettingError(
            f"{min(misplaced)} is a setting of the models 'user' and 'item', not of {kind!r}."
        )


def load(path: PathLike, threads: int | None = None) -> Model:
    """A model that `save` wrote."""
    return _restored(*saving.load(path, threads))


def from_learned_state(state: bytes, data: Data, threads: int | None = None) -> Model:
    """What `refit(data)` would give on the model that `state` came from."""
    return _restored(*saving.load_learned(state, data, threads))


def _restored(specs: dict[str, Any], corpus: Corpus) -> Model:
    given, fitted = (from_settings(specs[name], corpus.threads) for name in ("spec", "fitted"))
    return given._fitted_on(corpus, fitted)
