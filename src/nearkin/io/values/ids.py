"""A table's cells as ids."""

import polars as pl

from nearkin.data import limits
from nearkin.data.ids import id_series, too_long
from nearkin.errors import DataError
from nearkin.io.tables import Place, first_true


def id_cells(cells: pl.Series, place: Place) -> pl.Series:
    """`id_series` for a batch of a table, whose errors say where."""
    try:
        ids = id_series(cells)
    except DataError as error:
        raise DataError(f"{place(_first_fault(cells))}: {error}") from error
    if ids.dtype == pl.String and (ids.str.len_bytes() > limits.ID_LENGTH).any():
        texts = ids.str.strip_chars()
        if (row := first_true(texts.str.len_chars() > limits.ID_LENGTH)) is not None:
            raise too_long(texts[row], f"{place(row)}: ")
    return ids


def _first_fault(cells: pl.Series) -> int:
    start, end = 0, len(cells)
    while end - start > 1:
        middle = (start + end) // 2
        try:
            id_series(cells[start:middle])
            start = middle
        except DataError:
            end = middle
    return start
