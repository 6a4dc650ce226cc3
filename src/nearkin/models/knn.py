"""The neighborhood models, which apply just their settings."""

from typing import Any, ClassVar

from nearkin.data.corpus import Corpus
from nearkin.errors import SettingError, UnsupportedError
from nearkin.lists.roles import Roles
from nearkin.models.model import Model
from nearkin.neighbors.measures import measure_named
from nearkin.neighbors.searches import search_for
from nearkin.neighbors.settings import KNNSettings
from nearkin.ratings.predictor import ByNeighbors
from nearkin.signals.predicted import Predicted
from nearkin.signals.votes import ItemVotes, UserVotes


class _KNN(Model):
    schema = KNNSettings
    votes: ClassVar[type[UserVotes | ItemVotes]]

    def __init__(self, *, threads: int | None = None, **settings: Any) -> None:
        super().__init__(threads=threads, **settings)
        self.settings = KNNSettings.of(self.given)
        if self.settings.similarity is not None:
            measure_named(self.settings.similarity)
        for name in "half_life", "discount":
            if self.settings.rank_by == "rating" and getattr(self.settings, name):
                raise SettingError(
                    f"{name} weighs votes, not ratings. Use it with rank_by='votes'."
                )

    def build(self, corpus: Corpus) -> Roles:
        settings = self.settings
        by_rating = settings.rank_by == "rating"
        if by_rating and not corpus.rated:
            raise UnsupportedError(
                "rank_by='rating', which the textbook preset sets, needs ratings, but these data "
                "are events. Use rank_by='votes'."
            )
        votes = self.votes(corpus, settings)
        search, predictor = votes.search, ByNeighbors(votes.search)
        other = search.side.other
        searches = {votes.axis: lambda: search, other.axis: lambda: search_for(other, settings)}
        signal = Predicted(predictor, settings.preset != "textbook") if by_rating else votes
        return Roles(corpus, signal, predictor, searches)


class UserKNN(_KNN):
    """Recommends what similar users liked. The settings are in docs/formulas.md."""

    kind, votes = "user", UserVotes


class ItemKNN(_KNN):
    """Recommends items like those in the user's history. The settings are in docs/formulas.md."""

    kind, votes = "item", ItemVotes
