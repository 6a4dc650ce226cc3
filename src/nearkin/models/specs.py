"""Models from their settings: those of a dict, a TOML file or a saved model."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nearkin.data import Data
from nearkin.data.corpus import Corpus
from nearkin.errors import FileError, SettingError, unknown
from nearkin.files import PathLike
from nearkin.models import container
from nearkin.models.additive import Additive
from nearkin.models.auto import Auto
from nearkin.models.baseline import Baseline
from nearkin.models.blend import Blend
from nearkin.models.ease import EASE
from nearkin.models.knn import ItemKNN, UserKNN
from nearkin.models.model import Model
from nearkin.models.popular import Popular

_CLASSES: tuple[type[Model], ...] = Auto, UserKNN, ItemKNN, EASE, Popular, Baseline, Blend, Additive
KINDS = {each.kind: each for each in _CLASSES}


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
    of_auto = {"ranker", "predictor", *Auto.schema.__annotations__}
    for_auto = given.keys() <= of_auto and not isinstance(given.get("predictor"), str)
    kind = given.pop("model", "auto" if for_auto else "user")
    if not isinstance(kind, str) or kind not in KINDS:
        raise unknown("model", kind, KINDS)
    threads = given.pop("threads", None) if threads is None else threads
    given.pop("threads", None)
    if kind in ("blend", "additive"):
        parts = given.pop("parts", None)
        if not isinstance(parts, list) or not all(isinstance(part, Mapping) for part in parts):
            raise SettingError("A blend needs parts: tables with a model and a weight each.")
        if extra := given.keys() - ({"normalize"} if kind == "blend" else set()):
            raise unknown("setting", min(extra), ["parts"] + ["normalize"] * (kind == "blend"))
        given["parts"] = [_weighted(dict(part)) for part in parts]
    if kind == "auto":
        given |= {role: from_settings(v) for role, v in given.items() if isinstance(v, Mapping)}
    return KINDS[kind](threads=threads, **given)


def _weighted(part: dict[str, Any]) -> tuple[Model, float]:
    weight = part.pop("weight", 1.0)
    return from_settings(part), weight


def load(path: PathLike, threads: int | None = None) -> Model:
    """A model that `save` wrote. Its arrays are mapped from the file, not copied."""
    meta, arrays = container.read(path)
    model = from_settings(meta["spec"], threads)
    derived = {
        name: tuple(arrays[f"{name}#{place}"] for place in range(count))
        for name, count in meta["derived"].items()
    }
    corpus = Corpus(Data.from_arrays(meta["data"], arrays), model.threads, derived)
    model._fitted = from_settings(meta["fitted"], threads).fit(corpus)._fitted
    return model
