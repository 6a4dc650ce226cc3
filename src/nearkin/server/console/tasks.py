"""The work of the page's jobs that is done in a child process."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.data import Catalog, Data, Ids
from nearkin.evaluation.evaluation import evaluate
from nearkin.io.inspection import sections
from nearkin.io.reading import read_catalog
from nearkin.models import from_settings
from nearkin.store.profile import Profile
from nearkin.store.reading import read_for
from nearkin.store.writes import Mode

_SAMPLE_ROWS = 5
_VALUES = {"ratings": "rating", "events": "quantity"}


class Upload(NamedTuple):
    """`data` and `items` are the names of files in `folder`."""

    folder: Path
    options: dict[str, Any]
    mode: Mode | None
    data: Path | None = None
    items: Path | None = None


class Destination(NamedTuple):
    """What reading needs to know of the store. An empty one has no profile yet."""

    profile: Profile | None
    items: Ids


def read(upload: Upload, store: Destination) -> Data | Catalog:
    os.chdir(upload.folder)  # So that messages name the files, and not where they lie.
    if upload.data is None:
        return read_catalog(upload.items, known=store.items, **upload.options)
    return read_for(upload.data, store.profile, items=upload.items, **upload.options)


def inspect(upload: Upload, store: Destination) -> dict[str, Any]:
    """How the files are read, with their first rows as they would be stored."""
    found = read(upload, store)
    if isinstance(found, Catalog):
        facts = {"Catalog": [("items", f"{len(found):,}"), *found.attributes.items()]}
        return {"sections": facts, "notices": [], "sample": _sample(found.frame)}
    return {
        # As pairs, since JavaScript would sort an object's keys that are numbers.
        "sections": {title: list(facts.items()) for title, facts in sections(found).items()},
        "notices": found.report.notices,
        "columns": found.report.header,
        "events": list(found.report.events),
        "sample": _sample(_first_rows(found)),
    }


def _first_rows(data: Data) -> pl.DataFrame:
    log = data.log.select(np.arange(min(_SAMPLE_ROWS, len(data.log))))
    rows = log.to_frame().rename({"value": _VALUES[data.kind]})
    if log.basket is None or log.baskets is None:
        return rows.drop("basket", strict=False)
    return rows.with_columns(basket=log.baskets.take(log.basket))


def _sample(frame: pl.DataFrame) -> dict[str, Any]:
    rows = frame.head(_SAMPLE_ROWS).with_columns(
        pl.col(pl.List(pl.String)).list.join(", "), pl.col(pl.Datetime).dt.strftime("%F %R")
    )
    return {"header": rows.columns, "rows": rows.rows()}


def judge(data: Data, settings: dict[str, Any], name: str | None) -> dict[str, str]:
    """The verdict on a model with these settings, and the report as HTML."""
    result = evaluate(data, from_settings(settings), threads=1, name=name)
    return {"verdict": result.verdict, "report": result.to_html()}
