"""What a saved model holds, and the part of a fit that outlives the data it was learned on."""

import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.data import Data, Ids, packing
from nearkin.data.corpus import LEARNED, Arrays, Corpus
from nearkin.files import PathLike
from nearkin.kernels.sparse import Codes, Sparse
from nearkin.models import container

Derived = Mapping[str, Arrays]


def save(path: PathLike, specs: dict[str, Any], data: Data, derived: Derived) -> None:
    meta, arrays = data.to_arrays()
    counts, flat = _flattened(derived)
    container.write(path, {**specs, "data": meta, "derived": counts}, arrays | flat)


def load(path: PathLike, threads: int | None) -> tuple[dict[str, Any], Corpus]:
    """The given and the fitted spec, and the corpus."""
    meta, arrays = container.read(path)
    data = Data.from_arrays(meta["data"], arrays)
    return meta, Corpus(data, threads, _nested(meta["derived"], arrays))


def learned_arrays(corpus: Corpus) -> Derived:
    return {name: each for name, each in dict(corpus.derived).items() if name.startswith(LEARNED)}


def learned_state(specs: dict[str, Any], corpus: Corpus) -> bytes:
    """An uncompressed .npz of the items' ids, the learned arrays, and JSON. It names no user."""
    counts, flat = _flattened(learned_arrays(corpus))
    meta = np.frombuffer(json.dumps({**specs, "derived": counts}).encode(), np.uint8)
    arrays: dict[str, Any] = {"meta": meta, **packing.pack_ids("items", corpus.data.items), **flat}
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def load_learned(state: bytes, data: Data, threads: int | None) -> tuple[dict[str, Any], Corpus]:
    """The specs in a learned state, and a corpus of these data with its arrays."""
    arrays = dict(np.load(io.BytesIO(state)))
    meta, items = json.loads(arrays["meta"].tobytes()), packing.unpack_ids("items", arrays, False)
    return meta, carried_over(_nested(meta["derived"], arrays), items, data, threads)


def carried_over(learned: Derived, items: Ids, data: Data, threads: int | None) -> Corpus:
    """A corpus of the data with arrays that were learned on other items. New items have zeros."""
    old_of_new = items.codes(data.items.series)
    if len(items) == data.n_items and (old_of_new >= 0).all():
        return Corpus(data, threads, learned)
    if not len(items):
        return Corpus(data, threads)
    new_of_old = data.items.codes(items.series)
    moved = {name: _renumbered(each, old_of_new, new_of_old) for name, each in learned.items()}
    return Corpus(data, threads, moved)


def _renumbered(arrays: Arrays, old_of_new: Codes, new_of_old: Codes) -> Arrays:
    if len(arrays[0]) == len(new_of_old):
        taken = [each[old_of_new] for each in arrays]
        for each in taken:
            each[old_of_new < 0] = 0
        return tuple(taken)
    rows = Sparse(*arrays).take(old_of_new)
    rows = rows._replace(indices=new_of_old[rows.indices])
    return rows if (new_of_old >= 0).all() else rows.where(rows.indices >= 0)


def _flattened(derived: Derived) -> tuple[dict[str, int], dict[str, NDArray[Any]]]:
    derived = dict(derived)  # Another thread may be adding to it.
    flat = {f"{name}#{at}": part for name, each in derived.items() for at, part in enumerate(each)}
    return {name: len(each) for name, each in derived.items()}, flat


def _nested(counts: Mapping[str, int], flat: Mapping[str, NDArray[Any]]) -> Derived:
    return {name: tuple(flat[f"{name}#{at}"] for at in range(n)) for name, n in counts.items()}
