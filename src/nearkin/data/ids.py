"""Users' and items' ids, and the numbers that stand for them."""

import builtins
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from nearkin.data import limits
from nearkin.errors import DataError, TooLargeError
from nearkin.forks import polars_is_lost, require_polars
from nearkin.kernels.numbering import Numbering
from nearkin.kernels.sparse import fixed
from nearkin.lazy import lazy

Id = str | int
Codes = NDArray[np.int32]

_PLAIN_DIGITS = 18  # Numbers this long fit in 64 bits.
_PLAIN_NUMBER = rf"^(0|[1-9][0-9]{{0,{_PLAIN_DIGITS - 1}}})$"
_PLAIN_END = 10**_PLAIN_DIGITS
_EXACT_FLOATS = 2.0**53
_FEW = 1 << 17  # This many ids are cheap to hold as Python objects.
# Unicode's white space, which is what Polars trims.
_SPACES = (
    " \t\n\v\f\r\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009"
    "\u200a\u2028\u2029\u202f\u205f\u3000"
)


def id_text(id: object) -> str:
    """The one spelling of an id: 7, 7.0 and " 7 " are all "7". An absent id is an error."""
    text = id_spelling(id)
    if not text:
        raise DataError("An id cannot be empty.")
    if len(text) > limits.ID_LENGTH:
        raise too_long(text)
    return text


def too_long(text: str, place: str = "") -> TooLargeError:
    return TooLargeError(
        f"{place}The id {text[:20]!r}... has {len(text):,} characters, "
        f"and the limit is {limits.ID_LENGTH:,}."
    )


def id_spelling(id: object) -> str:
    """An id's text, which is empty for None and NaN."""
    if isinstance(id, str):
        if not id.isascii() and id.encode(errors="ignore").decode() != id:
            raise DataError(f"The id {id[:40]!a} is not valid Unicode.")
        return id.strip(_SPACES)
    if isinstance(id, int | np.integer) and not isinstance(id, bool):
        return str(id)
    if isinstance(id, float | np.floating | Decimal):
        if id != id:
            return ""
        return str(int(id)) if float(id).is_integer() else str(id)
    if id is None or type(id).__name__ == "NAType":
        return ""
    if type(id).__name__ == "UUID":
        return str(id)
    raise DataError(f"An id must be text or a whole number, not {type(id).__name__}.")


def id_series(ids: Iterable[Any]) -> pl.Series:
    """Ids of any type as a column of integers, or else of text. Absent ones are null."""
    if isinstance(ids, str | bytes):
        raise DataError(f"Expected a list of ids, not the single text {ids[:40]!r}.")
    require_polars("Work on a column of ids")
    if isinstance(ids, np.ndarray) and ids.ndim == 1 and ids.dtype.kind in "iuf":
        ids = pl.Series(ids)
    if not isinstance(ids, pl.Series) or ids.dtype == pl.Object:
        return _from_objects(list(ids))
    if ids.dtype.is_integer() or ids.dtype == pl.String:
        return ids
    if ids.dtype.is_float():
        exact = 2.0**24 if ids.dtype == pl.Float32 else _EXACT_FLOATS
        ids = ids.fill_nan(None)
        if len(rounded := ids.filter(ids.abs() > exact)):
            raise DataError(
                f"The id {rounded[0]} is a float too large to be exact, so different ids may "
                "have become one. Load the ids as text or as integers."
            )
        return ids.cast(pl.Int64) if (ids == ids.floor()).all() else _from_objects(ids.to_list())
    if ids.dtype.is_decimal():
        return _from_objects(ids.to_list())
    if ids.dtype.is_nested() or ids.dtype == pl.Boolean:
        raise DataError(f"An id must be text or a whole number, not {ids.dtype}.")
    try:
        return ids.cast(pl.String)
    except pl.exceptions.PolarsError as error:
        raise DataError(f"Ids of the type {ids.dtype} cannot be read as text.") from error


def _from_objects(ids: list[Any]) -> pl.Series:
    types = set(map(type, ids)) - {type(None)}
    try:
        if types <= {int} or types == {str}:
            return pl.Series(ids, dtype=pl.String if str in types else pl.Int64)
    except (OverflowError, TypeError, UnicodeError):
        pass  # Huge integers and broken text are dealt with one by one.
    texts = pl.Series([id_spelling(id) or None for id in ids], dtype=pl.String)
    if any(issubclass(kind, str) for kind in types):
        return texts
    for dtype in (pl.Int64, pl.Int128):
        if (numbers := texts.cast(dtype, strict=False)).null_count() == texts.null_count():
            return numbers
    return texts


