"""Matrix factorization, for lists and for ratings."""

from dataclasses import dataclass, replace
from typing import Any

from nearkin.data.corpus import Axis, Corpus
from nearkin.data.histories import Histories
from nearkin.kernels.lowrank import times_dense
from nearkin.kernels.sparse import Singles
from nearkin.lists.roles import Roles
from nearkin.models.single import OneSignal
from nearkin.ratings.factors import ByFactors
from nearkin.signals.factors import BroadTastes
from nearkin.validation import check

_RATING_FACTORS = 48


@dataclass(frozen=True)
class Embeddings:
    """Row r of `matrix` is the vector of `ids[r]`."""

    matrix: Singles
    ids: list[Any]


class Factors(OneSignal):
    """Ranks by a projection of the history, and predicts ratings by alternating least squares.

    A new history is folded in with no fit. The settings are in docs/formulas.md.
    """

    kind, signal_class, schema = "factors", BroadTastes, BroadTastes.schema

    def build(self, corpus: Corpus) -> Roles:
        given = self.schema(**self.given)
        predictor = ByFactors(corpus, given.factors or _RATING_FACTORS)
        return replace(super().build(corpus), predictor=predictor)

    def embeddings(self, axis: Axis = "items") -> Embeddings:
        """The vectors of "items" or "users". A list's score is the dot product of two of them."""
        view = self._view
        assert isinstance(view.signal, BroadTastes)
        left, right = view.signal.vectors
        if check("axis", axis, str, ("items", "users")) == "items":
            return Embeddings(right.steps * right.scales[:, None], view.data.items.series.to_list())
        users = view.user_codes(None)
        matrix = times_dense(Histories(view.corpus, users).tastes, left)
        return Embeddings(matrix, view.data.users.take(users).to_list())
