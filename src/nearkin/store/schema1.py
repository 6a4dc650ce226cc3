"""Reading a store of schema 1, which kept its rows in tables, as the pages of today's."""

import hashlib
import json
from pathlib import Path
from sqlite3 import Cursor

import numpy as np
import polars as pl

from nearkin.data import Catalog, events
from nearkin.data.catalog import SCHEMA
from nearkin.store.adding import receipt
from nearkin.store.contents import CURRENT, IMPORTED, RECEIPT, ROW, UNTIMED, Contents
from nearkin.store.database import NO_CHECKSUM, Head, Page, Tables
from nearkin.store.errors import DamagedError
from nearkin.store.profile import Profile

_TABLES = ("profile", "users", "items", "baskets", "interactions", "catalog")
_BLOCK_ROWS = 100_000
_ROWS = f"""SELECT ifnull(user, -1), item, ifnull(basket, -1), value, time, {events.PURCHASE},
    current * {CURRENT} + imported * {IMPORTED} + (stamped OR time IS NULL) * {UNTIMED}
    FROM interactions ORDER BY seq"""
_RECEIPTS = f"""SELECT receipt, users.name, items.name, baskets.name, value,
    iif(stamped, NULL, time), {events.PURCHASE}
    FROM interactions JOIN users ON users.code = user JOIN items ON items.code = item
    LEFT JOIN baskets ON baskets.code = basket WHERE receipt IS NOT NULL"""


class OldTables(Tables):
    """It takes no writes. Its revision is its number of writes, plus one."""

    def __init__(self, cursor: Cursor, path: Path) -> None:
        super().__init__(cursor, path.name)
        self._identity = hashlib.blake2b(bytes(path), digest_size=16).hexdigest()

    def head(self) -> Head:
        [(writes,)] = self._run("SELECT writes FROM profile").fetchall()
        return Head(self._identity, writes + 1, writes, NO_CHECKSUM)

    def pages(self, after: int = 0) -> list[Page]:
        """None, so that a reader goes on to ask for the whole."""
        return []

    def whole(self) -> tuple[Head, list[Page]]:
        if self._run("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise DamagedError(self._name)
        try:
            contents = self._contents()
        except (ValueError, TypeError, KeyError, IndexError, pl.exceptions.PolarsError) as error:
            raise DamagedError(self._name) from error
        pages = sorted(contents.seal())
        return contents.head, pages

    def _contents(self) -> Contents:
        [(described, writes)] = self._run("SELECT json, writes FROM profile").fetchall()
        contents = Contents(Head(self._identity, writes, writes, 0))
        for role in ("users", "items", "baskets"):
            names = dict(self._run(f"SELECT code, name FROM {role}").fetchall())
            getattr(contents, role).append(list(map(names.get, range(max(names, default=-1) + 1))))
        found = self._run(_ROWS)
        while block := found.fetchmany(_BLOCK_ROWS):
            contents.rows.append(np.array(block, ROW))
        saved = json.loads(described) | {"migrated_rows": len(contents.rows)}
        del saved["erasing"]  # Dropping the old tables finishes that.
        contents.profile = Profile.from_json(json.dumps(saved).encode())
        receipts = (receipt(contents, id, content) for id, *content in self._run(_RECEIPTS))
        contents.receipts.append(np.frombuffer(b"".join(receipts), RECEIPT))
        entries = [
            (item, title, json.loads(categories), bool(available))
            for item, title, categories, available in self._run(
                "SELECT item, title, categories, available FROM catalog ORDER BY rowid"
            )
        ]
        catalog = Catalog(pl.DataFrame(entries, SCHEMA, orient="row"))
        contents.set_catalog(catalog, np.arange(len(catalog)))
        return contents

    def clear(self) -> None:
        for table in _TABLES:
            self._run(f"DROP TABLE {table}")

    def learned(self) -> bytes:
        return b""
