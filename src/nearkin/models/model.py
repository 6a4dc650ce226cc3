"""The questions that every model answers."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from nearkin.data import Catalog, Data
from nearkin.data.corpus import Axis, Corpus, Queries, thread_count
from nearkin.errors import NotFittedError, SettingError
from nearkin.explain.explanation import Explanation, explanations
from nearkin.files import PathLike
from nearkin.io.history import History, as_list, entries_of, read_history
from nearkin.io.reading import read
from nearkin.lists import batches, shop
from nearkin.lists.results import SOURCES, Neighbors, Prediction, Recommendations
from nearkin.lists.view import View, length
from nearkin.models import container
from nearkin.neighbors.settings import Settings
from nearkin.signals.scorer import Finder, Scorer, one_target
from nearkin.validation import check, checked

Ids = Iterable[Any] | str | int | None

_OF_KNN = Settings.__annotations__.keys()


@dataclass(frozen=True)
class NoSettings: ...


def _required(item: Any) -> Any:
    if item is None:
        raise SettingError("Give an item too. With a history, name it: item=.")
    return item


class _Fitted(View):
    """A view, with those of the shop's lists beside it."""

    @cached_property
    def again(self) -> View:
        return View(self.scorer.companion("again", shop.BuyAgain), self.catalog, self.erased)

    def together(self, min_support: int) -> View:
        baskets = self.scorer.companion("baskets", shop.baskets_of)
        return View(shop.BoughtTogether(baskets, min_support), self.catalog)


