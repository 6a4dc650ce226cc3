"""The search that settings ask for."""

from nearkin.data.corpus import Side
from nearkin.neighbors.approximate import MinHashSearch, PrunedSearch
from nearkin.neighbors.search import Search
from nearkin.neighbors.settings import KNNSettings


def search_for(side: Side, settings: KNNSettings) -> Search:
    if settings.search == "exact" or not side.n_rows:
        return Search(side, settings)
    if settings.search == "prune":
        return PrunedSearch(side, settings)
    if settings.search == "lsh":
        return MinHashSearch(side, settings)
    from nearkin.neighbors import reduced  # Loads faiss and scikit-learn.

    if settings.search == "cluster":
        return reduced.ClusterSearch(side, settings)
    return (reduced.SvdSearch if settings.rescore else reduced.ReducedCosineSearch)(side, settings)
