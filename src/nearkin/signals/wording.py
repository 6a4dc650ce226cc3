"""The words that signals build their reasons from. They name items and counts, never a user."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from nearkin.data.histories import Histories
from nearkin.data.items import Items
from nearkin.kernels.attribution import leading
from nearkin.kernels.dots import NOTHING
from nearkin.kernels.sparse import Codes, Mask, Sparse
from nearkin.signals.summands import Summand

Voice = Literal["you", "they"]

_PRONOUNS = {
    "you": {"you": "you", "You": "You", "them": "you", "your": "your", "yours": "yours"},
    "they": {"you": "they", "You": "They", "them": "them", "your": "their", "yours": "theirs"},
}
_DID = "looked at", "saved", "picked out", "chose"  # By event type.
_AVAILABLE = 8  # Ranks the items on offer above such things as postage, which a shop blocks.


class Entries(NamedTuple):
    """Listed items that need a reason, with a row of the sources' contributions for each."""

    summand: Summand
    lists: Sparse
    contributions: Sparse

    @property
    def histories(self) -> Histories:
        return self.summand.histories


@dataclass(frozen=True)
class Wording:
    """No detail may rest on fewer than `min_people`. `voice` is how the user is referred to."""

    items: Items
    min_people: int = 3
    voice: Voice = "you"

    @property
    def pronouns(self) -> dict[str, str]:
        return _PRONOUNS[self.voice]

    def names(self, codes: list[int]) -> list[str]:
        distinct = list(set(codes))
        named = zip(
            distinct, self.items.list(distinct), self.items.titles_of(distinct), strict=True
        )
        names = {code: title or f"item {item}" for code, item, title in named}
        return [names[code] for code in codes]

    def available(self, codes: Codes) -> Mask:
        blocked = self.items.unavailable
        if not len(blocked):
            return np.ones(len(codes), np.bool_)
        return blocked.take(blocked.searchsorted(codes), mode="clip") != codes  # type: ignore[no-any-return]

    def leading_items(
        self, entries: Entries, in_order: bool = False
    ) -> tuple[list[str | None], list[str]]:
        """For each entry, up to two liked items that lead to it, and what the user did with them.

        The contributions go with the entries of `histories.liking`. With `in_order`, several
        people must have chosen the entry after each.
        """
        histories, sources = entries.histories, entries.contributions
        own = histories.liking
        groups = (1 + histories.types + _AVAILABLE * self.available(own.indices)) * histories.liked
        by_entry = Sparse(own.indptr, groups.astype(np.int32)).take(entries.lists.row_of_entries())
        evidence, people, timed = histories.corpus.evidence, self.min_people, NOTHING
        if in_order and evidence.data.times is not None:
            people, timed = max(people, 2), evidence.data.pairs.with_values(evidence.data.times)
        places = leading(
            sources, by_entry.indices, entries.lists.indices, evidence.items.rows, people, timed
        )
        found = places[places >= 0]
        names = iter(self.names(sources.indices[found].tolist()))
        texts = [
            None if first < 0 else next(names) if second < 0 else f"{next(names)} and {next(names)}"
            for first, second in places.tolist()
        ]
        if histories.corpus.rated or not len(found):
            return texts, ["liked"] * len(texts)
        return texts, [_DID[code] for code in (by_entry.indices[places[:, 0]] - 1) % _AVAILABLE % 4]

    def naming_items(self, entries: Entries, template: str) -> list[str]:
        """The template for each entry, or a sentence with no detail where none can be given."""
        pronouns = self.pronouns
        vague = (
            "It goes with what {you} rated."
            if entries.histories.corpus.rated
            else ("It goes with what {you} showed interest in.")
        )
        vague = vague.format_map(pronouns)
        named, deeds = self.leading_items(entries)
        around = {
            did: template.format(items="\0", did=did, **pronouns).split("\0") for did in set(deeds)
        }
        return [
            vague if items is None else items.join(around[did])
            for items, did in zip(named, deeds, strict=True)
        ]
