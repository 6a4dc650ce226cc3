"""A catalog's attributes as numbers, dates or text."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Any

import polars as pl

from nearkin.data.log import datetimes
from nearkin.errors import DataError
from nearkin.io.tables import Marks, trimmed
from nearkin.io.values.numbers import spelled
from nearkin.io.values.times import TimeColumn, many_seconds

_USUAL_MARKS = Marks()
_CODE = r"^(\+|0\d|\d{16})"  # Phone numbers, postcodes and long barcodes are no amounts.
_CURRENCY = r"^\p{Sc}\s*|\s*\p{Sc}$"
_NO_VALUE = ("NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None", "-", r"\N")
_DATE = r"^\d{4}-\d\d-\d\d|^\d+[-/. ]\w+[-/. ]\d{4}|^\w+ \d\d?, \d{4}|^\d\d?/\d\d?/\d\d"


def attribute_column(
    cells: pl.Series | Sequence[Any], from_text: bool = False, marks: Marks = _USUAL_MARKS
) -> pl.Series:
    """A whole column in the type that its cells have. Text in which all are dates gives dates.

    `from_text` says that numbers come as text too, as they do in CSV, written with these `marks`.
    """
    if not isinstance(cells, pl.Series) or cells.dtype == pl.Object:
        cells = _from_objects(list(cells))
    if cells.dtype != pl.String:
        return cells
    texts = trimmed(cells, *_NO_VALUE)
    if texts.null_count() == len(texts):
        return cells
    try:
        if texts.str.contains(_DATE).all():
            column = TimeColumn()
            column.add(texts, str)
            return datetimes(column.finish()).alias(cells.name)
        if from_text and texts.str.contains(r"\d").all() and not texts.str.contains(_CODE).any():
            numbers = spelled(texts.str.replace(_CURRENCY, ""), "attribute", str, marks)
            if numbers.null_count() == texts.null_count():
                return numbers.alias(cells.name)
    except DataError:
        pass  # What could be read in two ways stays as it was written.
    return cells


def _from_objects(values: list[Any]) -> pl.Series:
    values = [None if isinstance(v, float) and v != v else v for v in values]
    given = [value for value in values if value is not None]
    if all(isinstance(v, Real | Decimal) and not isinstance(v, bool) for v in given):
        try:
            return pl.Series([None if v is None else float(v) for v in values], dtype=pl.Float64)
        except OverflowError as error:
            raise DataError("An attribute's number is too large.") from error
    if all(isinstance(value, date) for value in given):
        return datetimes(many_seconds(values))
    return pl.Series([None if value is None else _text(value) for value in values], dtype=pl.String)


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "|".join(_text(each) for each in value if each is not None)
    if isinstance(value, dict):
        raise DataError("An attribute is a number, a date or text, not an object.")
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if not text.isascii() and text.encode(errors="ignore").decode() != text:
        raise DataError(f"The text {text[:40]!a} is not valid Unicode.")
    return text
