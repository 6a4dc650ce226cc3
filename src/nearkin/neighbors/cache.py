"""A bounded cache of similarity rows, for asking about one user or item many times."""

import copy
import threading
from collections import OrderedDict
from collections.abc import Callable

from nearkin.kernels.sparse import Sparse

_BYTES_PER_NEIGHBOR, _BYTES_PER_ROW = 12, 600


class RowCache:
    """Keeps the rows used last, up to `capacity` bytes. Safe to share between threads."""

    def __init__(self, capacity: int = 32 << 20) -> None:
        self.capacity, self.nbytes = capacity, 0
        self._rows: OrderedDict[int, Sparse] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, code: int, compute: Callable[[], Sparse]) -> Sparse:
        with self._lock:
            if code in self._rows:
                self._rows.move_to_end(code)
                return self._rows[code]
        # A kernel's result is a view of a larger buffer, which must not be kept alive.
        row = copy.deepcopy(compute())
        with self._lock:
            if self._rows.setdefault(code, row) is row:
                self.nbytes += _size(row)
            while self.nbytes > self.capacity:
                self.nbytes -= _size(self._rows.popitem(last=False)[1])
        return row


def _size(row: Sparse) -> int:
    return _BYTES_PER_ROW + _BYTES_PER_NEIGHBOR * len(row.indices)
