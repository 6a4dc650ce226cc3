"""Answers for many users or items at once, as a stream of frames that threads fill in order."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from nearkin import progress
from nearkin.data import Ids
from nearkin.data.corpus import Axis
from nearkin.data.ids import id_texts
from nearkin.explain.explanation import sentences
from nearkin.io.history import as_id_series, as_list
from nearkin.io.reading import read_pairs
from nearkin.kernels import threads
from nearkin.kernels.sparse import Codes, Sparse, grouped
from nearkin.lists.ranking import rank
from nearkin.lists.results import SOURCES
from nearkin.lists.view import View
from nearkin.neighbors.search import BLOCK_WORK
from nearkin.signals.base import Signal
from nearkin.signals.scores import Filter
from nearkin.signals.wording import Wording

_FRAME_ROWS = 200_000
_ROW_WORK = 100
_SOURCE_NAMES = pl.Series(SOURCES)

Block = tuple[Sparse, np.ndarray[Any, Any], list[str]]


def _asked(ids: Ids, given: Any, codes: Callable[[Any], Codes]) -> tuple[Codes, pl.Series | None]:
    """The codes of the given ids, and the ids as given if any is unknown."""
    if given is None:
        return codes(None), None
    given = as_id_series(given)
    found = codes(given)
    return found, ids_like(ids, given) if (found < 0).any() else None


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
    count: int,
    work_each: float,
    block: Callable[[int, int], Block],
    frame: Callable[[Codes, Block], pl.DataFrame],
    label: str,
) -> Iterator[pl.DataFrame]:
    """Run short blocks on threads, and gather them into frames of a bounded size."""
    size = max(min(int(BLOCK_WORK / work_each), count // view.corpus.threads // 4 + 64), 1)
    spans = threads.spans(count, size) or [(0, 0)]
    held: list[Block] = []
    first = rows = 0
    with progress.task(label, count) as advance:
        for (start, stop), part in zip(
            spans, threads.stream(block, spans, view.corpus.threads), strict=True
        ):
            held.append(part)
            rows += len(part[1])
            advance(stop - start)
            if rows >= _FRAME_ROWS or stop == count:
                lists = Sparse.stack([each[0] for each in held])
                extra = np.concatenate([each[1] for each in held])
                texts = [text for each in held for text in each[2]]
                yield frame(lists.row_of_entries() + first, (lists, extra, texts))
                held, first, rows = [], stop, 0


def _ranks(lists: Sparse) -> pl.Series:
    return pl.Series(np.arange(1, len(lists.indices) + 1) - lists.spread(lists.indptr[:-1]))


def recommend_batches(
    view: View,
    users: Any,
    n: int,
    allowed: Filter,
    titles: bool,
    why: bool,
    variety: float = 0.0,
    other: Signal | None = None,
) -> Iterator[pl.DataFrame]:
    codes, given = _asked(view.data.users, users, view.user_codes)
    signal = other or view.signal
    signal.warm()

    def block(start: int, stop: int) -> Block:
        histories = view.histories(codes[start:stop])
        scores = other.scores(histories) if other else view.scores(histories, variety)
        lists, sources = rank(scores, n, allowed)
        said = sentences(scores, lists, Wording(view.items), view.roles.predictor) if why else []
        return lists, sources, said

    def frame(rows: Codes, part: Block) -> pl.DataFrame:
        lists, sources, reasons = part
        columns = {
            "user": view.data.users.take(codes[rows]) if given is None else given.gather(rows),
            "rank": _ranks(lists),
            "item": view.items.take(lists.indices),
            "score": pl.Series(lists.values),
            "source": _SOURCE_NAMES.gather(sources),
        }
        if titles:
            columns["title"] = view.items.titles.gather(lists.indices)
        if why:
            columns["why"] = pl.Series(reasons, dtype=pl.String)
        return pl.DataFrame(columns)

    work = signal.work + min(n, view.data.n_items) * _ROW_WORK * (10 if why else 1) + 1
    return _frames(view, len(codes), work, block, frame, "Recommending")


def similar_batches(
    view: View, axis: Axis, wanted: Any, n: int, titles: bool
) -> Iterator[pl.DataFrame]:
    side = view.side(axis)
    if axis == "users":
        codes = _asked(side.ids, wanted, view.user_codes)[0]
    else:
        codes = side.everyone.own if wanted is None else side.ids.codes(as_list(wanted))
    view.search(axis).warm()

    def block(start: int, stop: int) -> Block:
        return *view.nearest(axis, side.queries(codes[start:stop]), n), []

    def frame(rows: Codes, part: Block) -> pl.DataFrame:
        lists, common, _ = part
        columns = {
            axis[:-1]: side.ids.take(codes[rows]),
            "rank": _ranks(lists),
            "neighbor": side.ids.take(lists.indices),
            "similarity": pl.Series(lists.values),
            "common": pl.Series(common),
        }
        if titles:
            columns["title"] = view.items.titles.gather(lists.indices)
        return pl.DataFrame(columns)

    pairs_each = np.square(side.column_lengths, dtype=np.float64).sum() / max(side.n_rows, 1)
    work = pairs_each + min(n, side.n_rows) * _ROW_WORK + 1
    return _frames(view, len(codes), work, block, frame, f"Finding similar {axis}")


def predict_many(view: View, pairs: Any) -> pl.DataFrame:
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
    given = read_pairs(pairs)
    users, items = view.user_codes(given["user"]), view.items.codes(given["item"])
    keys, place = np.unique(users.astype(np.int64) << 32 | items + 1, return_inverse=True)
    askers, targets, order = grouped((keys >> 32).astype(np.int32), keys.astype(np.int32) - 1)
    view.signal.warm()

    def block(start: int, stop: int) -> Any:
        return view.scores(view.histories(askers[start:stop])).at(targets.span(start, stop))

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
