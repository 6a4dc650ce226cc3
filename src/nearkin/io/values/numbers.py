"""Numbers, as people and spreadsheets spell them."""

import numpy as np
import polars as pl

from nearkin.errors import QuestionError
from nearkin.io.options import option
from nearkin.io.tables import Marks, Place, as_text, first_true, quoted, trimmed
from nearkin.kernels.sparse import Floats

_LARGEST = 1e30  # Squares and sums of anything smaller stay finite.
_TRUTHS = {"true": "1", "false": "0"}


def numbers(
    cells: pl.Series, what: str, place: Place, marks: Marks, missing: object = None, hint: str = ""
) -> Floats:
    """A column as finite numbers, with NaN for empty cells and those that say `missing`."""
    empty = [] if missing is None else [str(missing).strip()]
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        values = cells.cast(pl.Float64)
    else:
        cells = as_text(cells)
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() > cells.null_count() or "." in marks.thousands:
            cells = trimmed(cells, *empty)
            values = spelled(cells, what, place, marks)
    result = values.to_numpy()
    marked = _marked(result, empty[0]) if empty else None
    if values.null_count() > cells.null_count() or not _all_sane(values, result):
        bad = ~(np.abs(result) < _LARGEST) & cells.is_not_null().to_numpy()
        if (rows := np.flatnonzero(bad if marked is None else bad & ~marked)).size:
            raise QuestionError(
                f"{place(rows[0])}: the {what} {quoted(cells[int(rows[0])])} is not a finite "
                f"number. If it marks an empty cell, pass it as {option('missing')}.{hint}",
                missing=[cells[int(rows[0])]],
            )
    return result if marked is None else np.where(marked, np.nan, result)


def _all_sane(values: pl.Series, array: Floats) -> bool:
    known = values.drop_nulls().to_numpy() if values.has_nulls() else array
    return bool(known.min(initial=0) > -_LARGEST and known.max(initial=0) < _LARGEST)


def _marked(values: Floats, missing: str) -> np.ndarray | None:
    try:
        mark = float(missing)
    except ValueError:
        return None
    return np.isnan(values) if np.isnan(mark) else np.asarray(values == mark)


def spelled(cells: pl.Series, what: str, place: Place, marks: Marks) -> pl.Series:
    """Trimmed text as numbers, with null for what spells none."""
    distinct = cells.drop_nulls().unique(maintain_order=True)
    text = distinct.str.normalize("NFKC").str.to_lowercase().replace(_TRUTHS)
    text = text.str.replace_all("[−–]", "-")
    text = text.str.replace(r"^\(([\d.,' ]+)\)$", "-$1").str.replace(r"^([\d.,' ]+)-$", "-$1")
    for mark in marks.thousands:
        either = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$")
        if mark in marks.decimal and (at := first_true(either)) is not None:
            raise QuestionError(
                f"{place((cells == distinct[at]).arg_true()[0])}: in the {what} "
                f"{quoted(distinct[at])}, {mark!r} could mark decimals or thousands. "
                f"Say which mark is the decimal one with {option('decimal')}.",
                decimal=[".", ","],
            )
    number = pl.first()
    plain = number.str.replace(",", ".", literal=True)
    for mark, decimal in (",", "."), (".", ","), (" '’", ".,"):
        # One group of three, with no decimals after it, is thousands only if the marks say so.
        lone = "|" if mark in marks.thousands or len(mark) > 1 else ""
        group = rf"[{mark}]\d{{3}}"
        form = rf"^[-+]?[1-9]\d{{0,2}}{group}({lone}({group})+|({group})*[{decimal}]\d+)$"
        joined = number.str.replace_all(f"[{mark}]", "").str.replace(",", ".", literal=True)
        plain = pl.when(number.str.contains(form)).then(joined).otherwise(plain)
    values = text.to_frame().select(plain.cast(pl.Float64, strict=False)).to_series()
    return cells.replace_strict(distinct, values, default=None, return_dtype=pl.Float64)