def id_texts(ids: Iterable[Any]) -> pl.Series:
    """`id_text` for a whole column, with null for absent ids."""
    texts = id_series(ids).cast(pl.String).str.strip_chars()
    return texts.replace("", None) if (texts == "").any() else texts


def _tie_key(text: str) -> tuple[int, str]:
    return len(text), text


class Ids:
    """Distinct ids, numbered in tie order: the shorter text first, then by code point.

    For plain numbers (no sign, no leading zero) that is numeric order, so they are held as
    numbers, whether they are given back as integers or as text.
    """

    def __init__(self, keys: NDArray[np.int64] | pl.Series, integer: bool) -> None:
        """`keys` are plain numbers or trimmed texts, already distinct and in order."""
        self.keys = keys
        self.integer = integer
        self._found: dict[object, int] = {}

    @classmethod
    def range(cls, count: int) -> "Ids":
        """The integers from 0, each its own code."""
        return cls(np.arange(count, dtype=np.int64), True)

    @classmethod
    def encode(cls, ids: Iterable[Any]) -> tuple["Ids", Codes]:
        """The distinct ids, and the code of each given one (-1 where it is absent)."""
        column = IdColumn()
        column.add(id_series(ids))
        return column.finish()

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, code: int) -> Id:
        return self.list([code])[0]

    def __iter__(self) -> Iterator[Id]:
        return iter(self.series)

    def __contains__(self, id: object) -> bool:
        return self.code(id) >= 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ids) and (self is other or self.series.equals(other.series))

    def __hash__(self) -> int:
        return len(self)

    def __repr__(self) -> str:
        return f"Ids({len(self):,}: {self.series.head(5).to_list()})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Ids, (self.keys, self.integer)

    def code(self, id: object) -> int:
        """The id's number, or -1 if it is unknown."""
        kind = type(id)
        if kind is not str and kind is not int:
            return self.code(id_spelling(id))
        code = self._found.get(id)
        if code is None:
            text = id_spelling(id)
            code = self._search(text)
            if code >= 0 and len(self._found) < 4 * _FEW and (kind is int or text == id):
                self._found[id] = code
        return code

    def _search(self, text: str) -> int:
        keys = self.keys
        if isinstance(keys, pl.Series):
            texts: Any = self._objects if len(keys) <= _FEW and not self.integer else keys
            at = bisect_left(texts, _tie_key(text), key=_tie_key)
            return at if at < len(keys) and texts[at] == text else -1
        if not (text.isascii() and text.isdigit() and len(text) <= _PLAIN_DIGITS):
            return -1
        at = int(keys.searchsorted(int(text)))
        return at if at < len(keys) and str(keys[at]) == text else -1

    def codes(self, ids: Iterable[Any]) -> Codes:
        """`code` for many ids."""
        few = isinstance(ids, builtins.list | tuple | set | frozenset) and len(ids) <= 256
        if few or (polars_is_lost() and not isinstance(ids, str)):
            return np.array([self.code(id) for id in ids], np.int32)
        given = id_series(ids)
        if not len(self) or not len(given):
            return np.full(len(given), -1, np.int32)
        if isinstance(self.keys, pl.Series):
            known = self.keys.to_frame("id").with_row_index("code")
            found = id_texts(given).to_frame("id").join(known, "id", "left", maintain_order="left")
            return found["code"].cast(pl.Int32).fill_null(-1).to_numpy(writable=True)
        if given.dtype == pl.String:
            given = given.str.strip_chars().str.extract(_PLAIN_NUMBER)
        numbers = given.cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
        if (end := int(self.keys[-1]) + 1) <= 8 * len(numbers):
            table = np.full(end + 1, -1, np.int32)
            table[self.keys] = np.arange(len(self))
            codes: Codes = table[numbers.clip(-1, end)]
            return codes
        at = self.keys.searchsorted(numbers).clip(max=len(self) - 1)
        return np.where(self.keys[at] == numbers, at, -1).astype(np.int32)

    @lazy
    def series(self) -> pl.Series:
        """All ids, by code."""
        keys = pl.Series(self.keys)
        if not self.integer:
            return keys.cast(pl.String)
        numbers = keys.cast(pl.Int64, strict=False)
        return keys.cast(pl.Int128) if numbers.has_nulls() else numbers

    def take(self, codes: ArrayLike) -> pl.Series:
        """The ids with these codes. Code -1 gives null."""
        require_polars("A table of results")
        at = np.asarray(codes) if np.size(codes) else np.empty(0, np.int32)
        positions = pl.Series(at)
        if len(at) and at.min() < 0:
            positions = positions.replace(-1, None)
        if "series" not in self.__dict__ and len(at) < len(self) // 8 and not self.integer:
            return pl.Series(self.keys).gather(positions).cast(pl.String)
        return self.series.gather(positions)

    @lazy
    def _objects(self) -> builtins.list[Id]:
        return self.series.to_list()

    def list(self, codes: Sequence[int]) -> builtins.list[Id]:
        """The ids with these codes, as Python objects."""
        if len(self.keys) <= _FEW:
            objects = self._objects
            return [objects[code] for code in codes]
        keys, convert = self.keys, int if self.integer else str
        return [convert(keys[int(code)]) for code in codes]

    def where(self, keep: NDArray[np.bool_]) -> "Ids":
        """Only the marked ids, numbered anew."""
        keys = self.keys
        return Ids(keys.filter(keep) if isinstance(keys, pl.Series) else keys[keep], self.integer)


