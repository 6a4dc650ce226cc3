"""The search that settings ask for."""

from nearkin.data.corpus import Side
from nearkin.neighbors.approximate import Pruned
from nearkin.neighbors.search import Search
from nearkin.neighbors.settings import Settings


def search_for(side: Side, settings: Settings) -> Search:
    if settings.search == "exact" or not side.n_rows:
        return Search(side, settings)
    if settings.search == "prune":
        return Pruned(side, settings)
    from nearkin.neighbors import reduced  # Loads faiss and scikit-learn.

    kinds = {"svd": reduced.BySvd, "lsh": reduced.ByHash, "cluster": reduced.ByCluster}
    return kinds[settings.search](side, settings)
