"""A model's questions, asked of a store."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from nearkin.lists.results import Neighbors, Recommendations
from nearkin.live.snapshot import Snapshot
from nearkin.models import Explanation, Model, Prediction


class Queries:
    """Single queries never wait for a refresh. Batch queries refresh first."""

    snapshot: Snapshot

    def refresh(self) -> int:
        raise NotImplementedError

    @property
    def model(self) -> Model:
        """The model of the last refresh, less erased users and unavailable items."""
        return self.snapshot.model

    def _about(self, user: Any, options: dict[str, Any]) -> Model:
        """The model to ask, with the user's newest history put into `options`."""
        snapshot = self.snapshot
        options["history"] = snapshot.history(user, options.get("history"))
        return snapshot.model

    def _refreshed(self) -> Model:
        self.refresh()
        return self.model

    def recommend(self, user: Any = None, n: int = 10, **options: Any) -> Recommendations:
        """See `Model.recommend`."""
        return self._about(user, options).recommend(user, n, **options)

    def predict(self, user: Any = None, item: Any = None, **options: Any) -> Prediction:
        """See `Model.predict`."""
        return self._about(user, options).predict(user, item, **options)

    def explain(self, user: Any = None, item: Any = None, **options: Any) -> Explanation:
        """See `Model.explain`."""
        return self._about(user, options).explain(user, item, **options)

    def explain_many(self, user: Any = None, items: Any = (), **options: Any) -> list[Explanation]:
        """See `Model.explain_many`."""
        return self._about(user, options).explain_many(user, items, **options)

    def similar_users(self, user: Any = None, n: int = 10, **options: Any) -> Neighbors:
        """See `Model.similar_users`."""
        return self._about(user, options).similar_users(user, n, **options)

    def buy_again(self, user: Any = None, n: int = 10, **options: Any) -> Recommendations:
        """See `Model.buy_again`."""
        return self._about(user, options).buy_again(user, n, **options)

    def similar_items(self, item: Any, n: int = 10) -> Neighbors:
        """See `Model.similar_items`."""
        return self.model.similar_items(item, n)

    def bought_together(self, items: Any, n: int = 10, **options: Any) -> Recommendations:
        """See `Model.bought_together`."""
        return self.model.bought_together(items, n, **options)

    def predict_many(self, pairs: Any) -> pl.DataFrame:
        return self._refreshed().predict_many(pairs)

    def recommend_many(self, *args: Any, **options: Any) -> pl.DataFrame:
        return self._refreshed().recommend_many(*args, **options)

    def buy_again_many(self, *args: Any, **options: Any) -> pl.DataFrame:
        return self._refreshed().buy_again_many(*args, **options)

    def recommend_batches(self, *args: Any, **options: Any) -> Iterator[pl.DataFrame]:
        return self._refreshed().recommend_batches(*args, **options)

    def buy_again_batches(self, *args: Any, **options: Any) -> Iterator[pl.DataFrame]:
        return self._refreshed().buy_again_batches(*args, **options)

    def similar_items_batches(self, *args: Any, **options: Any) -> Iterator[pl.DataFrame]:
        return self._refreshed().similar_items_batches(*args, **options)

    def similar_users_batches(self, *args: Any, **options: Any) -> Iterator[pl.DataFrame]:
        return self._refreshed().similar_users_batches(*args, **options)
