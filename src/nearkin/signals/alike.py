"""Items that the catalog describes alike. It is the only evidence for an item nobody has chosen."""

import copy
import string
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import groupby

import numpy as np

from nearkin.data.catalog import Catalog
from nearkin.data.corpus import Corpus, divide
from nearkin.data.features import describing, postings_of
from nearkin.data.histories import Histories
from nearkin.data.items import Items
from nearkin.data.words import folded
from nearkin.kernels.dots import best_dots
from nearkin.kernels.rowdots import row_dots
from nearkin.kernels.select import TopK
from nearkin.kernels.sparse import Codes, Floats, Mask, Sparse
from nearkin.kernels.sums import all_dots
from nearkin.lazy import lazy
from nearkin.signals.base import Signal
from nearkin.signals.scores import Part, Scores
from nearkin.signals.summands import Prior, Product
from nearkin.signals.wording import Entries, Wording

# What a new item scores if it is as like the history as the history's own items are, as a share
# of what the other signals give at most. Held-back data have no new items to calibrate it on. From
# about 0.4, new items displace more sales than they bring.
_NEW_SHARE = 0.25
_DAMPING = 0.75  # A term counts less by its total weight in the catalog, to this power.
_NAMED = 4
_EMPTY_WORDS = {"a", "an", "and", "at", "de", "for", "in", "la", "of", "on", "the", "to", "with"}


class _Targets:
    """The marked rows of a catalog, as items that a term leads to."""

    def __init__(self, items: Items, marked: Mask) -> None:
        features = self.features = items.catalog.features
        rows = np.flatnonzero(marked)
        postings = postings_of(features.rows.take(rows), features.width)
        self.damping = np.power(1 + features.totals, -_DAMPING, dtype=np.float64)
        values = postings.values * postings.spread(self.damping)
        self.postings = Sparse(postings.indptr, items.row_codes[rows][postings.indices], values)
        self.width = int(items.row_codes[rows].max(initial=0)) + 1

    @lazy
    def terms(self) -> Sparse:
        """For each item, the terms that lead to it."""
        return self.postings.transposed(self.width)


class _Likeness(Product):
    """The link of two items is a sum over their shared terms, so no table of links is held."""

    formula = "contribution = weight of the shared words, categories and attributes × preference"
    is_multiplied = True

    def __init__(
        self, signal: "Alike", histories: Histories, sources: Sparse, targets: _Targets
    ) -> None:
        super().__init__(signal, histories, sources, targets.postings, len(signal.items))
        self._targets, self._rows = targets, signal.items.rows
        rows = self._rows[sources.indices]
        self._described = Sparse(sources.indptr, rows, sources.filled).where(rows >= 0)

    @lazy
    def _profiles(self) -> Sparse:
        """Each history's terms."""
        features, nothing = self._targets.features, Sparse.blank(self.sources.n_rows)
        return all_dots(self._described, features.rows, features.width, nothing)[0]

    @lazy
    def _multiplied(self) -> tuple[Sparse, Floats]:
        return all_dots(self._profiles, self.matrix, self.width, self.histories.seen)

    @property
    def own_mean(self) -> Floats:
        """What each history's own items would score, on average."""
        weights = self._described.with_values(np.abs(self._described.values)).sums()
        return divide(self._profiles.sums(self._targets.damping, squared=True), weights)

    def links(self, lists: Sparse, size: int) -> Floats:
        sources, targets = self.sources.take(lists.row_of_entries()), self._targets
        rows, items = self._rows[sources.indices], sources.spread(lists.indices)
        return row_dots(targets.features.rows, rows, targets.terms, items)


