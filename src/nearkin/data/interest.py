"""Events of several types, as one entry for each pair."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from nearkin.data.dataset import Data
from nearkin.data.events import NAMES
from nearkin.kernels.sparse import Codes, Floats, Offsets, Sparse

Timed = tuple[Sparse, Floats | None]


class Interest(NamedTuple):
    """Sorted rows of items, each with the time of its latest event and its strongest type."""

    indptr: Offsets
    indices: Codes
    times: Floats
    types: Codes

    @classmethod
    def of(cls, by_type: Mapping[str, Timed]) -> "Interest":
        parts = [(rows, times, NAMES.index(name)) for name, (rows, times) in by_type.items()]
        keys = [rows.row_of_entries().astype(np.int64) << 32 | rows.indices for rows, *_ in parts]
        pairs, place = np.unique(np.concatenate(keys), return_inverse=True)
        latest, strongest = np.full(len(pairs), -np.inf), np.zeros(len(pairs), np.int32)
        places = np.split(place, np.cumsum([len(each) for each in keys[:-1]]))
        for (_, times, code), at in zip(parts, places, strict=True):
            latest[at] = np.maximum(latest[at], 0 if times is None else times)
            strongest[at] = np.maximum(strongest[at], code)
        indptr = pairs.searchsorted(np.arange(parts[0][0].n_rows + 1) << 32)
        return cls(indptr, pairs.astype(np.int32), latest, strongest)

    @classmethod
    def of_data(cls, data: Data) -> "Interest":
        weaker = {name: (each.pairs, each.times) for name, each in data.weaker.items()}
        return cls.of({data.goal: (data.pairs, data.times), **weaker})
