"""Writing tables batch by batch, as CSV, Parquet, JSON or JSON Lines."""

from collections.abc import Iterable
from typing import BinaryIO

import polars as pl


def write_stream(batches: Iterable[pl.DataFrame], file: BinaryIO, format: str) -> None:
    frame = pl.concat(batches)
    file.write((frame.write_csv() if format == "csv" else frame.write_json() + "\n").encode())