class Alike(Signal):
    """Item j scores Σ weight(i) · Σ f(i, t) · f(j, t) / (1 + Σ f(·, t))^¾ over the history's
    items i and their terms t, where f are the catalog's `Features`.
    """

    name, source, from_people = "alike", "alike", False

    @classmethod
    def suits(cls, corpus: Corpus) -> bool:
        return corpus.data.catalog.features.width > 0

    @lazy
    def items(self) -> Items:
        return Items(self.corpus.data.items, self.corpus.data.catalog)

    def with_items(self, items: Items) -> Signal:
        twin, before = copy.copy(self), vars(self).get("items")
        twin.items = items
        if before is None or not items.catalog.describes_as(before.catalog):
            built = [name for name in ("_known", "_new") if vars(twin).pop(name, None)]
            vars(twin).pop("_shared", None)
            if before is not None and len(items) > items.n_known:
                built.append("_new")
            for name in built:  # Now, so that the next list need not wait.
                getattr(twin, name)
        return twin

    @lazy
    def _known(self) -> _Targets:
        return _Targets(self.items, self.items.row_codes < self.items.n_known)

    @lazy
    def _new(self) -> _Targets:
        return _Targets(self.items, self.items.row_codes >= self.items.n_known)

    def scores(self, histories: Histories) -> Scores:
        return Scores.of(_Likeness(self, histories, histories.every_item, self._known))

    def extension(self, histories: Histories, so_far: Scores) -> Scores | None:
        """New items, and the fitted ones that are like a history's new items."""
        if len(self.items) == self.items.n_known or not self._new.features.width:
            return None
        sources = histories.every_item
        summands = [_Likeness(self, histories, sources, self._new)]
        if (new := sources.indices >= self.items.n_known).any():
            summands.append(_Likeness(self, histories, sources.where(new), self._known))
        personal = [part for part in so_far.parts if not isinstance(part.summand, Prior)]
        most = sum((p.summand.largest * p.weights for p in personal), np.zeros(len(histories)))
        weights = divide(_NEW_SHARE * np.where(most > 0, most, 1), summands[0].own_mean)
        return Scores(histories, [Part(s, weights * (s.largest > 0)) for s in summands])

    def reasons(self, entries: Entries, wording: Wording) -> list[str]:
        amounts = entries.contributions
        offered = wording.available(amounts.indices) & (amounts.values > 0)
        order = np.lexsort((-amounts.values, ~offered, amounts.row_of_entries()))
        sources = amounts.indices[order[amounts.indptr[:-1]]].tolist()
        rows = self.items.rows
        pairs = zip(rows[sources].tolist(), rows[entries.lists.indices].tolist(), strict=True)
        return [
            f"Like {name}{self._shared(*pair)}."
            for name, pair in zip(wording.names(sources), pairs, strict=True)
        ]

    @lazy
    def _shared(self) -> Callable[[int, int], str]:
        return lru_cache(1 << 16)(partial(_in_common, self.items.catalog))

    def warm(self) -> None:
        if len(self.items.catalog):
            _ = self._known, self._new, self.items.catalog.features.postings

    @property
    def work(self) -> float:
        return min(10 * len(self.items), 200_000)


def _in_common(catalog: Catalog, first: int, second: int) -> str:
    """What two rows of the catalog share, as the end of a sentence."""
    a, b = catalog.entry(first), catalog.entry(second)
    same = [
        name.replace("_", " ")
        for name in describing(catalog.columns)
        if name in a and str(a[name]).lower() == str(b.get(name)).lower()
    ]
    theirs = {name.lower() for name in a["categories"]}
    if categories := [name for name in b["categories"] if name.lower() in theirs][:_NAMED]:
        same.append(f"{'categories' if categories[1:] else 'category'} ({', '.join(categories)})")
    clauses = [f"same {_joined(same[-_NAMED:])}"] if same else []
    if phrases := _shared_phrases(b["title"] or "", set(folded(a["title"] or "").split())):
        clauses.append(f"{_joined([f'“{phrase}”' for phrase in phrases[:_NAMED]])} in the name")
    return f": {', and '.join(clauses)}" if clauses else ""


def _shared_phrases(title: str, words: set[str]) -> list[str]:
    """The runs of a title's words that are among these, as the title spells them."""
    tokens = filter(None, (token.strip(string.punctuation) for token in title.split()))
    runs = groupby(tokens, lambda token: set(folded(token).split()) <= words)
    phrases = (" ".join(run) for shared, run in runs if shared)
    return list(dict.fromkeys(p for p in phrases if set(folded(p).split()) - _EMPTY_WORDS))


def _joined(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def alike_items(items: Items, codes: Codes, n: int) -> Sparse:
    """For each item, the n others whose descriptions have the highest cosine with its own.

    They come in no order. Code -1 has none, like an item that the catalog lacks.
    """
    features = items.catalog.features
    if not features.width or not n:
        return Sparse.blank(len(codes))
    rows = np.where(codes < 0, np.int32(-1), items.rows[codes])
    rule = TopK(min(n, len(items.catalog)))
    own = Sparse.column(rows).where(rows >= 0)
    found = best_dots(features.rows.take(rows), features.postings, features.shares, rule, own)
    firsts, seconds = found.spread(rows), found.indices
    # The postings of common terms are cut short, so the search's own sums may be too low.
    cosines = row_dots(features.rows, firsts, features.rows, seconds)
    cosines *= features.shares[firsts] * features.shares[seconds]
    return Sparse(found.indptr, items.row_codes[seconds], cosines.clip(max=1))
