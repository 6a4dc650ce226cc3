"""Long lists that are kept as pages of bytes, so that a write stores only the pages it touches.

A page never changes. A write works on a `copy`, which shares the pages and the indexes. An index
only suggests positions, and these are checked, so a write that is rolled back does it no harm.
"""

import copy
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

PAGE = 256  # Entries in each page but the last.

Positions = NDArray[np.int64]
Array = NDArray[Any]

_BLOCK = 256  # Pages that are worked on together.
_FEW_KEYS = 500
_RECENT = 100_000  # Changes that an index takes before it is built anew.
# SQLite zeroes the overflow pages of a deleted value, but copies of its first 4 KB can stay behind
# in the tree. So no name lies there.
_PADDING = b" " * 4096


class Series:
    def __init__(self) -> None:
        self.pages: list[bytes] = []
        self.changed: set[int] = set()  # The pages that differ from the original's.

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.pages, twin.changed = self.pages.copy(), set()
        return twin

    def update(self, pages: dict[int, bytes]) -> None:
        """Replace or append these pages, which are in order."""
        for number, data in pages.items():
            self.pages[number : number + 1] = [data]
        self.changed.update(pages)

    def build_index(self) -> None:
        """Make look-ups quick from now on."""


class Records(Series):
    """Records of one width, which are found by their first field."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        super().__init__()
        assert dtype.names
        self.dtype, self._key = dtype, dtype.names[0]
        self.touched: set[int] = set()  # If indexed: the keys of the changed records, old and new.
        self._sorted: Positions | None = None  # Keys in the high half, and positions in the low.
        self._recent: dict[int, list[int]] = {}
        self._changes = 0

    def __len__(self) -> int:
        last = len(self.pages[-1]) // self.dtype.itemsize if self.pages else PAGE
        return (len(self.pages) - 1) * PAGE + last

    def copy(self) -> Self:
        twin = super().copy()
        twin.touched = set()
        return twin

    def _joined(self, pages: Iterable[bytes]) -> Array:
        return np.frombuffer(b"".join(pages), self.dtype)

    def blocks(self) -> Iterator[tuple[int, Array]]:
        """All records in at least one block, each with the position of its first."""
        for first in range(0, len(self.pages) or 1, _BLOCK):
            yield first * PAGE, self._joined(self.pages[first : first + _BLOCK])

    def take(self, positions: Positions) -> Array:
        size, pages = self.dtype.itemsize, self.pages
        places = zip((positions // PAGE).tolist(), (positions % PAGE * size).tolist(), strict=True)
        cuts = [pages[number][start : start + size] for number, start in places]
        return np.frombuffer(bytearray(b"".join(cuts)), self.dtype)

    def scan(self, field: str, values: Any) -> tuple[Positions, Array]:
        """The positions of the records whose field has one of the values, and those records."""
        wanted = pl.Series(np.asarray(values, np.int32)).implode()
        positions, found = [], []
        for first, block in self.blocks():
            at = np.flatnonzero(pl.Series(block[field].copy()).is_in(wanted).to_numpy())
            positions.append(at + first)
            found.append(block.take(at))
        return np.concatenate(positions), np.concatenate(found)

    def find(self, keys: Sequence[int]) -> tuple[Positions, Array]:
        """`scan` by the first field. With an index and few keys it needs no Polars."""
        if not self.pages or not keys:
            return np.empty(0, np.int64), np.empty(0, self.dtype)
        if self._sorted is None or len(keys) > _FEW_KEYS:
            return self.scan(self._key, keys)
        suggested = []
        for key in keys:
            start, stop = self._sorted.searchsorted((key << 32, (key + 1 << 32) - 1)).tolist()
            if start < stop:
                suggested.append(self._sorted[start:stop] & 0xFFFFFFFF)
            if key in self._recent:
                suggested.append(np.array(self._recent[key].copy(), np.int64))
        if not suggested:
            return self.find([])
        positions = np.concatenate(suggested)
        positions.sort()
        distinct = positions < len(self)
        distinct[1:] &= positions[1:] != positions[:-1]
        positions = positions[distinct]
        records = self.take(positions)
        found = records[self._key]
        right = found == keys[0] if len(keys) == 1 else np.isin(found, keys)
        return (positions, records) if right.all() else (positions[right], records[right])

    def append(self, records: Array) -> None:
        if not len(records):
            return
        first, held = divmod(len(self), PAGE)
        pages = {first: self.pages[first] + records[: PAGE - held].tobytes()} if held else {}
        for number, start in enumerate(range(-held % PAGE, len(records), PAGE), first + len(pages)):
            pages[number] = records[start : start + PAGE].tobytes()
        super().update(pages)
        self._index(records[self._key], range(len(self) - len(records), len(self)))

    def put(self, positions: Positions, records: Array) -> None:
        if not len(positions):
            return
        numbers, slots = np.unique(positions // PAGE, return_inverse=True)
        whole = self._joined(self.pages[number] for number in numbers).copy()
        whole[slots * PAGE + positions % PAGE] = records
        parts = (whole[start : start + PAGE].tobytes() for start in range(0, len(whole), PAGE))
        self.update(dict(zip(numbers.tolist(), parts, strict=True)))

    def update(self, pages: dict[int, bytes]) -> None:
        if self._sorted is None or not pages:
            super().update(pages)
            return
        old = self._joined(self.pages[number] for number in pages if number < len(self.pages))
        new = self._joined(pages.values())
        super().update(pages)
        raw, old = f"V{self.dtype.itemsize}", old[: len(new)]  # A restore can shorten a page.
        differing = np.flatnonzero(old.view(raw) != new[: len(old)].view(raw))
        at = np.concatenate([differing, np.arange(len(old), len(new))])
        self.touched.update(old[self._key][differing].tolist())
        self._index(new[self._key][at], np.array(list(pages))[at // PAGE] * PAGE + at % PAGE)

    def _index(self, keys: Array, positions: Iterable[int]) -> None:
        """Note that the records at these positions have changed, and now have these keys."""
        if self._sorted is None:
            return
        self.touched.update(keys.tolist())
        self._changes += len(keys)
        if self._changes > _RECENT:
            self._sorted = None
            self.build_index()
            return
        for key, position in zip(keys.tolist(), positions, strict=True):
            self._recent.setdefault(key, []).append(position)

    def build_index(self) -> None:
        if self._sorted is None:
            entries = np.arange(len(self), dtype=np.int64)
            for first, block in self.blocks():
                entries[first : first + len(block)] |= block[self._key].astype(np.int64) << 32
            entries.sort()
            self._sorted, self._recent, self._changes = entries, {}, 0


class Names(Series):
    """Distinct texts, each known by its position, its code. An erased one is None."""

    def __init__(self) -> None:
        super().__init__()
        self.erased: list[str] = []  # If indexed: the names that the original had and this lacks.
        self._decoded: list[tuple[str | None, ...] | None] = []
        self._codes: dict[Any, int] | None = None

    def __len__(self) -> int:
        return (len(self.pages) - 1) * PAGE + len(self._page(-1)) if self.pages else 0

    def __getitem__(self, code: int) -> str | None:
        return self._page(code // PAGE)[code % PAGE]

    def __iter__(self) -> Iterator[str | None]:
        return chain.from_iterable(map(self._page, range(len(self.pages))))

    def copy(self) -> Self:
        twin = super().copy()
        twin.erased, twin._decoded = [], self._decoded.copy()
        return twin

    def _page(self, number: int) -> tuple[str | None, ...]:
        names = self._decoded[number]
        if names is None:
            names = self._decoded[number] = tuple(json.loads(self.pages[number]))
        return names

    def column(self) -> pl.Series:
        return pl.Series(list(self), dtype=pl.String)

    def code(self, name: str) -> int:
        """The name's code, or -1."""
        self.build_index()
        assert self._codes is not None
        code = self._codes.get(name, -1)
        return code if 0 <= code < len(self) and self[code] == name else -1

    def codes(self, names: Iterable[str]) -> NDArray[np.int32]:
        return np.fromiter(map(self.code, names), np.int32)

    def intern(self, names: Sequence[str]) -> NDArray[np.int32]:
        """The codes of these distinct names, of which the new ones are appended."""
        codes = list(map(self.code, names)) if self.pages else [-1] * len(names)
        new = [at for at, code in enumerate(codes) if code < 0]
        for code, at in enumerate(new, len(self)):
            codes[at] = code
        self.append([names[at] for at in new])
        return np.array(codes, np.int32)

    def append(self, names: Sequence[str | None]) -> None:
        if names:
            first, held = divmod(len(self), PAGE)
            names = [*(self._page(first) if held else ()), *names]
            starts = range(0, len(names), PAGE)
            self.update({first + at // PAGE: _encoded(names[at : at + PAGE]) for at in starts})

    def erase(self, codes: Iterable[int]) -> None:
        pages: dict[int, list[str | None]] = {}
        for number, at in sorted(divmod(code, PAGE) for code in codes):
            pages.setdefault(number, list(self._page(number)))[at] = None
        self.update({number: _encoded(names) for number, names in pages.items()})

    def update(self, pages: dict[int, bytes]) -> None:
        held = [number for number in pages if number < len(self.pages)]
        old = {name for number in held for name in self._page(number)}
        super().update(pages)
        for number in pages:
            self._decoded[number : number + 1] = [None]
        if self._codes is None:
            return
        codes = {
            name: code for n in pages for code, name in enumerate(self._page(n), n * PAGE) if name
        }
        if erased := [name for name in old if name and name not in codes]:
            self.erased += erased
            self._codes = self._codes.copy()  # The original still has these names.
            for name in erased:
                self._codes.pop(name, None)
        self._codes.update(codes)

    def build_index(self) -> None:
        if self._codes is None:
            self._codes = dict(zip(self, range(len(self)), strict=True))


def _encoded(names: Sequence[str | None]) -> bytes:
    return _PADDING + json.dumps(names, ensure_ascii=False, separators=(",", ":")).encode()