class Model:
    """Settings, and after `fit` the arrays that answer queries. Threads may share a fitted model.

    Wherever a user is asked about, `history=` can stand in: {item: rating}, a list of items, or a
    list of (item, rating, time). With both, the history replaces that user's fitted one.
    """

    kind: ClassVar[str]
    schema: ClassVar[type] = NoSettings

    def __init__(self, *, threads: int | None = None, **settings: Any) -> None:
        self.threads = thread_count(threads)
        if misplaced := settings.keys() & _OF_KNN - self.schema.__annotations__.keys():
            raise SettingError(
                f"{min(misplaced)} is a setting of UserKNN and ItemKNN (--model user or item), "
                f"not of {type(self).__name__}."
            )
        self._given = checked(self.schema, settings)
        self._fitted: _Fitted | None = None
        self._check()

    def _check(self) -> None:
        """Refuse settings that make no sense together."""

    def scorer(self, corpus: Corpus) -> Scorer:
        """This model's fitted state on these data."""
        raise NotImplementedError

    def spec(self) -> dict[str, Any]:
        """The model's name and given settings, as JSON or TOML holds them."""
        given = {name: "none" if value is None else value for name, value in self._given.items()}
        return {"model": self.kind, **given}

    def __repr__(self) -> str:
        given = ", ".join(f"{name}={value!r}" for name, value in self._given.items())
        return f"{type(self).__name__}({given})"

    def fit(self, data: Any) -> Self:
        """Replace the fitted state. `data` is anything that `nk.read` takes."""
        corpus = data if isinstance(data, Corpus) else Corpus(read(data), self.threads)
        self._fitted = _Fitted(self.scorer(corpus))
        return self

    @property
    def _view(self) -> _Fitted:
        if self._fitted is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted. Call fit(data) first.")
        return self._fitted

    def __getstate__(self) -> dict[str, Any]:
        view = self._fitted
        state = view and (view.corpus, view.catalog, view.erased)
        return {**vars(self), "_fitted": state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if parts := state["_fitted"]:
            self._fitted = _Fitted(self.scorer(parts[0]), *parts[1:])

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    @property
    def data(self) -> Data:
        return self._view.data

    @property
    def catalog(self) -> Catalog:
        return self._view.catalog

    @property
    def corpus(self) -> Corpus:
        """The data with what is derived from them. Models fitted on it share that work."""
        return self._view.corpus

    @property
    def can_rank(self) -> bool:
        return self._view.scorer.ranks

    @property
    def can_predict(self) -> bool:
        return self._view.scorer.rates and self._view.corpus.rated

    @property
    def nbytes(self) -> int:
        """The memory that the pairs and everything built from them so far take."""
        groups = self.data.pairs, *list(self._view.corpus.derived.values())
        return sum(array.nbytes for arrays in groups for array in arrays)

    def warm(self) -> Self:
        """Build now what the first queries would."""
        self._view.scorer.warm()
        return self

    def pinned(self, *, with_parts: bool = False) -> Self:
        """An unfitted copy, with whatever this fit calibrated as given settings.

        `with_parts` also names the default model's ranker and predictor.
        """
        twin = copy.copy(self)
        twin._fitted = None
        if self._fitted is not None:
            twin._pin(self._fitted.scorer, with_parts)
        return twin

    def _pin(self, scorer: Scorer, with_parts: bool = False) -> None:
        """Take over what `scorer`, which this model made, has calibrated, or its parts too."""

    def masked(self, erased_users: Iterable[Any] = (), catalog: Catalog | None = None) -> Self:
        """The same fit, in which these users are unknown and nobody's neighbor."""
        view, twin = self._view, copy.copy(self)
        codes = self.data.users.codes(list(erased_users))
        erased = np.union1d(view.erased, codes[codes >= 0])
        twin._fitted = _Fitted(view.scorer, view.catalog if catalog is None else catalog, erased)
        return twin

    def finder(self, axis: Axis) -> Finder:
        """The search behind `similar_users` or `similar_items`."""
        return self._view.scorer.finder(axis)

    def save(self, path: PathLike) -> None:
        """Write one file, whole or not at all, which `nk.load` maps into memory."""
        view = self._view
        if len(view.erased):  # The file must hold nothing of them.
            self.pinned().fit(view.remaining_data()).save(path)
            return
        self.warm()
        meta, arrays = view.data.with_catalog(view.catalog).to_arrays()
        derived = dict(view.corpus.derived)
        for name, parts in derived.items():
            arrays |= {f"{name}#{place}": part for place, part in enumerate(parts)}
        counts = {name: len(parts) for name, parts in derived.items()}
        # With its parts spelled out, the file answers alike when a release changes the default's.
        specs = {"spec": self.spec(), "fitted": self.pinned(with_parts=True).spec()}
        container.write(path, {**specs, "data": meta, "derived": counts}, arrays)

    def recommend(
        self,
        user: Any = None,
        n: int = 10,
        *,
        history: History | None = None,
        exclude: Ids = None,
        only: Ids = None,
        category: str | Iterable[str] | None = None,
        exclude_seen: bool = True,
        variety: float = 0.0,
    ) -> Recommendations:
        """The n best items that pass the filters. `variety`, 0 to 1, favors less popular ones."""
        view = self._view
        filters = view.filters(exclude, only, category, exclude_seen, variety)
        return view.recommend(view.asker(user, history), n, filters)

    def predict(
        self, user: Any = None, item: Any = None, *, history: History | None = None
    ) -> Prediction:
        """The rating that the user would give."""
        view = self._view
        target = one_target(view.data.items.code(_required(item)))
        values, sources, support = view.predict(view.asker(user, history).query, target)
        return Prediction(float(values[0]), SOURCES[sources[0]], int(support[0]))

    def explain(
        self,
        user: Any = None,
        item: Any = None,
        *,
        history: History | None = None,
        variety: float = 0.0,
    ) -> Explanation:
        """Why the item has its score and predicted rating."""
        return self.explain_many(user, [_required(item)], history=history, variety=variety)[0]

    def explain_many(
        self,
        user: Any = None,
        items: Ids = (),
        *,
        history: History | None = None,
        variety: float = 0.0,
    ) -> list[Explanation]:
        """`explain` for several items, which finds the neighbors once."""
        view = self._view
        codes = [view.data.items.code(item) for item in as_list(items)]
        return explanations(view, view.asker(user, history).query, codes, variety)

    def similar_users(
        self, user: Any = None, n: int = 10, *, history: History | None = None
    ) -> Neighbors:
        """The n most similar users, whatever k is."""
        asker = self._view.asker(user, history)
        found = self._similar("users", asker.query, n)
        found.unknown_items, found.unknown_users = asker[1:]
        return found

    def similar_items(self, item: Any, n: int = 10) -> Neighbors:
        """The n most similar items that are available, whatever k is."""
        code = np.array([self.data.items.code(item)], np.int32)
        found = self._similar("items", self._view.scorer.items.queries(code), n)
        found.unknown_items = (item,) if code[0] < 0 else ()
        return found

    def _similar(self, axis: Axis, query: Queries, n: int) -> Neighbors:
        view = self._view
        found, common = view.nearest(axis, query, length(n))
        codes = found.indices.tolist()
        ids = (view.data.users if axis == "users" else view.data.items).list(codes)
        titles = [None] * len(codes) if axis == "users" else view.titles_of(codes)
        return Neighbors.of(ids, found.values.tolist(), common.tolist(), titles)

    def buy_again(
        self,
        user: Any = None,
        n: int = 10,
        *,
        history: History | None = None,
        exclude: Ids = None,
        only: Ids = None,
        category: str | Iterable[str] | None = None,
    ) -> Recommendations:
        """The user's own items, by how often and how lately they bought each."""
        view = self._view.again
        if history is None:
            asker = view.asker(user, None)
        else:
            history = list(entries_of(history))
            asker, lines = view.asker(user, history), read_history(view.data, history)
            assert isinstance(view.scorer, shop.BuyAgain)
            asker = asker._replace(query=view.scorer.habits_of(lines, asker.query))
        return view.recommend(asker, n, view.filters(exclude, only, category, False))

    def bought_together(
        self,
        items: Ids,
        n: int = 10,
        *,
        min_support: int = 2,
        exclude: Ids = None,
        only: Ids = None,
        category: str | Iterable[str] | None = None,
    ) -> Recommendations:
        """What shares at least `min_support` baskets with an item, or with the items of a cart."""
        view = self._view.together(check("min_support", min_support, int, least=1))
        cart = view.asker(None, as_list(items))
        return view.recommend(cart, n, view.filters(exclude, only, category))

    def predict_many(self, pairs: Any) -> pl.DataFrame:
        """user, item, prediction and source for each pair, in input order."""
        return batches.predict_many(self._view, pairs)

    def recommend_batches(
        self,
        users: Ids = None,
        n: int = 10,
        *,
        exclude: Ids = None,
        only: Ids = None,
        category: str | Iterable[str] | None = None,
        exclude_seen: bool = True,
        variety: float = 0.0,
        titles: bool = False,
        why: bool = False,
    ) -> Iterator[pl.DataFrame]:
        """Frames of user, rank, item, score and source, in bounded memory. None means everyone."""
        filters = self._view.filters(exclude, only, category, exclude_seen, variety)
        return batches.recommend_batches(self._view, users, length(n), filters, titles, why)

    def recommend_many(self, users: Ids = None, n: int = 10, **options: Any) -> pl.DataFrame:
        """`recommend_batches` in one frame."""
        return pl.concat(self.recommend_batches(users, n, **options))

    def buy_again_batches(
        self,
        users: Ids = None,
        n: int = 10,
        *,
        exclude: Ids = None,
        only: Ids = None,
        category: str | Iterable[str] | None = None,
        titles: bool = False,
    ) -> Iterator[pl.DataFrame]:
        """`buy_again` for many users, with the columns of `recommend_batches`."""
        view = self._view.again
        filters = view.filters(exclude, only, category, False)
        return batches.recommend_batches(view, users, length(n), filters, titles, False)

    def buy_again_many(self, users: Ids = None, n: int = 10, **options: Any) -> pl.DataFrame:
        """`buy_again_batches` in one frame."""
        return pl.concat(self.buy_again_batches(users, n, **options))

    def similar_items_batches(
        self, items: Ids = None, n: int = 10, *, titles: bool = False
    ) -> Iterator[pl.DataFrame]:
        """Frames of item, rank, neighbor, similarity and common. None means every item."""
        return batches.similar_batches(self._view, "items", items, length(n), titles)

    def similar_users_batches(self, users: Ids = None, n: int = 10) -> Iterator[pl.DataFrame]:
        """Frames of user, rank, neighbor, similarity and common. None means every user."""
        return batches.similar_batches(self._view, "users", users, length(n), False)
