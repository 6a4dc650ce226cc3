"""The public models, their registry, and saving them."""

from nearkin.data.corpus import Corpus
from nearkin.explain.explanation import Explanation
from nearkin.explain.sums import Sum, Term
from nearkin.lists.results import Neighbor, Prediction, Recommendation, Results
from nearkin.models.auto import Auto, fit
from nearkin.models.blend import Additive, Blend
from nearkin.models.container import is_saved_model
from nearkin.models.factors import Factors
from nearkin.models.knn import ItemKNN, UserKNN
from nearkin.models.model import Model
from nearkin.models.single import EASE, Baseline, Popular, SignalModel
from nearkin.models.specs import from_learned_state, from_settings, kinds, load, read_settings

__all__ = [
    "EASE",
    "Additive",
    "Auto",
    "Baseline",
    "Blend",
    "Corpus",
    "Explanation",
    "Factors",
    "ItemKNN",
    "Model",
    "Neighbor",
    "Popular",
    "Prediction",
    "Recommendation",
    "Results",
    "SignalModel",
    "Sum",
    "Term",
    "UserKNN",
    "fit",
    "from_learned_state",
    "from_settings",
    "is_saved_model",
    "kinds",
    "load",
    "read_settings",
]
