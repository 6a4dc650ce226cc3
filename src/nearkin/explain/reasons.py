"""A sentence for each entry of a batch of lists, from the signal that gives it most."""

from collections.abc import Sequence

import numpy as np

from nearkin.kernels.sparse import Mask, Sparse
from nearkin.signals.scores import Part, Scores
from nearkin.signals.summands import Prior
from nearkin.signals.wording import Entries, Wording

_WORTH_SAYING = 0.2  # Beside popularity, as a share of what that gives.


def reasons(scores: Scores, lists: Sparse, wording: Wording) -> list[str | None]:
    """None where no signal speaks for the entry. A row's items are distinct, and -1 is unknown."""
    said: list[str | None] = [None] * len(lists.indices)
    groups = _pooled(scores.parts, lists)
    if not groups or not said:
        return said
    amounts = np.array([each.contributions.sums() for each in groups])
    popular = np.array([isinstance(each.summand, Prior) for each in groups])
    by_all = amounts[popular].sum(axis=0)
    personal = amounts * ~popular[:, None]
    # Popularity speaks where it gives more than the rest together, and the best of them follows.
    is_popular = by_all > personal.sum(axis=0).clip(0)
    speaks = personal.max(axis=0) > _WORTH_SAYING * by_all * is_popular
    leads = personal.argmax(axis=0)
    for place, entries in enumerate(groups):
        if entries.summand.signal.source == "history":  # The others then mostly echo the item.
            own = personal[place] > 0
            leads[own], speaks[own] = place, True
    for place, entries in enumerate(groups):
        if not popular[place]:
            for at, text in _spoken(entries, speaks & (leads == place), wording):
                said[at] = text
    if is_popular.any():
        for at, text in _spoken(groups[int(popular.argmax())], is_popular, wording):
            said[at] = text if said[at] is None else _both(text, said[at])
    return said


def _both(popular: str, personal: str | None) -> str:
    assert personal is not None
    if personal.startswith("Because "):
        return f"{popular[:-1]}, and {personal.removeprefix('Because ')}"
    return f"{popular} {personal}"


def _spoken(entries: Entries, chosen: Mask, wording: Wording) -> Sequence[tuple[int, str]]:
    places = np.flatnonzero(chosen)
    if not len(places):
        return ()
    if len(places) < len(chosen):
        entries = Entries(
            entries.summand, entries.lists.where(chosen), entries.contributions.take(places)
        )
    texts = entries.summand.signal.reasons(entries, wording)
    return list(zip(places.tolist(), texts, strict=True))


def _pooled(parts: Sequence[Part], lists: Sparse) -> list[Entries]:
    """The parts' contributions. Those that say the same of the same items are added up."""
    groups: dict[object, Entries] = {}
    for part in parts:
        summand, signal, rows = part.summand, part.summand.signal, part.contributions(lists)
        sources = getattr(summand, "sources", None)
        of_history = sources is not None and sources.indices is summand.histories.liking.indices
        key = (type(signal).reasons, signal.reason) if of_history else id(summand)
        if key in groups:
            rows = rows.with_values(rows.values + groups[key].contributions.values)
        groups[key] = Entries(summand, lists, rows)
    return list(groups.values())
