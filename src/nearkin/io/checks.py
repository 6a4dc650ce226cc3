"""Checks that a reading makes sense. Each asks, where the cells speak against it."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from nearkin.data.ids import Codes, Ids
from nearkin.errors import DataError, QuestionError
from nearkin.io.columns import BASKETS_HINT
from nearkin.io.options import ReadOptions, option
from nearkin.io.tables import WIDE_HINT, InputTable, Place, quoted
from nearkin.kernels.sparse import Floats
from nearkin.text import counted

_USUAL_TOPS = 5, 10, 100
_LARGEST_UNNAMED = 100
_NO_ONE = ["NA", "N/A", "#N/A", "NaN", "null", "none", "nil", "<NA>", r"\N", "undefined", "unknown"]
_NO_ONE += ["guest", "anonymous", "(not set)", "-", "?", "-1"]
_KINDS = f"Pass {option('kind', 'events')} or {option('kind', 'ratings')}."
_LIST_MARKS = "|;, "


def check_bounds(values: Floats, named: bool, options: ReadOptions, place: Place) -> None:
    """Refuse ratings outside the given scale, and unnamed values that may be no ratings."""
    if options.scale:
        lowest, highest = options.scale
    elif not named and options.kind is None:
        lowest, highest = -_LARGEST_UNNAMED, _LARGEST_UNNAMED
    else:
        return
    outside = (values < lowest) | (values > highest)
    if not outside.any():
        return
    row = int(outside.argmax())
    if options.scale:
        raise QuestionError(
            f"{place(row)}: the rating {values[row]:.15g} is outside the scale {lowest:g} to "
            f"{highest:g}. Change {option('scale')}, or if it marks an empty cell, pass it as "
            f"{option('missing')}.",
            scale=[],
            missing=[float(values[row])],
        )
    raise QuestionError(
        f"{place(row)}: the value {values[row]:.15g} could be a count or a time rather than a "
        f"rating. {_KINDS}",
        kind=["events", "ratings"],
    )


def check_scale(
    values: Floats, ends: tuple[float, float], place: Callable[[float], str], zeros: bool = True
) -> None:
    """Ask about the lowest or the highest rating, if it looks like a marker or a slip.

    `ends` are those two, and `place` says where one of them is. NaN is no rating.
    """
    lowest, highest = ends
    if highest > _USUAL_TOPS[0] and _strays_above(values, highest):
        raise _marker(highest, "lies far above the others", values, ends, place)
    if lowest < 0 and _strays_below(values, lowest, highest):
        raise _marker(lowest, "lies apart from the others", values, ends, place)
    if zeros and lowest == 0 and highest > 2:
        count, rated = np.count_nonzero(values == 0), values[values > 0]
        # A real 0 is about as rare as the rating above it.
        if count >= 3 * np.count_nonzero(rated <= max(rated.min(), highest / 10)) + 3 or (
            count > max(len(rated), 2)
        ):
            raise _marker(0, "is far more frequent than a worst rating is", values, ends, place)


def check_counts(values: Floats, highest: float, label: str) -> None:
    """Ask whether unnamed values are ratings, if they have the long tail of counts."""
    if highest <= 10:
        return
    small = np.count_nonzero((values >= 0) & (values <= highest / 10))
    # In counts, the least is the most frequent. In ratings with a slip among them, it is not.
    if small > len(values) / 2 and np.count_nonzero(values == np.nanmin(values)) > len(values) / 4:
        raise QuestionError(
            f"Most values of {label} are small and a few reach {highest:.15g}, as counts do. "
            f"{_KINDS}",
            kind=["events", "ratings"],
        )


def _strays_above(values: Floats, highest: float) -> bool:
    for top in (top for top in _USUAL_TOPS if top < highest):
        above = np.count_nonzero(values > top)
        if above * 10 <= np.count_nonzero(values == top):  # People do give the top mark.
            return True
    if highest <= 2 * _USUAL_TOPS[0]:
        return False
    # Otherwise they lie beyond a gap that is wider than the scale below it.
    distinct = pl.Series(values, nan_to_null=True).drop_nulls().unique().sort().to_numpy()
    reach = np.maximum(np.maximum(distinct, -distinct[0]), _USUAL_TOPS[0])
    gaps = np.flatnonzero(distinct[2:] > 2 * reach[1:-1]) + 2
    if not len(gaps):
        return False
    few = np.count_nonzero(values >= distinct[gaps[0]]) < np.count_nonzero(
        values < distinct[gaps[0]]
    )
    return bool(few or gaps[-1] == len(distinct) - 1)


def _strays_below(values: Floats, lowest: float, highest: float) -> bool:
    rest = values[values > lowest]
    if not len(rest) or (least := rest.min()) == highest:
        return False
    far = lowest < -2 * max(-least, highest, _USUAL_TOPS[0] / 2)
    if far or least < 0 or not lowest.is_integer():
        return bool(far)
    rare = np.count_nonzero(values == lowest) * 10 <= len(rest)
    return bool(highest > -3 * lowest or (rare and highest >= _USUAL_TOPS[0]))


def _marker(
    value: float, how: str, values: Floats, ends: tuple[float, float], place: Callable[[float], str]
) -> QuestionError:
    rows = counted(int(np.count_nonzero(values == value)), "row")
    return QuestionError(
        f"{place(value)}: the rating {value:.15g} ({rows} of {len(values):,}) {how}. If it means "
        f'"not rated", or is a slip, pass {option("missing", value)} to skip it. If it is a real '
        f"rating, pass {option('scale', ends)}.",
        missing=[value],
        scale=[ends],
    )


def check_grid(values: Floats, label: str) -> None:
    """Ask whether a grid's zeros are ratings, where they stand in the place of blanks."""
    zeros, rated = np.count_nonzero(values == 0), np.count_nonzero(~np.isnan(values))
    if zeros > max(rated / 2, 1) or (rated == len(values) and zeros > rated / 10):
        ends = float(np.nanmin(values)), float(np.nanmax(values))
        raise QuestionError(
            f"Of the first {rated:,} filled cells of {label}, {zeros:,} are 0. If 0 means "
            f'"not rated", pass {option("missing", 0)}. If it is a real rating, pass '
            f"{option('scale', ends)}.",
            missing=[0],
            scale=[ends],
        )


