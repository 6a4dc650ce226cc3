"""Storing a whole file, but for the rows that the store has already."""

import zlib
from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.errors import DataError, QuestionError
from nearkin.store import adding
from nearkin.store.contents import CURRENT, DELETED, IMPORTED, UNTIMED, Contents
from nearkin.store.people import erased_rows, user_codes
from nearkin.store.profile import Profile
from nearkin.store.ratings import Mask, latest, pair_keys, partners
from nearkin.store.series import Array, Positions
from nearkin.store.writes import NOW, Import, Outcome, Rows
from nearkin.text import counted

_REMEMBERED_IMPORTS = 200
_NO_ACCIDENT = 20  # Two files that start with this many equal rows are versions of one.
_BLOCK_ROWS = 1 << 16
_ODD = np.uint64(0x9E3779B97F4A7C15)


def import_rows(draft: Contents, write: Import) -> Outcome:
    """Store the rows that are new. Nothing is changed before every check has passed."""
    rows, records = write.rows, write.rows.records
    if not len(records):
        return Outcome()
    profile = _profile_for(draft, write)
    hashes = _hashes_up_to(draft, rows, {len(records), *(each[0] for each in profile.imports)})
    name = int.from_bytes(draft.hash("file", write.name.encode(errors="replace"), 4))
    # A file that is an earlier one with more rows at its end needs only those to be looked at.
    known = max(
        (
            length
            for length, hashed, named in profile.imports
            if hashes.get(length) == hashed and (named == name or length >= _NO_ACCIDENT)
        ),
        default=0,
    )
    entry = [len(records), hashes[len(records)], name]

    dropped = erased_rows(draft, rows)
    new, removed = ~dropped, 0
    if len(draft.rows):
        removed = _leave_out_known(draft, write, new, known)
    earlier = [] if write.mode == "replace" else [e for e in profile.imports if e != entry]
    draft.profile = replace(profile, imports=[*earlier, entry][-_REMEMBERED_IMPORTS:])
    added, left_out = int(new.sum()), int(dropped.sum())
    adding.store(draft, rows, records if new.all() else records[new], CURRENT | IMPORTED)
    return Outcome(added, 0, len(new) - added - left_out, left_out, removed)


def _profile_for(draft: Contents, write: Import) -> Profile:
    profile, values = draft.profile, write.rows.records["value"]
    if write.adopt and not len(draft.rows):
        profile = replace(profile, kind=write.kind, scale=write.scale)
    profile.check_holds(write.kind)
    if problem := profile.scale_problem(values.min(), values.max()):
        raise DataError(f"The rating {problem}")
    return profile


def _hashes_up_to(contents: Contents, rows: Rows, lengths: set[int]) -> dict[int, int]:
    """A hash of the file's first rows for each of these lengths, the same in every release."""
    seed, total = int.from_bytes(contents.hash("rows", b"", 4)), np.uint64(0)
    hashes: dict[int, int] = {}
    ids = {
        role: np.array([*(zlib.crc32(name.encode(), seed) for name in names), 0], np.uint64)
        for role, names in (("user", rows.users), ("item", rows.items), ("basket", rows.baskets))
    }
    for start in range(0, len(rows.records), _BLOCK_ROWS):
        block = rows.records[start : start + _BLOCK_ROWS]
        mixed = np.arange(start, start + len(block), dtype=np.uint64) * _ODD
        numbers = [block["value"].view(np.uint64), block["time"].view(np.uint64), block["event"]]
        for field in *(ids[role][block[role]] for role in ids), *numbers:
            mixed = (mixed + field) * _ODD
            mixed ^= mixed >> np.uint64(32)
        sums = mixed.cumsum() + total
        hashes |= {n: int(sums[n - start - 1]) for n in lengths if 0 < n - start <= len(block)}
        total = sums[-1]
    return hashes


