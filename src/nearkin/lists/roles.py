"""What a fit produces: one object for each role that the model can play."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from nearkin.data.corpus import Axis, Corpus, Queries
from nearkin.kernels.sparse import Sparse
from nearkin.ratings.base import Predictor
from nearkin.signals.base import Signal


class NeighborSearch(Protocol):
    """Anything that knows the nearest rows on one axis."""

    def nearest(self, queries: Queries, k: int, ordered: bool = False) -> Sparse: ...

    def warm(self) -> None: ...


@dataclass(frozen=True)
class Roles:
    """`signal` ranks, `predictor` rates, and `searches` find neighbors, its own axis first."""

    corpus: Corpus
    signal: Signal | None = None
    predictor: Predictor | None = None
    searches: Mapping[Axis, Callable[[], NeighborSearch]] = field(default_factory=dict)
    settled: Mapping[str, Any] = field(default_factory=dict)  # Arguments that the fit has chosen.
    weights: Mapping[str, float] = field(default_factory=dict)  # Of a sum's signals.
    is_default: bool = False  # Whether no settings of the user's say what is similar.