def check_array(array: np.ndarray) -> None:
    """Ask whether a narrow array is a grid, if all its cells could be ratings."""
    if array.dtype.kind not in "iufb" or array.shape[1] not in (3, 4) or not array.size:
        return
    if any(
        np.nanmax(np.abs(np.ma.filled(part, 0) * 1.0), initial=0) > 10
        for part in (array[:100], array)
    ):
        return
    blank = np.nan_to_num(np.ma.filled(array, 0)) == 0
    if array.shape[1] == 4 or blank.mean() > 1 / 3 or blank[:, 2].mean() >= 1 / 3:
        raise QuestionError(
            f"The array could be a grid, or rows of (user, item, value). {WIDE_HINT} For rows, "
            f"pass {option('layout', 'long')}.",
            layout=["wide", "long"],
        )


def guest_markers(users: Ids, user: Codes, table: InputTable) -> list[int]:
    """The codes of ids such as "NA" that have far more rows than anyone real."""
    spellings = {case(word) for word in _NO_ONE for case in (str, str.lower, str.upper, str.title)}
    suspects = [code for word in sorted(spellings) if (code := users.code(word)) >= 0]
    zero = users.code("0") if table.named else -1
    if zero >= 0 and len(users) > 1 and np.count_nonzero(user == zero) > max(len(user) / 4, 8):
        # In a file that is sorted by users who are numbered from 0, it is just the first.
        suspects += [] if "1" in users and (user[1:] >= user[:-1]).all() else [zero]
    if not suspects:
        return []
    rows = np.bincount(user[user >= 0], minlength=len(users))
    most = np.delete(rows, suspects).max(initial=0)
    found = [code for code in suspects if rows[code] > max(2 * most, 4)]
    if zero in found and (table.from_file or rows[zero] > 10 * most):
        raise QuestionError(
            f"The user '0' has {rows[zero]:,} of the {len(user):,} rows of {table.label}. If that "
            f"id marks guests, pass {option('guest', 0)}. If it is one person, pass "
            f"{option('guest', '')}.",
            guest=["0", ""],
        )
    return [code for code in found if code != zero]


def check_lists(cells: pl.Series, table: InputTable) -> None:
    """Ask whether a sample of item ids are lists, where their later parts are items elsewhere."""
    if cells.dtype != pl.String or not cells.str.contains(f"[{_LIST_MARKS}\\[]").any():
        return
    distinct = cells.drop_nulls().unique(maintain_order=True)
    bracketed = distinct.str.contains(r"""^\s*(\[(["'].*["']|[\d, ]+)\]|\{[\w, ]+\})\s*$""")
    for mark in _LIST_MARKS:
        lists = split_lists(distinct, mark)
        several = lists.list.len() > 1
        later = lists.list.slice(1).explode().drop_nulls().unique()
        # Variants such as "Shirt|Red" have parts too, but each part keeps to its own position.
        shared = later.is_in(lists.list.first().implode()).sum() > len(later) / 3
        if mark == " ":
            shared = shared and later.str.contains(r"\d").all()
        if (shared and several.sum() > len(lists) / 10) or (mark == "," and bracketed.all()):
            example = distinct[int(several.arg_max() or 0)]
            raise QuestionError(
                f"In {table.label}, an item such as {quoted(example)} looks like a list. "
                f"If so, pass {option('list_separator', mark)}. If it is one id, pass "
                f"{option('list_separator', '')}.",
                list_separator=[mark, ""],
            )


def split_lists(texts: pl.Series, mark: str) -> pl.Series:
    """Texts such as `a|b` or `['a', 'b']` as lists, without blank entries."""
    bare = texts.str.replace(r"(?s)^\s*[\[{](.*)[\]}]\s*$", "$1")
    entry = pl.element().str.strip_chars().str.replace(r"""^'(.*)'$|^"(.*)"$""", "$1$2")
    return bare.str.split(mark).list.eval(entry.filter(entry != ""))


def check_shape(rows: Sequence[Sequence[str]], label: str) -> None:
    """Refuse the first rows of a file without a header, unless they share one shape."""
    rows = [row for row in rows if not row[0].startswith(("#", "```")) or len(row) > 1]
    widths = {max(at + 1 for at, cell in enumerate(row) if cell) for row in rows}
    lone = {row[0] for row in rows[:-1] if len(row) == 1 < max(widths)}
    lengths = set(map(len, rows))
    if lone and len(lengths) == 2 and lone.isdisjoint(c for row in rows if row[1:] for c in row):
        raise headings(f"In {label}, the line {quoted(min(lone))} has one cell")
    wordy = not any(re.search(r"^\W?\d", cell) for row in rows for cell in row)
    if lone or len(lengths) > 2 or (wordy and len(widths) > 2):
        raise QuestionError(
            f"{label} has rows of {min(widths)} to {max(widths)} cells, so they do not share one "
            f"shape. {BASKETS_HINT} If each starts with its user, also pass {option('user', 0)}.",
            layout=["baskets"],
            user=["0"],
        )


def headings(fact: str) -> DataError:
    return DataError(
        f"{fact} and others have more, so the rows do not share one shape. If it heads the rows "
        "below it, rewrite the file with a user and an item on each line. If not, delete it."
    )
