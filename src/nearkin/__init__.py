"""Nearkin: recommendations with reasons, from similar users and similar items."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nearkin import forks as forks  # It must see every fork from now on.

if TYPE_CHECKING:
    from nearkin.data import Data as Data
    from nearkin.datasets.demo import demo_data as demo_data
    from nearkin.datasets.synthetic import synthetic as synthetic
    from nearkin.errors import NearkinError as NearkinError
    from nearkin.evaluation.evaluation import evaluate as evaluate
    from nearkin.evaluation.options import Split as Split
    from nearkin.evaluation.splits import split as split
    from nearkin.evaluation.sweep import sweep_k as sweep_k
    from nearkin.io.export import export as export
    from nearkin.io.reading import read as read
    from nearkin.live import open as open
    from nearkin.models import EASE as EASE
    from nearkin.models import Additive as Additive
    from nearkin.models import Auto as Auto
    from nearkin.models import Baseline as Baseline
    from nearkin.models import Blend as Blend
    from nearkin.models import Factors as Factors
    from nearkin.models import ItemKNN as ItemKNN
    from nearkin.models import Model as Model
    from nearkin.models import Popular as Popular
    from nearkin.models import SignalModel as SignalModel
    from nearkin.models import UserKNN as UserKNN
    from nearkin.models import fit as fit
    from nearkin.models import from_settings as from_settings
    from nearkin.models import load as load
    from nearkin.neighbors.custom import register_measure as register_measure
    from nearkin.neighbors.similarities import similarities as similarities
    from nearkin.signals.base import ItemSignal as ItemSignal
    from nearkin.signals.base import Signal as Signal
    from nearkin.tuning.tuning import tune as tune

__version__ = "0.2.0"

# Names are imported on first use, so that `nearkin --help` loads neither Numba nor Polars.
_EXPORTS = {
    "data": "Data",
    "io.reading": "read",
    "datasets.demo": "demo_data",
    "io.export": "export",
    "datasets.synthetic": "synthetic",
    "errors": "NearkinError",
    "evaluation.evaluation": "evaluate",
    "evaluation.options": "Split",
    "evaluation.splits": "split",
    "evaluation.sweep": "sweep_k",
    "tuning.tuning": "tune",
    "live": "open",
    "models": "Additive Auto Baseline Blend EASE Factors ItemKNN Model Popular SignalModel UserKNN "
    "fit from_settings load",
    "signals.base": "ItemSignal Signal",
    "neighbors.custom": "register_measure",
    "neighbors.similarities": "similarities",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "distributed":
        return import_module("nearkin.distributed")
    if name not in _HOMES:
        raise AttributeError(f"module 'nearkin' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"nearkin.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "distributed"]
