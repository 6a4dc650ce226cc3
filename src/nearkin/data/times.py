"""Times, which are held as Unix seconds."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def datetimes(seconds: Floats) -> pl.Series:
    """Unix seconds as a column of times in UTC."""
    micros = pl.Series("time", np.rint(seconds * 1e6), nan_to_null=True).cast(pl.Int64)
    return micros.cast(pl.Datetime("us", "UTC"))


def without_gaps(seconds: Floats) -> Floats | None:
    """Times in which each unknown one is the earliest known, or None if none is known."""
    if not np.isnan(seconds.sum()):
        return seconds
    unknown = np.isnan(seconds)
    return None if unknown.all() else np.where(unknown, np.nanmin(seconds), seconds)


def seconds(value: object) -> float:
    if isinstance(value, str):
        value = datetime.fromisoformat(value)
    if isinstance(value, datetime):
        return value.replace(tzinfo=value.tzinfo or UTC).timestamp()
    return float(value)
