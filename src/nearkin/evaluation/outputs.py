"""Asking any model for lists and predictions, and holding what it returns to the same rules."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.data import Ids
from nearkin.data.ids import id_series
from nearkin.errors import DataError
from nearkin.evaluation.fold import Fold
from nearkin.evaluation.metrics import Task, list_accuracy
from nearkin.kernels.sparse import Codes, Floats, Mask

_LIST_COLUMNS = ("user", "item", "rank")


class Lists(NamedTuple):
    """A row for each tested user and a column for each place. `flaws` counts what was put right."""

    ids: Ids
    places: Codes  # Codes of `ids`, with -1 past a list's end.
    lengths: np.ndarray
    flaws: Counter[str]

    def codes(self, items: Ids, n: int) -> Codes:
        """The first n places in other codes, with -1 for what those lack."""
        return np.append(items.codes(self.ids.series), np.int32(-1))[self.places[:, :n]]

    def accuracy(self, fold: Fold, task: Task, n: int, rows: Any = ...) -> dict[str, Floats]:
        """Each of the task's users' accuracy at a cutoff. `rows` are theirs among these lists."""
        truth, users = fold.truth[task], fold.users(task)
        items = self.codes(fold.test.items, n)[rows]
        hits = truth.positions(fold.test.n_items, users[:, None], items) >= 0
        return list_accuracy(hits, truth.lengths[users])


def top_lists(model: Any, fold: Fold, users: Codes, n: int, **rules: Any) -> Lists:
    """Rows that no shop would show are dropped, the later ones move up, and the first n count."""
    train, test, flaws = fold.train, fold.test, Counter[str]()
    output = _ask(model, fold, users, n, rules, flaws)
    row_of = np.full(test.n_users + 1, -1)
    row_of[users] = np.arange(len(users))
    row = row_of[test.users.codes(output["user"])]
    order = np.lexsort((output["rank"].to_numpy(), row))
    ids, item = Ids.encode(output["item"])
    row, item = row[order], item[order]
    code, test_code = (np.append(each.codes(ids.series), -1) for each in (fold.items, test.items))

    def drop(flaw: str, rows: Mask) -> None:
        nonlocal row, item
        flaws[flaw] += int(rows.sum())
        row, item = row[~rows], item[~rows]

    drop("rows of users who were not asked about, ignored", row < 0)
    histories = train.pairs.take(fold.train_user[users])
    seen = histories.positions(len(fold.items), row, code[item]) >= 0
    drop("items that the user already had, skipped", seen)
    drop("unavailable items, skipped", fold.is_unavailable(code)[item])
    first = pl.Series(row * (len(ids) + 1) + item).is_first_distinct().to_numpy()
    drop("repeats within a list, skipped", ~first)
    drop(f"rows past place {n}, ignored", np.arange(len(row)) - row.searchsorted(row) >= n)
    unknown = ((code < 0) & (test_code < 0))[item]
    flaws["ids that neither the data nor the catalog have, counted as misses"] += int(unknown.sum())

    places = np.full((len(users), n), -1, np.int32)
    places[row, np.arange(len(row)) - row.searchsorted(row)] = item
    lengths = np.bincount(row, minlength=len(users))
    return Lists(ids, places, lengths, +flaws)


def _ask(
    model: Any, fold: Fold, users: Codes, n: int, rules: dict[str, Any], flaws: Counter[str]
) -> pl.DataFrame:
    """Users without a history are asked about apart, since many models cannot look them up."""
    codes = fold.train_user[users]
    known, strangers = fold.train.users.take(codes[codes >= 0]), users[codes < 0]
    outputs = [model.recommend_many(known.to_list(), n, **rules)] if len(known) else []
    if len(strangers):
        try:
            ids = fold.test.users.take(strangers).to_list()
            outputs.append(model.recommend_many(ids, n, **rules))
        except Exception as error:
            flaw = f"users with no history got no list, as it raised {type(error).__name__}"
            flaws[flaw] += len(strangers)
    return pl.concat([_list_frame(model, each) for each in outputs or [[]]], how="vertical_relaxed")


def _list_frame(model: Any, output: Any) -> pl.DataFrame:
    try:
        if isinstance(output, list | tuple | Iterator | np.ndarray):
            rows = [[r[c] for c in _LIST_COLUMNS] if isinstance(r, dict) else r for r in output]
            output = {name: [row[at] for row in rows] for at, name in enumerate(_LIST_COLUMNS)}
        user, item, rank = (output[name] if len(output) else () for name in _LIST_COLUMNS)
        ids = {"user": _ids(user), "item": _ids(item)}
        return pl.DataFrame(ids | {"rank": np.asarray(rank, float)})
    except (LookupError, TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise DataError(
            f"{type(model).__name__}.recommend_many must return a table with the columns user, "
            f"item and rank. Reading its {type(output).__name__} failed: {error}"
        ) from error


def _ids(column: Any) -> pl.Series:
    return id_series(column if isinstance(column, pl.Series | list) else np.asarray(column))


def predictions(model: Any, fold: Fold) -> tuple[Floats, Mask | None, Counter[str]]:
    """Each held-back rating's prediction, whether it rests on neighbors, and the flaws."""
    output = model.predict_many(fold.rated_pairs)
    columns = getattr(output, "columns", ())
    if "prediction" not in columns or len(output) != len(fold.rated_pairs):
        raise DataError(
            f"{type(model).__name__}.predict_many must return a table with the column prediction, "
            "and a row for each pair in the order given."
        )
    values = np.array(output["prediction"], float)
    if (missing := ~np.isfinite(values)).any():
        values[missing] = fold.train.pairs.values.mean()
    flaws = +Counter({"missing predictions, taken as the mean rating": int(missing.sum())})
    personal = np.asarray(output["source"] == "neighbors") if "source" in columns else None
    return values, personal, flaws
