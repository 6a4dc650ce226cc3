"""The nearest neighbors of every user or item, as one sparse matrix."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from nearkin.data import Ids
from nearkin.data.corpus import Axis, Corpus, Side
from nearkin.io.reading import read
from nearkin.kernels.sparse import Sparse
from nearkin.neighbors.search import Search
from nearkin.neighbors.searches import search_for
from nearkin.neighbors.settings import KNNSettings
from nearkin.validation import check

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


@dataclass(frozen=True)
class Similarities:
    """Row r of `matrix` holds the neighbors of `ids[r]`; column c stands for `ids[c]`."""

    matrix: "csr_matrix"
    numbering: Ids

    @classmethod
    def of(cls, table: Sparse, ids: Ids) -> "Similarities":
        from scipy.sparse import csr_matrix

        shape = len(ids), len(ids)
        return cls(csr_matrix((table.values, table.indices, table.indptr), shape), ids)

    @property
    def ids(self) -> list[Any]:
        return self.numbering.series.to_list()

    def to_frame(self) -> pl.DataFrame:
        """A row per pair: id, neighbor and similarity, nearest first."""
        pairs = self.matrix.tocoo()
        order = np.lexsort((pairs.col, -np.abs(pairs.data), pairs.row))
        take = self.numbering.take
        columns = take(pairs.row[order]), take(pairs.col[order]), pairs.data[order]
        return pl.DataFrame(dict(zip(("id", "neighbor", "similarity"), columns, strict=True)))

    def _repr_html_(self) -> str:
        return self.to_frame()._repr_html_()


def search_between(corpus: Corpus, between: Axis, settings: dict[str, Any]) -> Search:
    check("between", between, str, ("users", "items"))
    return search_for(Side(corpus, between), KNNSettings.of(settings))


def similarities(
    data: Any, between: Axis = "users", *, threads: int | None = None, **settings: Any
) -> Similarities:
    """The k nearest of every user or item. Takes the settings of `UserKNN` and `ItemKNN`."""
    search = search_between(Corpus(read(data), threads), between, settings)
    return Similarities.of(search.table, search.side.ids)