class _Texts:
    """Distinct texts, in order of first sight. Polars' categoricals take twice as long."""

    def __init__(self) -> None:
        self.distinct = pl.Series(dtype=pl.String)
        self._numbering, self._seed = Numbering(), 0

    def positions(self, texts: pl.Series) -> Codes:
        """Where each text stands, once the new ones are added. Hashes find it; texts confirm."""
        while True:
            hashes = fixed(texts.hash(self._seed).to_numpy().view(np.int64), np.int64)
            positions, new = self._numbering.add(hashes)
            # Adding nothing copies the texts, so that the batch's memory can go.
            distinct = _extended(self.distinct, texts.gather(new) + "")
            if distinct.gather(positions.view(np.uint32)).equals(texts):
                self.distinct = distinct
                return positions
            self._rehash()

    def _rehash(self) -> None:
        """Two texts had one hash. Start again with other hashes."""
        earlier, self.distinct = self.distinct, self.distinct.clear()
        self._numbering, self._seed = Numbering(), self._seed + 1
        self.positions(earlier)


def _extended(texts: pl.Series, more: pl.Series) -> pl.Series:
    """Both, in few chunks, which are quick to gather from. A long one is rarely copied."""
    if not len(more):
        return texts
    chunks = texts.get_chunks()
    while chunks and len(chunks[-1]) <= max(8 * len(more), 4 * _FEW):
        more = chunks.pop().append(more).rechunk()
    return pl.concat([*chunks, more], rechunk=False)


class IdColumn:
    """Numbers a column of ids that arrives in batches, at four bytes a row where it can."""

    def __init__(self, from_file: bool = False) -> None:
        self.from_floats = False  # Whether a file spelled every id like "7.0".
        self._from_file = from_file
        self._integer = not from_file
        self._rows = bytearray()  # Plain numbers, or else positions among `_texts`.
        self._dtype: type[np.signedinteger[Any]] = np.int32
        self._texts: _Texts | None = None

    def add(self, ids: pl.Series) -> None:
        """Append the result of `id_series`."""
        if not ids.dtype.is_integer() and ids.null_count() < len(ids):
            self._integer = False
        numbers = _plain_numbers(ids) if self._texts is None else None
        if numbers is None:
            self._add_texts(ids)
            return
        if self._dtype is np.int32 and numbers.max(initial=0) > np.iinfo(np.int32).max:
            self._rows, self._dtype = bytearray(self._array().astype(np.int64).data), np.int64
        self._rows += numbers.astype(self._dtype).data

    def _add_texts(self, ids: pl.Series) -> None:
        if self._texts is None:
            earlier = pl.Series(self._array()).replace(-1, None)
            self._rows, self._dtype, self._texts = bytearray(), np.int32, _Texts()
            self._add_texts(earlier)
        self._rows += self._texts.positions(ids.cast(pl.String)).data

    def _array(self) -> NDArray[Any]:
        return np.frombuffer(self._rows, self._dtype)

    def finish(self) -> tuple[Ids, Codes]:
        """The distinct ids, and each row's code. The column is used up."""
        rows, self._rows = self._array(), bytearray()
        if self._texts is None:
            numbers, codes = _ranked(rows)
            return Ids(numbers, self._integer), codes
        texts, self._texts = id_texts(self._texts.distinct), None
        if self._from_file and texts.str.contains(r"^-?(0|[1-9][0-9]*)\.0$").all():
            self.from_floats = texts.null_count() < len(texts)
            texts = texts.str.strip_suffix(".0")
        plain = _plain_numbers(texts)
        keys, ranks = _ranked_texts(texts) if plain is None else _ranked(plain)
        return Ids(keys, self._integer), _renumbered(rows, ranks)


