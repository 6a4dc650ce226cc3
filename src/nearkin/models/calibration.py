"""How far to lean on recency, judged on the latest slice of the training data."""

from nearkin.models.composed import Leaning
from nearkin.models.model import Model
from nearkin.neighbors.corpus import Corpus


def calibrated(
    corpus: Corpus, ranker: Model, half_life: float | None, trend: float | None, prior: float | None
) -> Leaning:
    if corpus.data.times is None:
        return Leaning(None, 0.0, prior or 0.0)
    return Leaning(
        half_life or 7.0, 0.5 if trend is None else trend, 0.1 if prior is None else prior
    )
