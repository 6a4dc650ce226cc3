"""All that a store holds, as of one commit. Every process that opens the store keeps it."""

import copy
import hashlib
import io
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Self

import numpy as np
import polars as pl

from nearkin.data import Catalog
from nearkin.store.database import Head, Page
from nearkin.store.profile import Profile
from nearkin.store.series import PAGE, Array, Names, Positions, Records, Series

# Ids are kept apart from the rows, which hold their codes. No user and no basket are -1, and no
# time is NaN. Times are Unix seconds, and a value is a rating or a quantity.
ROW = np.dtype(
    [
        ("user", "<i4"),
        ("item", "<i4"),
        ("basket", "<i4"),
        ("value", "<f8"),
        ("time", "<f8"),
        ("event", "u1"),
        ("flags", "u1"),
    ]
)
CURRENT = np.uint8(1)  # Other rows are kept to recognize a repeat, or to undo a removal.
IMPORTED = np.uint8(2)
UNTIMED = np.uint8(4)  # It came with no time, so any that it has is the store's.
REMOVED = np.uint8(8)
DELETED = np.array((-1, -1, -1, 0, 0, 0, 0), ROW)  # What is left in the place of an erased row.

MERGE = np.dtype([("source", "<i4"), ("target", "<i4")])
# `key` and `check` are a keyed hash: of a writer's id for a row, or of an erased person's id.
RECEIPT = np.dtype([("key", "<i4"), ("check", "<i8"), ("content", "<i4")])
# A person's rows up to `time` are dropped, or with `exact` those at that very time.
ERASURE = np.dtype([("key", "<i4"), ("check", "<i8"), ("time", "<f8"), ("exact", "?")])

# As the database names them.
_SERIES = (
    *("rows", "users", "items", "baskets", "merges", "receipts", "erasures"),
    *("catalog_pages", "profile_pages"),
)


class Contents:
    """Only a `draft` is ever changed, and only until it is committed."""

    def __init__(self, head: Head) -> None:
        self.head = head
        self.version = head.version  # In a draft, with its writes so far.
        self.checksum = 0  # The sum of the pages'.
        self.rows = Records(ROW)  # In the order of writing.
        self.users, self.items, self.baskets = Names(), Names(), Names()
        self.merges = Records(MERGE)
        self.receipts, self.erasures = Records(RECEIPT), Records(ERASURE)
        self.catalog, self.catalog_pages = Catalog(), Series()
        self.profile_pages = Series()
        self._profile: Profile | None = None

    @classmethod
    def new(cls, profile: Profile, identity: str) -> "Contents":
        contents = cls(Head.over(0, identity, 0, 0))
        contents.profile = profile
        return contents

    def _series(self) -> dict[str, Series]:
        return {name: getattr(self, name) for name in _SERIES}

    def draft(self) -> Self:
        twin = copy.copy(self)
        vars(twin).update({name: series.copy() for name, series in self._series().items()})
        return twin

    def build_indexes(self) -> None:
        for series in self._series().values():
            series.build_index()

    def seal(self, original: "Contents | None" = None) -> list[Page]:
        """Give this draft the next head, and return the pages in which it differs."""
        pages = [
            Page(name, number, series.pages[number])
            for name, series in self._series().items()
            for number in sorted(series.changed)
        ]
        if pages:
            self.checksum = (original or Contents(self.head)).checksum_with(pages)
            identity, revision, version, _, backup = self.head
            head = Head.over(self.checksum, identity, revision + 1, self.version)
            self.head = head._replace(backup=backup and version == self.version)
        return pages

    def checksum_with(self, pages: Iterable[Page]) -> int:
        """What the checksum would be, were these pages put in."""
        total, series = self.checksum, self._series()
        for page in pages:
            held = series.get(page.series, Series()).pages
            replaced = held[page.number : page.number + 1]
            total += page.checksum - sum(page._replace(data=old).checksum for old in replaced)
        return total

    def after(self, head: Head, pages: Sequence[Page]) -> "Contents | None":
        """The contents with others' commits, or None if these pages do not lead to that head."""
        total = self.checksum_with(pages)
        if not head.covers(total):
            return None
        later = self.draft()
        later.head, later.version, later.checksum = head, head.version, total
        for name, group in groupby(pages, lambda page: page.series):
            later._series()[name].update({page.number: page.data for page in group})
        if later.profile_pages.changed:
            later._profile = Profile.from_json(later.profile_pages.pages[0])
        if later.catalog_pages.changed:
            later.catalog = _followed(self.catalog, later.catalog_pages)
        return later

    @property
    def profile(self) -> Profile:
        assert self._profile
        return self._profile

    @profile.setter
    def profile(self, profile: Profile) -> None:
        if profile != self._profile:
            self._profile = profile
            self.profile_pages.update({0: profile.to_json()})

    def set_catalog(self, catalog: Catalog, changed: Positions) -> None:
        """Take a catalog that differs from the last one in these rows."""
        self.catalog, pages = catalog, {}
        for number in np.unique(changed // PAGE).tolist():
            page = io.BytesIO()
            part = catalog.frame.slice(number * PAGE, PAGE)
            part.write_ipc_stream(page, compat_level=pl.CompatLevel.oldest())
            pages[number] = page.getvalue()
        self.catalog_pages.update(pages)

    def hash(self, purpose: str, value: bytes, size: int) -> bytes:
        key = self.profile.key.encode()
        return hashlib.blake2b(value, digest_size=size, key=key, person=purpose.encode()).digest()

    def person(self, name: str) -> int:
        """The code that a user's rows are under, which a merge may have changed; or -1."""
        code = self.users.code(name)
        if not self.merges.pages:
            return code
        targets = self.merges.find([code])[1]["target"]
        return int(targets[0]) if len(targets) else code

    def current(self, user: int) -> tuple[Positions, Array]:
        """The rows that count of the user with this code, and their positions."""
        positions, rows = self.rows.find([user] if user >= 0 else [])
        counting = rows["flags"] & CURRENT > 0
        return positions[counting], rows[counting]


def _followed(catalog: Catalog, series: Series) -> Catalog:
    """The catalog with its changed pages read in. It keeps what unchanged columns gave."""
    parts, done, same = [], 0, catalog.columns
    for number in sorted(series.changed):
        if number > done:
            parts.append(catalog.frame.slice(done * PAGE, (number - done) * PAGE))
        parts.append(page := pl.read_ipc_stream(io.BytesIO(series.pages[number])))
        same = {
            name: column
            for name, column in same.items()
            if name in page and column.slice(number * PAGE, PAGE).equals(page[name])
        }
        done = number + 1
    parts.append(catalog.frame.slice(done * PAGE))
    # A page has the attributes that there were when it was written, so the widest has their order.
    widest = max(parts, key=lambda part: part.width)
    frame = pl.concat([widest.clear(), *parts], how="diagonal", rechunk=False)
    columns = {new.name: same[new.name] if new.name in same else new.rechunk() for new in frame}
    if not columns["item"].head(len(catalog)).equals(catalog.columns["item"]):  # It was restored.
        return Catalog.of_columns(columns)
    return catalog.successor(columns, columns["item"].slice(len(catalog)))
