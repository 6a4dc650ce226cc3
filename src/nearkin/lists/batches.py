"""Answers for many users or items at once, as a stream of frames that threads fill in order."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from nearkin import progress
from nearkin.data import Ids, Items
from nearkin.data.corpus import Side
from nearkin.data.ids import id_texts
from nearkin.forks import require_polars
from nearkin.io.history import as_id_series
from nearkin.io.reading import read_pairs
from nearkin.kernels import threads
from nearkin.kernels.sparse import Codes, Sparse, grouped
from nearkin.lists.listing import Listing, length
from nearkin.lists.per_user import PerUser
from nearkin.lists.personal import Personal
from nearkin.lists.reasons import public_wording, reasons
from nearkin.lists.results import SOURCES
from nearkin.lists.rules import Rules
from nearkin.lists.selection import ranks
from nearkin.lists.shop import BoughtTogether, BuyAgain
from nearkin.lists.similar import SimilarItems, nearest_users
from nearkin.lists.view import View
from nearkin.neighbors.search import BLOCK_WORK

_FRAME_ROWS = 200_000
_ROW_WORK = 100
_SOURCE_NAMES = pl.Series(SOURCES)

# Some subjects' lists, and further columns with a cell for each entry.
Block = tuple[Sparse, dict[str, Any]]
Frames = Iterator[pl.DataFrame]


def ids_like(ids: Ids, given: pl.Series) -> pl.Series:
    """The given ids in the type of the model's own, where they all fit in it."""
    texts = id_texts(given)
    if ids.integer:
        numbers = texts.cast(ids.series.dtype, strict=False)
        if numbers.cast(pl.String).equals(texts):
            return numbers
    return texts