def _leave_out_known(draft: Contents, write: Import, new: Mask, known: int) -> int:
    """Unmark in `new` the rows that the store has. Returns how many stored rows were replaced."""
    rows, records, rated = write.rows, write.rows.records, draft.profile.kind == "ratings"
    # In a file without times, a row with no basket may be a stored one, or another just like it.
    vague = (records["time"] == NOW) & (records["basket"] < 0)
    if write.mode == "replace":
        known = 0
    asked = np.ones(len(new), np.bool_)
    asked[:known] = False
    if rated or write.mode == "add":
        asked |= vague
    if not asked.any():
        new[:] = False
        return 0
    # Rows are matched in their order, so with all others of their user.
    concerned = np.zeros(len(rows.users) + 1, np.bool_)
    concerned[records["user"][asked & new]] = True
    at = np.flatnonzero(concerned[records["user"]] & new)
    own = adding.coded(draft, rows, records[at])
    if write.mode == "replace":
        positions, stored = draft.rows.scan("flags", np.arange(1, 256))
    else:
        names = [rows.users[user] for user in np.flatnonzero(concerned[:-1]).tolist()]
        codes = user_codes(draft, names)
        guests = [-1] if concerned[-1] else []
        positions, stored = draft.rows.find(codes[codes >= 0].tolist() + guests)

    match = _matches(own, stored)
    if rated:
        match[vague[at]] = _unchanged_ratings(own[vague[at]], stored)
    elif write.mode == "add":
        match[vague[at]] = -1
    elif write.mode is None and not known:
        migrated = np.append(positions < draft.profile.migrated_rows, False)
        if not migrated[match].all():  # Else it was imported before the store kept a list.
            _ask_if_unclear(own[vague[at]], stored)

    removed = _replace(draft, positions, stored, match) if write.mode == "replace" else 0
    found = match[match >= 0]
    found = found[stored["flags"][found] & IMPORTED == 0]
    stored["flags"][found] |= IMPORTED
    draft.rows.put(positions[found], stored[found])
    new &= asked
    new[at[match >= 0]] = False
    return removed


def _matches(own: Array, stored: Array) -> Positions:
    """For each row, the stored one that it repeats, or -1.

    A row is known by its content, and by how many like it come before it in its file.
    """
    content = ["user", "item", "basket", "value", "event", "time"]

    def table(rows: Array) -> pl.DataFrame:
        frame = pl.DataFrame({name: np.ascontiguousarray(rows[name]) for name in content})
        micros = (pl.col("time") * 1e6).round().cast(pl.Int64, strict=False)
        return frame.with_columns(micros).with_row_index("at")

    def numbered(frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(copy=pl.col("at").cum_count().over(content))

    # A stamped row is known without its time, as it was written, and with it, as it is exported.
    held = table(stored)
    as_written = held.filter(stored["flags"] & UNTIMED > 0).with_columns(time=None)
    held = pl.concat([held.drop_nulls("time"), as_written], how="vertical_relaxed")
    found = numbered(table(own)).join(numbered(held), [*content, "copy"], nulls_equal=True)
    match = np.full(len(own), -1)
    match[found["at"].to_numpy()] = found["at_right"].to_numpy()
    return match


def _unchanged_ratings(own: Array, stored: Array) -> Positions:
    """`_matches` for ratings with no time, which say how things stand.

    A pair's are news unless the last is what the store has, or what its last import said.
    """
    final, match = np.flatnonzero(latest(own)), np.full(len(own), -1)
    for flag in IMPORTED, CURRENT:
        among = np.flatnonzero(stored["flags"] & flag)
        mine, theirs = partners(own[final], stored[among])
        same = own["value"][final[mine]] == stored["value"][among[theirs]]
        match[final[mine[same]]] = among[theirs[same]]
    rows, finals = partners(own, own[final])
    match[rows] = match[final[finals]]
    return match


def _ask_if_unclear(own: Array, stored: Array) -> None:
    """Refuse vague events for which the store has vague ones of the same user and item."""
    stored = stored[
        (stored["flags"] & UNTIMED > 0) & (stored["basket"] < 0) & (stored["user"] >= 0)
    ]
    shared = sum(
        len(partners(own[(own["value"] < 0) == sign], stored[(stored["value"] < 0) == sign])[0])
        for sign in (False, True)
    )
    if shared:
        raise QuestionError(
            f"The store has the same user and item as {counted(shared, 'row')} of this file, and "
            "with no time or order they may be the same events or further ones. If every row is "
            'new, as in a file for each day, give mode="add" (--mode add). If the file is a full '
            'export that replaces all earlier ones, give mode="replace" (--mode replace).',
            mode=["add", "replace"],
        )


def _replace(draft: Contents, positions: Positions, stored: Array, match: Positions) -> int:
    """Delete the imported rows that nothing matches, and return how many of them counted."""
    imported, counting = stored["flags"] & IMPORTED > 0, stored["flags"] & CURRENT > 0
    gone = imported.copy()
    gone[match[match >= 0]] = False
    if draft.profile.kind == "ratings":  # One that a deleted rating had replaced is stored anew.
        keys = pair_keys(stored)
        gone |= imported & np.isin(keys, keys[gone & counting])
        match[np.append(gone, False)[match]] = -1
    draft.rows.put(positions[gone], DELETED)
    return int(np.count_nonzero(gone & counting))
