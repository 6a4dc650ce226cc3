"""What every kind of list shares: from scores, through the rules, to results."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from nearkin.data import Id
from nearkin.errors import SettingError, in_field
from nearkin.kernels.sparse import Sparse
from nearkin.lists.per_user import NOBODY_APART, PerUser
from nearkin.lists.results import SOURCE_NAMES, Recommendations, Sources
from nearkin.lists.rules import Rules, is_per_user
from nearkin.lists.selection import Scored, Selector
from nearkin.validation import check


class Ranked(NamedTuple):
    """Each query's items and scores in the order of its list, and the source of each entry."""

    lists: Sparse
    sources: Sources


def length(n: int) -> int:
    """A list's length, checked."""
    if type(n) is int and n >= 0:
        return n
    with in_field("n"):
        return int(check("n", n, int))


class Listing:
    """One kind of list, of one length, under one set of rules. A subclass supplies the scores."""

    for_users = False

    def __init__(self, selector: Selector, n: int, rules: Rules) -> None:
        self.selector, self.items, self.n, self.rules = selector, selector.items, length(n), rules
        self.selection = selector.selection(rules)
        for name in () if self.for_users else ("only", "exclude"):
            if is_per_user(getattr(rules, name)):
                with in_field(name):
                    raise SettingError(
                        f"This list is for no user, so {name} takes one list of items."
                    )

    def rank(self, scored: Scored, seen: Sparse, apart: PerUser = NOBODY_APART) -> Ranked:
        """The list of each query. It holds nothing of that query's row of `seen`."""
        excluded = seen if apart.exclude is None else seen.beside(apart.exclude)
        lists = self.selection.top(scored, self.n, excluded, apart.only)
        sources = scored.sources(lists, self.selection.factors.values)
        return Ranked(lists, self.selection.promoted(lists.indices, sources))

    def for_batch(self) -> Self:
        self.selection = self.selection.for_batch()
        return self

    def results(
        self, ranked: Ranked, unknown_items: Sequence[Id] = (), unknown_users: Sequence[Id] = ()
    ) -> Recommendations:
        """A single query's list."""
        (_, items, scores), sources = ranked
        codes = items.tolist()
        ids, titles = self.items.list(codes), self.items.titles_of(codes)
        found = Recommendations.of(ids, scores.tolist(), SOURCE_NAMES[sources].tolist(), titles)
        if unknown_items or unknown_users or self.selection.unknown_pins:
            found.unknown_items = (*unknown_items, *self.selection.unknown_pins)
            found.unknown_users = tuple(unknown_users)
        return found
