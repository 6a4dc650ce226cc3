"""The batch calls: cut into blocks here, computed by the workers, and joined in order."""

import json
import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask
import polars as pl
from distributed import Client

from nearkin.data import Data
from nearkin.data.corpus import Axis
from nearkin.data.ids import id_texts
from nearkin.distributed import tasks
from nearkin.distributed.cluster import in_order, thread_count
from nearkin.distributed.parts import part_name, replacing_folder
from nearkin.errors import unknown
from nearkin.files import PathLike
from nearkin.io import export as files
from nearkin.io.history import as_id_series
from nearkin.io.reading import read, read_pairs
from nearkin.kernels.sparse import Sparse
from nearkin.kernels.threads import Span, spans
from nearkin.lists.batches import ids_like
from nearkin.lists.per_user import as_pairs
from nearkin.lists.rules import is_per_user
from nearkin.models import Corpus, Model, Popular, load
from nearkin.neighbors.similarities import Similarities, search_between

# Each query, with the keyword that names whom or what it is about.
_SUBJECTS = {
    "recommend": "users",
    "buy_again": "users",
    "similar_users": "users",
    "similar_items": "items",
    "bought_together": "items",
    "predict": "pairs",
}
_OF_USERS = "recommend", "buy_again"  # They also answer for unknown users.
_BLOCKS_PER_THREAD = 8
_SMALLEST_BLOCK = 64
_MOST_ROWS = 200_000  # In the answer to one block.


@contextmanager
def _shared(model: Model | PathLike) -> Iterator[tuple[Model, tasks.Saved]]:
    """The model, and a file of it that the workers can load."""
    if not isinstance(model, Model):
        yield load(model), tasks.Saved.at(Path(model).expanduser().resolve())
        return
    shared = dask.config.get("temporary-directory", None)
    with tempfile.TemporaryDirectory(prefix="nearkin-", dir=shared) as folder:
        path = Path(folder).resolve() / "model.nearkin"
        model.save(path)
        yield load(path), tasks.Saved.at(path)


def _spans(client: Client, count: int, rows_each: int) -> list[Span]:
    even = max(math.ceil(count / (_BLOCKS_PER_THREAD * thread_count(client))), _SMALLEST_BLOCK)
    return spans(count, max(min(even, _MOST_ROWS // max(rows_each, 1)), 1)) or [(0, 0)]


@contextmanager
def _questions(
    model: Model | PathLike, client: Client, query: str, options: dict[str, Any]
) -> Iterator[list[tuple[Any, ...]]]:
    """The arguments of `tasks.answer` for each block."""
    if query not in _SUBJECTS:
        raise unknown("query", query, _SUBJECTS)
    options = {k: list(v) if isinstance(v, Iterator) else v for k, v in options.items()}
    given = options.pop(_SUBJECTS[query], None)
    with _shared(model) as (fitted, saved):
        subjects: pl.DataFrame | pl.Series
        if query == "predict":
            subjects = read_pairs(given)
        elif given is None:
            subjects = _all_subjects(fitted, query)
        else:
            subjects = as_id_series(given)
        n = options.get("n", 10) if query != "predict" else 1
        blocks = _spans(client, len(subjects), n if isinstance(n, int) else 1)
        as_text = _text_columns(fitted.data, query, subjects)
        parts = [subjects[start:stop] for start, stop in blocks]
        each = zip(parts, _own_options(options, query, parts), strict=True)
        yield [(saved, query, part, own, as_text) for part, own in each]


def _all_subjects(model: Model, query: str) -> pl.Series:
    if query == "similar_items":
        return model.items.series
    return (model.data.log.items if query == "bought_together" else model.data.users).series


def _own_options(options: dict[str, Any], query: str, parts: list[Any]) -> list[dict[str, Any]]:
    """Each block's options, with just its own users' part of `only` and `exclude`."""
    own = [dict(options) for _ in parts]
    for name in ("only", "exclude") if query in _OF_USERS else ():
        if is_per_user(options.get(name)):
            pairs = as_pairs(options[name]).cast({"user": pl.String})
            for block, users in zip(own, parts, strict=True):
                block[name] = pairs.filter(pl.col("user").is_in(id_texts(users).implode()))
    return own


def _text_columns(data: Data, query: str, subjects: pl.DataFrame | pl.Series) -> list[str]:
    """The columns in which an unknown id that is no integer makes every block's ids text."""
    if isinstance(subjects, pl.DataFrame):
        echoed = {"user": (data.users, subjects["user"]), "item": (data.items, subjects["item"])}
    else:
        echoed = {"user": (data.users, subjects)} if query in _OF_USERS else {}
    return [
        name
        for name, (ids, given) in echoed.items()
        if ids.integer and ids_like(ids, given).dtype == pl.String
    ]


def batches(
    model: Model | PathLike, client: Client, query: str = "recommend", **options: Any
) -> Iterator[pl.DataFrame]:
    """The frames of a batch call, in order, with few held at a time.

    `model` is a fitted model, or the path of a saved one that the workers can see. `query` is
    "recommend", "buy_again", "bought_together", "similar_items", "similar_users" or "predict", and
    the options are the keywords of that batch call.
    """
    with _questions(model, client, query, options) as questions:
        yield from in_order(client, tasks.answer, questions)


def recommend_many(
    model: Model | PathLike, client: Client, users: Any = None, n: int = 10, **options: Any
) -> pl.DataFrame:
    """`model.recommend_many`, computed by the workers."""
    return pl.concat(batches(model, client, "recommend", users=users, n=n, **options))


def predict_many(model: Model | PathLike, client: Client, pairs: Any) -> pl.DataFrame:
    """`model.predict_many`, computed by the workers."""
    return pl.concat(batches(model, client, "predict", pairs=pairs))


def export(
    model: Model | PathLike,
    client: Client,
    path: PathLike,
    query: str = "recommend",
    **options: Any,
) -> int:
    """Write what `batches` gives. Returns the number of rows.

    If `path` ends in .parquet or has no known ending, it becomes a folder of Parquet files that
    the workers write. Any other format is one file, which this process writes.
    """
    if files.format_of(path, default="parquet") != "parquet":
        return files.export(batches(model, client, query, **options), path)
    with replacing_folder(path) as draft, _questions(model, client, query, options) as questions:
        parts = [(draft / part_name(at), *question) for at, question in enumerate(questions)]
        return sum(in_order(client, tasks.write_part, parts))


def similarities(
    data: Any, client: Client, between: Axis = "users", **settings: Any
) -> Similarities:
    """`nk.similarities`, computed by the workers."""
    corpus = Corpus(read(data), None)
    search = search_between(corpus, between, settings)
    search.require_room()
    # The lightest model carries the data to the workers.
    with _shared(Popular().fit(corpus)) as (_, saved):
        question = saved, between, json.dumps(settings, default=lambda number: number.item())
        blocks = [(*question, *span) for span in _spans(client, search.side.n_rows, search.k)]
        table = Sparse.stack(list(in_order(client, tasks.neighbors, blocks)))
    return Similarities.of(table, search.side.ids)