def _ranked_texts(texts: pl.Series) -> tuple[pl.Series, Codes]:
    """The distinct texts in tie order, and each one's rank among them. Null gives -1."""
    id = pl.col("id")
    ordered = texts.to_frame("id").with_row_index().drop_nulls().sort(id.str.len_chars(), id)
    if len(longest := ordered["id"][-1]) > limits.ID_LENGTH:
        raise too_long(longest)
    first = ordered["id"].ne_missing(ordered["id"].shift())
    ranks = np.full(len(texts), -1, np.int32)
    ranks[ordered["index"].to_numpy()] = ranks_of(first.to_numpy())
    return ordered["id"].filter(first).rechunk().alias(""), ranks


def _plain_numbers(ids: pl.Series) -> NDArray[np.int64] | None:
    """The ids as numbers, with -1 for null, if every one is a plain number."""
    if len(ids) > 64 and ids.dtype == pl.String and _plain_numbers(ids.head(64)) is None:
        return None
    numbers = ids.cast(pl.Int64, strict=False)
    if numbers.null_count() > ids.null_count():
        return None
    given = numbers.drop_nulls().to_numpy()
    highest = int(given.max(initial=0))
    if given.min(initial=0) < 0 or highest >= _PLAIN_END:
        return None
    if ids.dtype == pl.String:
        # A sign, a space or a leading zero makes a text longer than its number.
        tens = (10**power for power in range(1, len(str(highest))))
        digits = len(given) + sum(np.count_nonzero(given >= ten) for ten in tens)
        if digits != ids.str.len_bytes().sum():
            return None
    return numbers.fill_null(-1).to_numpy() if numbers.has_nulls() else given


def _ranked(numbers: NDArray[Any]) -> tuple[NDArray[np.int64], Codes]:
    """The distinct numbers, and each one's rank among them. -1 stays -1."""
    end = int(numbers.max(initial=-1)) + 1
    if end > 4 * len(numbers) + _FEW:
        distinct = pl.Series(numbers).unique().sort()
        distinct = distinct.filter(distinct >= 0)
        ranks = pl.int_range(len(distinct), dtype=pl.Int32, eager=True)
        codes = pl.Series(numbers).replace_strict(distinct, ranks, default=-1)
        return distinct.cast(pl.Int64).to_numpy(writable=True), codes.to_numpy(writable=True)
    present = used(numbers, end)
    return np.flatnonzero(present), _renumbered(numbers, ranks_of(present))


def used(codes: NDArray[Any], count: int) -> NDArray[np.bool_]:
    """Which of `count` codes occur, leaving -1 aside."""
    present = np.zeros(count + 1, np.bool_)
    for start in range(0, len(codes), _FEW):
        present[codes[start : start + _FEW].astype(np.intp)] = True
        if count <= _FEW and present[:-1].all():
            break
    return present[:-1]


def ranks_of(keep: NDArray[np.bool_]) -> Codes:
    """Each marked code's number, once the others are gone."""
    ranks: Codes = keep.cumsum(dtype=np.int32) - np.int32(1)
    return ranks


def _renumbered(rows: NDArray[Any], new: Codes) -> Codes:
    """Replace each row by new[row], in place where the types allow. -1 stays -1."""
    table = np.append(new, np.int32(-1))
    out = rows if rows.dtype == np.int32 else np.empty(len(rows), np.int32)
    for start in range(0, len(rows), _FEW):
        out[start : start + _FEW] = table.take(rows[start : start + _FEW])
    return out
