"""The writes that a store takes, as SQL."""

import hashlib
import json
import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from sqlite3 import Connection
from typing import Any

import polars as pl

from nearkin.data import Scale
from nearkin.errors import NearkinError, SettingError
from nearkin.store import reader
from nearkin.store.database import NAME_TABLES, transaction
from nearkin.store.errors import ConflictError, RowError
from nearkin.store.mirror import Change, Line
from nearkin.store.profile import Profile
from nearkin.store.rows import Batch, Row

# A job may refuse with a NearkinError only before it has written anything.
Job = Callable[["Editor"], Change]

INSERT = "INSERT INTO interactions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
INTEGER = r"^(0|-?[1-9][0-9]{0,36})$"

_REMEMBERED_CODES = 200_000
_spells_integer = re.compile(INTEGER).fullmatch


class Editor:
    """The one connection that writes. The caller keeps its threads apart."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.profile, self.catalog, self.version = reader.head(connection)
        self.last_seq: int = self._value("SELECT ifnull(max(seq), 0) FROM interactions")
        self._codes: dict[tuple[str, str], int] = {}

    @property
    def head(self) -> reader.Head:
        return reader.Head(self.profile, self.catalog, self.version)

    def commit(self, jobs: Sequence[Job]) -> list[Change | NearkinError]:
        """Run the jobs in one transaction. One that refuses does not stop the others."""
        before = self.head
        try:
            with transaction(self.connection):
                outcomes = [self._attempt(job) for job in jobs]
                if self.profile != before.profile:
                    self.connection.execute("UPDATE profile SET json = ?", [self.profile.to_json()])
                if self.version != before.version:
                    self.connection.execute("UPDATE profile SET writes = ?", [self.version])
        except BaseException:
            self.profile, self.catalog, self.version = before
            self._codes.clear()
            raise
        return outcomes

    def _attempt(self, job: Job) -> Change | NearkinError:
        try:
            change = job(self)
        except NearkinError as refusal:
            return refusal
        self.version += not change.is_empty
        change.version = self.version
        return change

    def add(self, batch: Batch) -> Change:
        """Store the rows, but for those whose `id` has been seen."""
        for at, row in enumerate(batch.rows):
            if problem := self.profile.scale_problem(row.value, row.value):
                raise RowError(at, "rating", problem)
        rows, change = self._unseen(batch.rows), Change()
        if not rows:
            return change
        for role, as_integers in batch.integer.items():
            spelled = all(_spells_integer(getattr(row, role) or "0") for row in rows)
            self.profile = self.profile.having_seen(role, as_integers, spelled)
        if not self.profile.timed and any(row.time is not None for row in rows):
            self.profile = replace(self.profile, timed=True)
        now = self.now()
        for row in rows:
            self._store(row, now, change)
        return change

    def now(self) -> float | None:
        """The time for a row that has none."""
        return round(time.time(), 3) if self.profile.timed else None

    def _unseen(self, rows: Sequence[Row]) -> list[Row]:
        unseen: list[Row] = []
        by_id: dict[str, Row] = {}
        for at, row in enumerate(rows):
            earlier = None if row.id is None else by_id.get(row.id) or self._written_as(row.id)
            if earlier is None:
                unseen.append(row)
            elif earlier != row:
                raise ConflictError(at, "id", "This id was used before, with other content.")
            if row.id is not None:
                by_id[row.id] = row
        return unseen

    def _written_as(self, id: str) -> Row | None:
        found = self.connection.execute(
            """SELECT users.name, items.name, value, iif(stamped, NULL, time), baskets.name, ?
            FROM interactions JOIN users ON users.code = user JOIN items ON items.code = item
            LEFT JOIN baskets ON baskets.code = basket WHERE receipt = ?""",
            (id, _receipt(id)),
        ).fetchone()
        return None if found is None else Row(*found)

    def _store(self, row: Row, now: float | None, change: Change) -> None:
        user, item = self._code("user", row.user), self._code("item", row.item)
        when, current = now if row.time is None else row.time, True
        if self.profile.kind == "ratings" and (earlier := self._current(user, item)):
            seq, earlier_time, value = earlier[0]
            if row.time is None and earlier_time is not None:
                when = max(now or 0.0, earlier_time)  # One dated ahead must not outrank this.
            current = earlier_time is None or when >= earlier_time
            if row.id is None and (not current or (value, earlier_time) == (row.value, when)):
                return
            if current:
                self.retire([seq])
                change.of(row.user).dropped.append(seq)
        self.last_seq += 1
        basket = self._code("basket", row.basket)
        stamped, receipt = row.time is None, row.id and _receipt(row.id)
        fields = user, item, row.value, when, basket, stamped, False, receipt, current
        self.connection.execute(INSERT, (self.last_seq, *fields))
        change.rows += 1
        if current:
            line = Line(self.last_seq, row.item, row.value, when, basket or -1)
            change.of(row.user).added.append(line)

    def _current(self, user: int | None, item: int | None) -> list[Any]:
        return self.connection.execute(
            "SELECT seq, time, value FROM interactions WHERE user = ? AND item = ? AND current",
            (user, item),
        ).fetchall()

    def retire(self, seqs: Iterable[int]) -> None:
        """Delete rows. One that a retry or a second import could bring back is only marked."""
        for seq in seqs:
            deleted = self.connection.execute(
                "DELETE FROM interactions WHERE seq = ? AND receipt IS NULL AND NOT imported", [seq]
            )
            if not deleted.rowcount:
                self.connection.execute("UPDATE interactions SET current = 0 WHERE seq = ?", [seq])

    def remove(self, user: str, item: str) -> Change:
        seqs = [row[0] for row in self._current(self._find("user", user), self._find("item", item))]
        self.retire(seqs)
        change = Change(len(seqs))
        change.of(user).dropped += seqs
        return change

    def forget(self, user: str) -> Change:
        code = self._find("user", user)
        if code is None:
            return Change()
        execute = self.connection.execute
        rows = execute("DELETE FROM interactions WHERE user = ? RETURNING seq, basket", [code])
        gone = rows.fetchall()
        execute("DELETE FROM users WHERE code = ?", [code])
        self.connection.executemany(  # A basket's name may spell out whose it is.
            """DELETE FROM baskets WHERE code = ?
            AND NOT EXISTS (SELECT 1 FROM interactions WHERE basket = code)""",
            {(basket,) for _, basket in gone if basket is not None},
        )
        self._codes.clear()
        self.profile = replace(self.profile, erasing=True)
        change = Change(len(gone), erased=user)
        change.of(user).dropped += [seq for seq, _ in gone]
        return change

    def set_items(self, changes: pl.DataFrame) -> Change:
        """Add or change catalog rows. A null cell changes nothing."""
        catalog = self.catalog.updated(changes)
        named = pl.col("item").is_in(changes["item"].implode())
        before = {row[0]: row for row in self.catalog.frame.filter(named).iter_rows()}
        rows = [
            (row[0], row[1], json.dumps(row[2]), row[3] is not False)
            for row in catalog.frame.filter(named).iter_rows()
            if before.get(row[0]) != row
        ]
        self.connection.executemany(
            """INSERT INTO catalog VALUES (?, ?, ?, ?) ON CONFLICT (item) DO UPDATE SET
            title = excluded.title, categories = excluded.categories,
            available = excluded.available""",
            rows,
        )
        self.catalog = catalog if rows else self.catalog
        return Change(items=len(rows))

    def configure(self, settings: dict[str, Any] | None, scale: Scale | None) -> Change:
        profile = replace(self.profile, settings=settings or self.profile.settings)
        if scale is not None:
            profile = replace(profile, scale=Profile.new(profile.kind, scale).scale)
            lowest, highest = self.connection.execute(
                "SELECT min(value), max(value) FROM interactions WHERE current"
            ).fetchone()
            if lowest is not None and profile.scale_problem(lowest, highest):
                raise SettingError(
                    f"The store has ratings from {lowest:g} to {highest:g}, "
                    "and its scale must cover them."
                )
        changed, self.profile = profile != self.profile, profile
        return Change(configured=changed)

    def _value(self, query: str, *parameters: Any) -> Any:
        rows = self.connection.execute(query, parameters).fetchall()
        return rows[0][0] if rows else None

    def _find(self, role: str, name: str) -> int | None:
        code: int | None = self._value(f"SELECT code FROM {NAME_TABLES[role]} WHERE name = ?", name)
        return code

    def _code(self, role: str, name: str | None) -> int | None:
        """The code of a user, item or basket, which is made if need be."""
        if name is None:
            return None
        if (role, name) not in self._codes:
            if len(self._codes) >= _REMEMBERED_CODES:
                self._codes.clear()
            self._codes[role, name] = self._find(role, name) or self._value(
                f"INSERT INTO {NAME_TABLES[role]} (name) VALUES (?) RETURNING code", name
            )
        return self._codes[role, name]


def _receipt(id: str) -> bytes:
    # A hash, since a writer's id may spell out a user's.
    return hashlib.blake2b(id.encode(), digest_size=16).digest()
