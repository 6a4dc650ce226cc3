"""An explanation in words. It names items and counts, and never another user."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nearkin.data import Id
from nearkin.data.corpus import Queries
from nearkin.kernels.offers import count_common
from nearkin.kernels.sparse import Codes, Floats, Mask, Sparse
from nearkin.lists.view import View
from nearkin.signals.scorer import Parts, Voices
from nearkin.signals.votes import liking
from nearkin.text import counted

_NAMED = 2  # Items that a sentence names.
_LISTED = 5


class Shared(NamedTuple):
    item: Id
    title: str | None
    people: int


def worth_naming(view: View, items: Codes) -> Mask:
    """The items on offer, if any is: a shop blocks such things as postage, which tell nothing."""
    offered = ~np.isin(items, view.unavailable) if len(view.unavailable) else None
    return offered if offered is not None and offered.any() else np.ones(len(items), np.bool_)


def in_common(view: View, query: Queries, item: int, voices: Voices) -> Codes:
    """What each voice shares: items with the user, or users with the item."""
    side = view.scorer.users if voices.axis == "users" else view.scorer.items
    row = query.rows if voices.axis == "users" else side.rows.row(item)
    neighbors = Sparse(np.array([0, len(voices.codes)]), voices.codes)
    return count_common(row, neighbors, side.rows, side.n_columns)


class Bonds:
    """The items that a user and each user heard in these sums both like, worked out once."""

    def __init__(self, view: View, query: Queries, sums: Iterable[Parts]) -> None:
        self._view, self._own, self._sums = view, query.rows, sums

    def _liked(self, rows: Sparse) -> Mask:
        return liking(self._view.corpus, rows, None, None).filled > 0

    @cached_property
    def _table(self) -> tuple[Codes, Codes, Floats, Sparse]:
        heard = [v.codes for parts in self._sums for v in parts.voices if v.axis == "users"]
        users, mine = np.unique(np.concatenate(heard)), self._own.indices[self._liked(self._own)]
        mine = mine[worth_naming(self._view, mine)]
        place_of = np.zeros(self._view.data.n_items, np.int32)
        place_of[mine] = np.arange(1, len(mine) + 1)
        rows = self._view.data.pairs.take(users)
        places = Sparse(rows.indptr, place_of[rows.indices] - 1)
        # An item that everyone likes says little about these neighbors.
        rarity = np.log1p(self._view.data.n_users / self._view.scorer.users.column_lengths[mine])
        return users, mine, rarity, places.where((places.indices >= 0) & self._liked(rows))

    def most_telling(self, neighbors: Codes, but: int) -> tuple[Codes, Mask]:
        """A few of the user's items, and for each, which of these neighbors like it too."""
        users, mine, rarity, places = self._table
        shared = places.take(users.searchsorted(neighbors))
        counts = shared.column_counts(len(mine)) * (mine != but)
        best = np.argsort(-counts * rarity, kind="stable")[: min(_LISTED, np.count_nonzero(counts))]
        row_of = np.full(len(mine), len(best))
        row_of[best] = np.arange(len(best))
        likes = np.zeros((len(best) + 1, len(neighbors)), np.bool_)
        likes[row_of[shared.indices], shared.row_of_entries()] = True
        return mine[best], likes[:-1]


