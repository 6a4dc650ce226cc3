"""What a worker runs. It opens the saved model by path, and keeps it between tasks."""

import json
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from nearkin.data.corpus import Axis
from nearkin.errors import FileError
from nearkin.io import export
from nearkin.kernels.sparse import Sparse
from nearkin.models import Corpus, Model, load
from nearkin.neighbors.search import Search
from nearkin.neighbors.similarities import search_between

_opening = threading.RLock()


class Saved(NamedTuple):
    """One version of a model file."""

    path: Path
    size: int
    modified: int

    @classmethod
    def at(cls, path: Path) -> "Saved":
        status = path.stat()
        return cls(path, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=1)
def _load(saved: Saved) -> Model:
    if not saved.path.exists():
        raise FileError(
            f"A worker cannot see {saved.path}. Workers need the model on a file system that they "
            "share: save it there and give its path, or set Dask's temporary-directory to it."
        )
    model = load(saved.path, threads=1)  # Dask runs a task on each of a worker's threads.
    if Saved.at(saved.path) != saved:
        raise FileError(f"{saved.path} changed while the job ran. Run it again.")
    return model


@lru_cache(maxsize=1)
def _search(saved: Saved, between: Axis, settings: str) -> Search:
    search = search_between(Corpus(_load(saved).data, 1), between, json.loads(settings))
    search.warm()
    return search


def answer(
    saved: Saved, query: str, subjects: Any, options: dict[str, Any], as_text: list[str]
) -> pl.DataFrame:
    """The rows of a batch call for some users, items or pairs."""
    with _opening:
        model = _load(saved)
    if query == "predict":
        frame = model.predict_many(subjects, **options)
    else:
        frame = pl.concat(getattr(model, f"{query}_batches")(subjects, **options))
    return frame.cast(dict.fromkeys(as_text, pl.String))


def write_part(path: Path, *question: Any) -> int:
    """Write the answer as one Parquet file. Returns the number of rows."""
    if not path.parent.is_dir():
        raise FileError(
            f"A worker cannot see {path.parent.parent}. Write to a file system that all share."
        )
    return export.export(answer(*question), path)


def neighbors(saved: Saved, between: Axis, settings: str, start: int, stop: int) -> Sparse:
    with _opening:
        search = _search(saved, between, settings)
    return search.table_span(start, stop)
