"""What the neighbors in one sum have in common with the user, and what they say of a rating."""

from typing import NamedTuple

import numpy as np

from nearkin.data import Id
from nearkin.data.histories import Histories
from nearkin.explain.sums import in_common
from nearkin.kernels.attribution import shared_weights
from nearkin.kernels.sparse import Codes, Floats, Sparse
from nearkin.neighbors.breakdown import Breakdown, Contributions
from nearkin.signals.wording import Wording
from nearkin.text import counted

_NAMED = 2  # Items that a sentence names.
_LISTED = 5


class Shared(NamedTuple):
    item: Id
    title: str | None
    people: int


def shared(parts: Breakdown, history: Histories, item: int, wording: Wording) -> list[Shared]:
    """The user's own items that lead to this one, each with the number of people behind it."""
    if (group := _strongest(parts)) is None:
        return []
    if group.axis == "users":
        codes, people = _shared_with_users(group, history, item, wording)
    else:
        group = _leading_items(group, wording)
        codes, people = group.codes, in_common(group, history, item).astype(np.float64)
    items, listed = wording.items, codes.tolist()
    return list(map(Shared, items.list(listed), items.titles_of(listed), map(int, people)))


def rating_sentence(
    parts: Breakdown, history: Histories, item: int, wording: Wording
) -> str | None:
    """What the neighbors behind a prediction say, those who disliked the item included."""
    if (group := _strongest(parts)) is None:
        return None
    alike, pronouns = bool((group.similarities > 0).any()), wording.pronouns
    if group.axis == "users":
        tastes = f"tastes {'like' if alike else 'opposite to'} {pronouns['yours']}"
        if len(group.codes) < wording.min_people:
            return f"People with {tastes} rated it."
        people = counted(len(group.codes), "person", "people")
        return f"{people} with {tastes} rated it, {group.values.mean():.1f} on average."
    group = _leading_items(group, wording)
    group = group.where(
        np.flatnonzero(in_common(group, history, item) >= wording.min_people)[:_NAMED]
    )
    like = "It is like" if alike else "It is unlike"
    if not len(group.codes):
        return f"{like} items that {pronouns['you']} rated."
    names = " and ".join(wording.names(group.codes.tolist()))
    ratings = " and ".join(dict.fromkeys(f"{rating:g}" for rating in group.values))
    return f"{like} {names}, which {pronouns['you']} rated {ratings}."


def _strongest(parts: Breakdown) -> Contributions | None:
    """The group that counts most, without its opposites unless there are no others."""
    groups = [group for group in parts.groups if len(group.codes)]
    if parts.basis:  # A rating is better told by true neighbors than by learned weights.
        groups = [group for group in groups if group.search] or groups
    group = max(groups, key=lambda each: np.abs(each.amounts).sum(), default=None)
    if group is None or not (group.similarities > 0).any():
        return group
    return group.where(group.similarities > 0)


def _on_offer(codes: Codes, wording: Wording) -> np.ndarray:
    """The items on offer, if any is: a shop blocks such things as postage, which tell nothing."""
    offered = wording.available(codes)
    return offered if offered.any() else ~offered


def _leading_items(group: Contributions, wording: Wording) -> Contributions:
    group = group.where(_on_offer(group.codes, wording))
    return group.where(np.lexsort((group.codes, -np.abs(group.amounts).round(12)))[:_LISTED])


def _shared_with_users(
    group: Contributions, history: Histories, item: int, wording: Wording
) -> tuple[Codes, Floats]:
    corpus = history.corpus.evidence
    own = history.liking.indices[history.liked & (history.liking.indices != item)]
    own, pairs = own[_on_offer(own, wording)], corpus.data.pairs.take(group.codes)
    liked = pairs.with_values(corpus.preferences(pairs.values))
    voters = Sparse.one_row(np.arange(len(group.codes)))
    people = shared_weights(voters, Sparse.one_row(own), liked, corpus.data.n_items)
    # An item that everyone likes says little about these neighbors.
    rarity = np.log1p(corpus.data.n_users / corpus.items.rows.lengths[own].clip(1))
    best = np.argsort(-people * rarity, kind="stable")[: min(_LISTED, np.count_nonzero(people))]
    return own[best], people[best]