class Evidence:
    """What the neighbors in one sum have to say."""

    def __init__(self, view: View, query: Queries, item: int, parts: Parts, bonds: Bonds) -> None:
        self._view, self._query, self._item, self._parts = view, query, item, parts
        self._bonds, self._rated = bonds, view.corpus.rated
        groups = [group for group in parts.merged_voices() if len(group.codes)]
        self._voices = max(groups, key=lambda v: np.abs(v.contributions).sum(), default=None)
        self._alike = False
        if self._voices is not None:
            alike = self._voices.similarities > 0
            self._alike = bool(alike.any())
            self._voices = self._voices.where(alike) if self._alike else self._voices

    @cached_property
    def _likes(self) -> tuple[Codes, Mask]:
        assert self._voices is not None
        return self._bonds.most_telling(self._voices.codes, self._item)

    @cached_property
    def _leads(self) -> tuple[Voices, Codes]:
        """The user's own items that count most, and the users that each shares with the item."""
        assert self._voices is not None
        voices = self._voices.where(worth_naming(self._view, self._voices.codes))
        order = np.lexsort((voices.codes, -np.abs(voices.contributions).round(12)))
        voices = voices.where(order[:_LISTED])
        return voices, in_common(self._view, self._query, self._item, voices)

    @cached_property
    def shared(self) -> list[Shared]:
        if self._voices is None:
            return []
        if self._voices.axis == "users":
            codes, people = self._likes[0].tolist(), self._likes[1].sum(axis=1)
        else:
            codes, people = self._leads[0].codes.tolist(), self._leads[1]
        columns = self._view.data.items.list(codes), self._view.titles_of(codes), people.tolist()
        return [Shared(*fields) for fields in zip(*columns, strict=True)]

    def _name(self, place: int) -> str:
        item, title, _ = self.shared[place]
        return title or f"item {item}"

    def sentence(self, source: str, min_people: int) -> str:
        if self._voices is None:
            return self._without_neighbors(source, min_people)
        said = (
            self._by_users(min_people)
            if self._voices.axis == "users"
            else self._by_items(min_people)
        )
        if source == "popular":
            return f"{self._popular(min_people)} {said}"
        return said

    def _by_users(self, min_people: int) -> str:
        assert self._voices is not None
        count, verb = len(self._voices.codes), "rated" if self._rated else "chose"
        tastes = "tastes like yours" if self._alike else "tastes opposite to yours"
        if count < min_people:
            liked = self._rated and self._view.corpus.preferences(self._voices.values).all()
            return f"People with {tastes} {'liked' if liked else verb} it."
        people = counted(count, "person", "people")
        verdict = f"rated it {self._voices.values.mean():.1f}" if self._rated else "chose it"
        names: list[str] = []
        sharing = np.ones(count, np.bool_)
        for place, likes in enumerate(self._likes[1] if self._alike else ()):
            # A second item is named only if most of those who like the first like it too.
            least = max(min_people, sharing.sum() / 2 if names else 1)
            if len(names) < _NAMED and (sharing & likes).sum() >= least:
                names.append(self._name(place))
                sharing = sharing & likes
        if not names:
            return f"{people} with {tastes} {verdict}."
        share = "shares" if sharing.sum() == 1 else "share"
        bond = f"{share} your {'liking for' if self._rated else 'choice of'} {' and '.join(names)}"
        if sharing.all():
            return f"{people} who {bond} {verdict}."
        return f"{people} with {tastes} {verdict}; {sharing.sum():,} of them {bond}."

    def _by_items(self, min_people: int) -> str:
        voices, common = self._leads
        places = np.flatnonzero(common >= min_people)[:_NAMED].tolist()
        like = "It is like" if self._alike else "It is unlike"
        if not places:
            return f"{like} items that you {'rated' if self._rated else 'chose'}."
        names = " and ".join(
            f"{self._name(at)} ({counted(int(common[at]), 'person', 'people')} in common)"
            for at in places
        )
        ratings = " and ".join(dict.fromkeys(f"{voices.values[at]:g}" for at in places))
        return f"{like} {names}, which you {f'rated {ratings}' if self._rated else 'chose'}."

    def _popular(self, min_people: int) -> str:
        users = self._view.scorer.items.rows.row(self._item)
        count = int(np.count_nonzero(liking(self._view.corpus, users, None, None).filled))
        lately = "It is popular lately" if self._parts.recent else "It is popular"
        if count < max(min_people, 1):
            return f"{lately}."
        verb = "liked" if self._rated else "chose"
        ever = " in all" if self._parts.recent else ""
        return f"{lately}: {counted(count, 'person', 'people')} {verb} it{ever}."

    def _without_neighbors(self, source: str, min_people: int) -> str:
        if source == "popular":
            return self._popular(min_people)
        cause = {
            "unknown_user": "Nothing is known about this user",
            "unknown_item": "Nothing is known about this item",
        }.get(source, "No neighbor has anything to say about it")
        estimated = self._rated and self._view.scorer.rates
        return f"{cause}{', so the rating is a rough estimate' if estimated else ''}."