def _frames(
    view: View,
    subjects: pl.Series,
    block: Callable[[int, int], Block],
    work_each: float,
    names: tuple[str, str],
    listed: Ids | Items,
    titles: bool,
) -> Frames:
    """Run short blocks on threads, and gather them into frames of a bounded size.

    `names` are those of the columns for the `listed` ids and for their scores.
    """
    count, cores = len(subjects), view.corpus.threads
    size = max(min(int(BLOCK_WORK / (work_each + 1)), count // cores // 4 + 64), 1)
    spans = threads.spans(count, size) or [(0, 0)]

    def frame(blocks: list[Block], first: int) -> pl.DataFrame:
        lists = Sparse.stack([each[0] for each in blocks])
        columns = {
            subjects.name: subjects.gather(lists.row_of_entries() + first),
            "rank": ranks(lists),
            names[0]: listed.take(lists.indices),
            names[1]: lists.values,
        }
        for name in blocks[0][1]:
            parts = [each[1][name] for each in blocks]
            texts = isinstance(parts[0], list)
            columns[name] = (
                pl.Series(name, list(chain(*parts)), pl.String) if texts else np.concatenate(parts)
            )
        if "source" in columns:
            columns["source"] = _SOURCE_NAMES.gather(columns["source"])
        if titles and isinstance(listed, Items):
            why = {"why": columns.pop("why")} if "why" in columns else {}
            columns |= {"title": listed.titles.gather(lists.indices), **why}
        return pl.DataFrame(columns)

    held: list[Block] = []
    first = rows = 0
    with progress.task(f"Listing for each {subjects.name}", count) as advance:
        for (start, stop), part in zip(spans, threads.stream(block, spans, cores), strict=True):
            held.append(part)
            rows += len(part[0].indices)
            advance(stop - start)
            if rows >= _FRAME_ROWS or stop == count:
                yield frame(held, first)
                held, first, rows = [], stop, 0


def _users(view: View, given: Any) -> tuple[Codes, pl.Series]:
    """The codes and ids of the given users, or of everyone."""
    require_polars("A batch")
    given = None if given is None else as_id_series(given)
    codes, known = view.user_codes(given), view.data.users
    return codes, (known.take(codes) if given is None else _echo(known, codes, given)).alias("user")


def _items(items: Items, given: Any, count: int) -> tuple[Codes, pl.Series]:
    """The codes and ids of those of the given items that are known, or of the first `count`."""
    require_polars("A batch")
    codes = np.arange(count, dtype=np.int32) if given is None else items.codes(as_id_series(given))
    return codes[codes >= 0], items.take(codes[codes >= 0]).alias("item")


def _work(listing: Listing, scoring: float) -> float:
    """The steps for one list. A cap may rule out most items for each, which takes memory too."""
    rows = min(listing.n, len(listing.items))
    return scoring + rows * _ROW_WORK + (len(listing.items) if listing.rules.cap else 0)


def recommend(view: View, users: Any, n: int, rules: Rules, titles: bool, why: bool) -> Frames:
    codes, ids = _users(view, users)
    listing, apart = Personal(view, n, rules).for_batch(), PerUser.of_users(rules, view.items, ids)
    wording = public_wording(view, rules)
    listing.signal.warm()

    def block(start: int, stop: int) -> Block:
        scored = listing.scored(view.histories(codes[start:stop]))
        lists, sources = listing.of(scored, apart.span(start, stop))
        said = {"why": reasons(view, listing, scored, lists, wording)} if why else {}
        return lists, {"source": sources, **said}

    work = _work(
        listing, listing.signal.work + why * 10 * _ROW_WORK * min(listing.n, len(view.items))
    )
    return _frames(view, ids, block, work, ("item", "score"), view.items, titles)


def buy_again(view: View, users: Any, n: int, rules: Rules, titles: bool) -> Frames:
    codes, ids = _users(view, users)
    listing, apart = BuyAgain(view, n, rules).for_batch(), PerUser.of_users(rules, view.items, ids)

    def block(start: int, stop: int) -> Block:
        lists, sources = listing.of_users(codes[start:stop], apart.span(start, stop))
        return lists, {"source": sources}

    work = _work(listing, _ROW_WORK * len(view.data) / max(view.data.n_users, 1))
    return _frames(view, ids, block, work, ("item", "score"), view.items, titles)


def bought_together(view: View, items: Any, n: int, rules: Rules, titles: bool) -> Frames:
    listing = BoughtTogether(view, n, rules).for_batch()
    codes, ids = _items(listing.items, items, listing.items.n_known)

    def block(start: int, stop: int) -> Block:
        lists, sources = listing.of(Sparse.column(codes[start:stop]))
        return lists, {"source": sources}

    work = _work(listing, listing.baskets.work)
    return _frames(view, ids, block, work, ("neighbor", "score"), listing.items, titles)


def similar_items(view: View, items: Any, n: int, rules: Rules, titles: bool) -> Frames:
    codes, ids = _items(view.items, items, len(view.items))
    listing = SimilarItems(view, n, rules).for_batch()
    listing.warm()

    def block(start: int, stop: int) -> Block:
        (lists, sources), common = listing.of(codes[start:stop])
        promoted = {"source": sources} if rules.pin is not None or rules.boost else {}
        return lists, {"common": common, **promoted}

    work = _work(listing, _pairs_each(view.side("items")))
    return _frames(view, ids, block, work, ("neighbor", "similarity"), view.items, titles)


def similar_users(view: View, users: Any, n: int) -> Frames:
    codes, side, n = _users(view, users)[0], view.side("users"), length(n)
    view.search("users").warm()

    def block(start: int, stop: int) -> Block:
        lists, common = nearest_users(view, side.queries(codes[start:stop]), n)
        return lists, {"common": common}

    ids, work = (
        side.ids.take(codes).alias("user"),
        _pairs_each(side) + min(n, side.n_rows) * _ROW_WORK,
    )
    return _frames(view, ids, block, work, ("neighbor", "similarity"), side.ids, False)


def _pairs_each(side: Side) -> float:
    return float(np.square(side.column_lengths, dtype=np.float64).sum()) / max(side.n_rows, 1)


def predict_many(view: View, pairs: Any) -> pl.DataFrame:
    require_polars("A batch")
    given = read_pairs(pairs)
    users, items = view.user_codes(given["user"]), view.data.items.codes(given["item"])
    askers, targets, order = grouped(users, items)
    predicted, origins, _ = view.predict(view.histories(askers).goal, targets)
    values, sources = np.empty_like(predicted), np.empty_like(origins)
    values[order], sources[order] = predicted, origins
    return pl.DataFrame(
        {
            "user": _echo(view.data.users, users, given["user"]),
            "item": _echo(view.data.items, items, given["item"]),
            "prediction": values,
            "source": _SOURCE_NAMES.gather(sources),
        }
    )


def score_many(view: View, pairs: Any) -> pl.DataFrame:
    require_polars("A batch")
    given = read_pairs(pairs)
    users, items = view.user_codes(given["user"]), view.items.codes(given["item"])
    keys, place = np.unique(users.astype(np.int64) << 32 | items + 1, return_inverse=True)
    askers, targets, order = grouped((keys >> 32).astype(np.int32), keys.astype(np.int32) - 1)
    view.signal.warm()

    def block(start: int, stop: int) -> Any:
        return view.signal.scores(view.histories(askers[start:stop])).at(targets.span(start, stop))

    spans = threads.spans(len(askers), max(int(BLOCK_WORK / (view.signal.work + 1000)), 1))
    scores = np.zeros(len(keys))
    scores[order] = np.concatenate([[], *threads.run(block, spans, view.corpus.threads, "Scoring")])
    return pl.DataFrame(
        {
            "user": _echo(view.data.users, users, given["user"]),
            "item": _echo(view.data.items, view.data.items.codes(given["item"]), given["item"]),
            "score": scores[place] * (items >= 0),
        }
    )


def _echo(ids: Ids, codes: Codes, given: pl.Series) -> pl.Series:
    if ids.integer and given.dtype == ids.series.dtype:
        return given
    return ids_like(ids, given) if (codes < 0).any() else ids.take(codes)
