"""What the catalog says of each item, as weighted terms that items can share."""

import re
from collections.abc import Iterator, Mapping
from zlib import crc32

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.data.words import words_of
from nearkin.forks import require_polars
from nearkin.kernels.sparse import Floats, Sparse, offsets
from nearkin.lazy import lazy

Hashes = NDArray[np.uint64]

_POSTINGS = 1000  # A term leads to at most this many items, which bounds a query's work.
_CHANGING = re.compile(
    r"stock|inventory|qty|price|cost|avail|status|discount|sale|updated|modified"
)
_LABEL = re.compile(r"(\b|_)id$|[a-z]I[dD]$|(?i:code|year|brand|category|group|class|type)$")
_MIX = np.uint64(0x9E3779B97F4A7C15)  # Odd, so multiplying by it loses nothing.


def describing(columns: Mapping[str, pl.Series]) -> dict[str, pl.Series]:
    """The attributes that say what an item is: texts and numbered labels, but no stock or price."""
    return {
        name: column
        for name, column in columns.items()
        if name not in ("item", "title")
        and not _CHANGING.search(name.lower())
        and (column.dtype == pl.String or (column.dtype == pl.Float64 and _LABEL.search(name)))
    }


class Features:
    """A row of terms for each row of a catalog, of length 1. A term weighs √ln((n + 1) / its rows).

    The terms are a title's words and pairs of adjacent words, each category and the set of them,
    and each describing attribute's value. Those that only one item has are left out.
    """

    def __init__(self, columns: Mapping[str, pl.Series], earlier: "Features | None" = None) -> None:
        """`earlier` are those of a catalog that this one was updated from, and save work."""
        require_polars("The first use of a catalog")
        self._columns = {name: columns[name] for name in ("title", "categories")}
        self._columns |= describing(columns)
        count = len(columns["item"])
        if earlier is None or earlier._columns.keys() != self._columns.keys():
            self._hashes, self._every = _numbered(self._columns, np.empty(0, np.uint64))
        else:
            changed = _changed_rows(earlier._columns, self._columns)
            cells = {name: column.gather(changed) for name, column in self._columns.items()}
            self._hashes, fresh = _numbered(cells, earlier._hashes)
            sources = np.arange(count)
            sources[changed] = earlier._every.n_rows + np.arange(len(changed))
            self._every = Sparse.stack([earlier._every, fresh]).take(sources)
        every = self._every
        holders = every.column_counts(len(self._hashes)).clip(1)
        squares = np.log((count + 1) / holders)
        shared = every.where((holders > 1)[every.indices])
        norms = np.sqrt(shared.sums(squares))
        self.width = int(np.count_nonzero(holders > 1))
        self.rows = Sparse(
            shared.indptr,
            ((holders > 1).cumsum(dtype=np.int32) - np.int32(1))[shared.indices],
            np.sqrt(squares)[shared.indices] / shared.spread(norms),
        )
        # Each row's length, had it been scaled along with the terms that were left out.
        self.shares: Floats = norms / np.sqrt(every.sums(squares)).clip(1e-9)
        self.totals = np.bincount(self.rows.indices, self.rows.values, self.width)  # By term.

    @lazy
    def postings(self) -> Sparse:
        return postings_of(self.rows, self.width)


def _changed_rows(old: Mapping[str, pl.Series], new: Mapping[str, pl.Series]) -> NDArray[np.intp]:
    changed = np.ones(len(new["title"]), np.bool_)
    differences = [new[name].head(len(column)).ne_missing(column) for name, column in old.items()]
    changed[: len(old["title"])] = np.any(differences, axis=0)
    return np.flatnonzero(changed)


def _numbered(columns: Mapping[str, pl.Series], known: Hashes) -> tuple[Hashes, Sparse]:
    """The known terms followed by new ones, and each row's positions among those."""
    pairs = pl.concat(_terms(columns))
    hashes, which = np.unique(pairs["term"].to_numpy(), return_inverse=True)
    numbers = np.full(len(hashes), -1)
    found = pl.Series(known).is_in(pl.Series(hashes).implode()).arg_true().to_numpy()
    numbers[hashes.searchsorted(known[found])] = found
    new = np.flatnonzero(numbers < 0)
    numbers[new] = len(known) + np.arange(len(new))
    keys = np.sort(pairs["row"].to_numpy().astype(np.int64) << 32 | numbers[which])
    keys = keys[np.diff(keys, prepend=-1) != 0]
    lengths = np.bincount(keys >> 32, minlength=len(columns["title"]))
    return np.append(known, hashes[new]), Sparse(offsets(lengths), keys.astype(np.int32))


def _terms(columns: Mapping[str, pl.Series]) -> Iterator[pl.DataFrame]:
    """Frames of `row` and `term`, a hash. Two terms with one hash would only pass for alike."""

    def frame(rows: object, terms: object) -> pl.DataFrame:
        return pl.DataFrame({"row": rows, "term": terms}, {"row": pl.UInt32, "term": pl.UInt64})

    def of_values(lists: pl.Series, name: str) -> pl.DataFrame:
        cells = lists.to_frame("value").with_row_index("row").explode("value").drop_nulls()
        return frame(cells["row"], cells["value"].str.to_lowercase().hash(crc32(name.encode())))

    words = words_of(columns["title"])
    rows, hashes = words["row"].to_numpy(), words["word"].hash().to_numpy()
    yield frame(rows, hashes)
    adjacent = rows[1:] == rows[:-1]
    yield frame(rows[1:][adjacent], (hashes[:-1] * _MIX + hashes[1:])[adjacent])
    yield (categories := of_values(columns["categories"], "categories"))
    sets = categories.group_by("row").agg(pl.col("term").bitwise_xor(), pl.len())
    yield sets.filter(pl.col("len") > 1).drop("len")
    for name, column in describing(columns).items():
        yield of_values(column.cast(pl.String).str.split("|"), name)


def postings_of(rows: Sparse, width: int) -> Sparse:
    """For each term, the rows in which it weighs most. Among equals, the later ones are kept."""
    postings = rows.transposed(width)
    keep = np.ones(len(postings.indices), np.bool_)
    for term in np.flatnonzero(postings.lengths > _POSTINGS):
        start, stop = postings.indptr[term : term + 2]
        lightest = postings.values[start:stop].astype(np.float32).argsort(kind="stable")
        keep[start + lightest[:-_POSTINGS]] = False
    return postings if keep.all() else postings.where(keep)
