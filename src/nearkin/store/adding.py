"""Storing new rows: what live writes and imports have in common, and retries."""

import hashlib
import json
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.store.contents import CURRENT, IMPORTED, RECEIPT, UNTIMED, Contents
from nearkin.store.errors import ConflictError, RowError
from nearkin.store.people import erased_rows, user_codes
from nearkin.store.ratings import Mask, latest, outranks, pair_keys, partners
from nearkin.store.series import Array, Positions
from nearkin.store.writes import NOW, Add, Outcome, Rows


def add(draft: Contents, write: Add) -> Outcome:
    """Store the rows, but for retries, outdated ratings and what predates an erasure."""
    rows, records = write.rows, write.rows.records
    if draft.profile.kind == "ratings":
        for at, rating in enumerate(records["value"].tolist()):
            if problem := draft.profile.scale_problem(rating, rating):
                raise RowError(at, "rating", problem)
    retried, receipts = _retries(draft, write)
    dropped = erased_rows(draft, rows, unless=records["time"] == NOW, also=retried)
    draft.receipts.append(receipts)
    stored, left_out = store(draft, rows, records[~(retried | dropped)]), np.count_nonzero(dropped)
    return Outcome(stored, repeated=len(records) - stored - int(left_out), dropped=int(left_out))


def id_hash(id: str) -> bytes:
    """All that schema 1 kept of a writer's id, which may spell out a user's."""
    return hashlib.blake2b(id.encode(), digest_size=16).digest()


def receipt(contents: Contents, id_hash: bytes, content: Sequence[Any]) -> bytes:
    """A `RECEIPT` for a row's user, item, basket, value, time (or None) and type of event."""
    described = id_hash + json.dumps(content).encode()
    return contents.hash("id", id_hash, 12) + contents.hash("content", described, 4)


def _retries(draft: Contents, write: Add) -> tuple[Mask, Array]:
    """Which rows have an id that was seen before, and the receipts of the other ids."""
    rows, made = write.rows, {}
    users, baskets = [*rows.users, None], [*rows.baskets, None]
    for at, id in enumerate(write.ids):
        if id is not None:
            user, item, basket, value, when, event, _ = rows.records[at].item()
            when = when if abs(when) < NOW else None
            content = users[user], rows.items[item], baskets[basket], value, when, event
            made[at] = receipt(draft, id_hash(id), content)
    keys = np.frombuffer(b"".join(made.values()), RECEIPT)["key"].tolist()
    seen = {each[:12]: each for each in map(np.void.tobytes, draft.receipts.find(keys)[1])}
    retried, new = np.zeros(len(rows.records), np.bool_), []
    for at, given in made.items():
        retried[at] = given[:12] in seen
        if seen.setdefault(given[:12], given) != given:
            raise ConflictError(at, "id", "This id was used before, with other content.")
        if not retried[at]:
            new.append(given)
    return retried, np.frombuffer(b"".join(new), RECEIPT)


def coded(draft: Contents, rows: Rows, records: Array) -> Array:
    """Some of the rows' records with the store's codes, which are -2 for ids that it lacks."""
    records = records.copy()
    look_ups = (
        ("user", rows.users, lambda names: user_codes(draft, names)),
        ("item", rows.items, draft.items.codes),
        ("basket", rows.baskets, draft.baskets.codes),
    )
    for role, names, look_up in look_ups:
        used = _used(records[role], len(names))
        codes = look_up([names[at] for at in used.tolist()])
        _renumber(records[role], len(names), used, np.where(codes < 0, -2, codes))
    return records


def _used(codes: Array, count: int) -> NDArray[np.intp]:
    present = np.zeros(count + 1, np.bool_)  # The spare cell takes -1.
    present[codes] = True
    return present[:-1].nonzero()[0]


def _renumber(codes: Array, count: int, old: Array, new: Array) -> None:
    table = np.empty(count + 1, np.int32)
    table[old], table[-1] = new, -1
    codes[:] = table[codes]


def store(draft: Contents, rows: Rows, records: Array, flags: np.uint8 = CURRENT) -> int:
    """Append some of the rows' records, with only their own ids, and return how many were stored.

    The records are used up.
    """
    if not len(records):
        return 0
    profile = draft.profile
    for role, names, series in (
        ("user", rows.users, draft.users),
        ("item", rows.items, draft.items),
        ("basket", rows.baskets, draft.baskets),
    ):
        if not names:
            continue
        used = _used(records[role], len(names))
        kept = [names[at] for at in used.tolist()]
        codes = series.intern(kept)
        if role == "user" and len(draft.merges):
            codes = user_codes(draft, kept)
        _renumber(records[role], len(names), used, codes)
        if kept and role in rows.integer:
            profile = profile.having_seen(role, rows.integer[role], kept)
    untimed = ~np.isfinite(records["time"])
    timed, typed = profile.timed or not untimed.all(), profile.typed or rows.typed
    if (timed, typed) != (profile.timed, profile.typed):
        profile = replace(profile, timed=timed, typed=typed)
    draft.profile = profile
    records["flags"] = untimed * UNTIMED | flags
    if profile.kind == "ratings":
        outdated = _keep_one_rating(draft, records, imported=bool(flags & IMPORTED))
        if len(outdated):
            records = records[~np.isin(pair_keys(records), pair_keys(records[outdated]))]
    records["time"][records["time"] == NOW] = round(time.time(), 3) if timed else np.nan
    draft.rows.append(records)
    return len(records)


def _keep_one_rating(draft: Contents, records: Array, imported: bool) -> Positions:
    """Of these and the stored ratings, leave only each pair's latest as current.

    Returns the live ones that change nothing. An import keeps those, to know them again.
    """
    current = latest(records)
    winners = current.nonzero()[0]
    outdated = winners[:0]
    users = np.unique(records["user"]).tolist() if len(draft.rows) else []
    positions, stored = draft.rows.find(users)
    rivals = stored["flags"] & CURRENT > 0
    if len(records) == 1:  # Most often there is none, which this finds quickly.
        rivals &= stored["item"] == records["item"][0]
    if rivals.any():
        mine, theirs = partners(records[winners], stored[rivals])
        winners, theirs = winners[mine], rivals.nonzero()[0][theirs]
        given, held = records[winners], stored[theirs]
        wins = outranks(given, held)
        if not imported:
            when = given["time"] == held["time"] if draft.profile.timed else True
            wins &= ~(when & (given["value"] == held["value"]))
            outdated = winners[~wins]
        current[winners[~wins]] = False
        held["flags"] &= ~CURRENT
        draft.rows.put(positions[theirs[wins]], held[wins])
    records["flags"][~current] &= ~CURRENT
    return outdated
