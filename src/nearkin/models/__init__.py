"""Models turn neighbors into ratings, rankings and explanations."""

from nearkin.data.corpus import Corpus
from nearkin.explain.explanation import Explanation, Sum, Term
from nearkin.lists.results import Neighbor, Prediction, Recommendation, Results
from nearkin.models.additive import Additive
from nearkin.models.auto import Auto, fit
from nearkin.models.baseline import Baseline
from nearkin.models.blend import Blend
from nearkin.models.container import is_saved_model
from nearkin.models.ease import EASE
from nearkin.models.knn import ItemKNN, UserKNN
from nearkin.models.model import Model
from nearkin.models.popular import Popular
from nearkin.models.specs import from_settings, load, read_settings

__all__ = [
    "EASE",
    "Additive",
    "Auto",
    "Baseline",
    "Blend",
    "Corpus",
    "Explanation",
    "ItemKNN",
    "Model",
    "Neighbor",
    "Popular",
    "Prediction",
    "Recommendation",
    "Results",
    "Sum",
    "Term",
    "UserKNN",
    "fit",
    "from_settings",
    "is_saved_model",
    "load",
    "read_settings",
]
