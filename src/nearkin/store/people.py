"""Erasing a person, and joining two ids of one."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nearkin.store.contents import CURRENT, DELETED, ERASURE, MERGE, Contents
from nearkin.store.ratings import Mask, latest
from nearkin.store.series import Array
from nearkin.store.writes import Forget, Merge, Outcome, Rows

_HASH = np.dtype(ERASURE.descr[:2])


def user_codes(contents: Contents, names: Sequence[str]) -> NDArray[np.int32]:
    """`Contents.person` for many names."""
    codes = contents.users.codes(names)
    if targets := dict(contents.merges.find(codes.tolist())[1].tolist()):
        codes[:] = [targets.get(code, code) for code in codes.tolist()]
    return codes


def _hashes(contents: Contents, names: Iterable[str]) -> list[tuple[int, int]]:
    joined = b"".join(contents.hash("person", name.encode(), _HASH.itemsize) for name in names)
    hashes: list[tuple[int, int]] = np.frombuffer(joined, _HASH).tolist()
    return hashes


def erasures_of(contents: Contents, names: Sequence[str]) -> list[tuple[int, float, bool]]:
    """The position among `names`, the time and `exact` of each of their erasures."""
    if not len(contents.erasures):
        return []
    places = {hashed: at for at, hashed in enumerate(_hashes(contents, names))}
    found = contents.erasures.find([key for key, _ in places])[1].tolist()
    return [
        (places[key, check], when, exact)
        for key, check, when, exact in found
        if (key, check) in places
    ]


def erased_rows(
    contents: Contents, rows: Rows, unless: Mask | bool = False, also: Mask | bool = False
) -> Mask:
    """Which rows are of an erased person, and not known to be later than the erasure.

    The rows that `unless` marks are new, and those that `also` marks are old.
    """
    user, times = rows.records["user"], rows.records["time"]
    dropped = np.zeros(len(user), np.bool_)
    if erasures := erasures_of(contents, rows.users):
        until = np.full(len(rows.users) + 1, np.nan)
        for at, when, exact in erasures:
            if not exact:
                until[at] = np.fmax(until[at], when)
        later = np.isfinite(times) & (times > until[user]) | unless
        dropped = ~np.isnan(until)[user] & (~later | also)
        ahead = {(at, when) for at, when, exact in erasures if exact}
        for row in np.flatnonzero(~np.isnan(until)[user] & ~dropped):
            dropped[row] = (user[row], times[row]) in ahead
    return dropped


def forget(draft: Contents, write: Forget) -> Outcome:
    """Delete a person's rows and every id of theirs, and remember only keyed hashes of the ids."""
    code, names, now = draft.person(write.user), {write.user}, time.time()
    positions, rows = draft.rows.find([code] if code >= 0 else [])
    if code >= 0:
        places, merges = draft.merges.scan("target", [code])
        codes = [code, *merges["source"].tolist()]
        names.update(filter(None, (draft.users[each] for each in codes)))
        draft.users.erase(codes)
        draft.merges.put(places, np.array((-2, -2), MERGE))
        draft.rows.put(positions, DELETED)
        _erase_baskets(draft, rows)
    # Rows that were dated ahead predate the erasure too.
    times = [(now, False), *((when, True) for when in np.unique(rows["time"][rows["time"] > now]))]
    records = [(*hashed, *when) for hashed in _hashes(draft, names) for when in times]
    draft.erasures.append(np.array(records, ERASURE))
    draft.profile = replace(draft.profile, erased_version=draft.version + 1)
    return Outcome(int(np.count_nonzero(rows["flags"] & CURRENT)), done=True)


def _erase_baskets(draft: Contents, deleted: Array) -> None:
    """A basket's name may spell out whose it is, so it goes with its last row."""
    if baskets := set(deleted["basket"].tolist()) - {-1}:
        in_use = draft.rows.scan("basket", list(baskets))[1]["basket"]
        draft.baskets.erase(baskets - set(in_use.tolist()))


def merge(draft: Contents, write: Merge) -> Outcome:
    """Move the source's own rows to the target, and let its id stand for the target from now on.

    An id that was merged before, as that of a shared computer is, takes no rows along.
    """
    source, target = draft.users.code(write.source), draft.person(write.target)
    if write.source == write.target or 0 <= target == draft.person(write.source):
        return Outcome()
    if source < 0 and erasures_of(draft, write):
        return Outcome()  # A retry must not store an erased id again.
    source = int(draft.users.intern([write.source])[0])
    if target < 0:
        target = int(draft.users.intern([write.target])[0])
        draft.profile = draft.profile.having_seen("user", False, [write.target])

    places, earlier = draft.merges.find([source])
    if not len(places):
        places, earlier = draft.merges.scan("target", [source])
        draft.merges.append(np.array([(source, target)], MERGE))
    earlier["target"] = target
    draft.merges.put(places, earlier)

    positions, rows = draft.rows.find([source, target])
    counting = rows["flags"] & CURRENT > 0
    moved = np.count_nonzero(counting & (rows["user"] == source))
    before = rows.copy()
    rows["user"] = target
    if draft.profile.kind == "ratings":
        rows["flags"][np.flatnonzero(counting)[~latest(rows[counting])]] &= ~CURRENT
    changed = (rows["user"] != before["user"]) | (rows["flags"] != before["flags"])
    draft.rows.put(positions[changed], rows[changed])
    return Outcome(int(moved), done=True)


def repeat_erasures(draft: Contents, later: Contents) -> None:
    """Erase from an earlier copy of a store the people whom the store has erased since."""
    if draft.profile.key != later.profile.key:
        return
    names = [name for name in draft.users if name]
    known = set(erasures_of(draft, names))
    for at in {erasure[0] for erasure in erasures_of(later, names) if erasure not in known}:
        forget(draft, Forget(names[at]))
    draft.erasures = later.erasures.copy()
    draft.erasures.changed.update(range(len(later.erasures.pages)))
