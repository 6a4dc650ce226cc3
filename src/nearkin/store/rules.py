"""What each write does to a store's contents, whichever database keeps them.

A rule refuses a write with a `NearkinError`, and only before it has changed anything.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.data import Catalog
from nearkin.errors import SettingError
from nearkin.store import adding, people, writes
from nearkin.store.contents import CURRENT, REMOVED, Contents
from nearkin.store.importing import import_rows
from nearkin.store.profile import Profile
from nearkin.store.writes import Outcome, Write


def apply(draft: Contents, write: Write) -> Outcome:
    outcome = _RULES[type(write)](draft, write)
    if not isinstance(write, writes.ClaimLearning | writes.ShareLearned):
        draft.version += bool(outcome.rows or outcome.items or outcome.removed or outcome.done)
    return outcome._replace(version=draft.version)


def _import(draft: Contents, write: writes.Import) -> Outcome:
    catalog = draft.catalog.updated(write.catalog)
    outcome = import_rows(draft, write)
    return outcome._replace(items=_set_catalog(draft, catalog))


def _set_items(draft: Contents, write: writes.SetItems) -> Outcome:
    return Outcome(items=_set_catalog(draft, draft.catalog.updated(write.changes)))


def _set_catalog(draft: Contents, catalog: Catalog) -> int:
    """Take an update of the catalog, and return the number of rows that differ."""
    old = draft.catalog
    differs = np.arange(len(catalog)) >= len(old)
    for name, column in catalog.columns.items():
        if column is not old.columns.get(name):
            before = old.columns.get(name, pl.Series(dtype=column.dtype).clear(len(old)))
            differs[: len(old)] |= column.head(len(old)).ne_missing(before).to_numpy()
    draft.set_catalog(catalog, np.flatnonzero(differs))
    return int(differs.sum())


def _remove(draft: Contents, write: writes.Remove) -> Outcome:
    positions, rows = draft.current(draft.person(write.user))
    if write.item is None:
        chosen = positions + 1 == write.line
    else:
        chosen = rows["item"] == draft.items.code(write.item)
    rows["flags"] ^= CURRENT | REMOVED
    draft.rows.put(positions[chosen], rows[chosen])
    return Outcome(int(chosen.sum()))


def _restore_line(draft: Contents, write: writes.RestoreLine) -> Outcome:
    user = draft.person(write.user)
    positions, rows = draft.rows.find([user] if user >= 0 else [])
    chosen = (positions + 1 == write.line) & (rows["flags"] & REMOVED > 0)
    if draft.profile.kind == "ratings":  # A rating given since then stands.
        chosen &= ~np.isin(rows["item"], draft.current(user)[1]["item"])
    rows["flags"] ^= CURRENT | REMOVED
    draft.rows.put(positions[chosen], rows[chosen])
    return Outcome(int(chosen.sum()))


def _configure(draft: Contents, write: writes.Configure) -> Outcome:
    before = draft.profile
    profile = replace(before, settings=write.settings or before.settings)
    if write.scale is not None:
        profile = replace(profile, scale=Profile.new(profile.kind, write.scale).scale)
        blocks = (rows["value"][rows["flags"] & CURRENT > 0] for _, rows in draft.rows.blocks())
        values = np.concatenate(list(blocks))
        if len(values) and profile.scale_problem(values.min(), values.max()):
            raise SettingError(
                f"The store has ratings from {values.min():g} to {values.max():g}, "
                "and its scale must cover them."
            )
    draft.profile = profile
    return Outcome(done=profile != before)


def _claim_learning(draft: Contents, write: writes.ClaimLearning) -> Outcome:
    profile, now = draft.profile, time.time()
    if profile.learning_until > now or profile.learned != write.learned:
        return Outcome()
    draft.profile = replace(profile, learning_until=now + write.seconds)
    return Outcome(done=True)


def _share_learned(draft: Contents, write: writes.ShareLearned) -> Outcome:
    held, given = draft.profile.learned, write.description
    done = held is None or given["rank"] >= held["rank"]
    draft.profile = replace(draft.profile, learned=given if done else held, learning_until=0.0)
    return Outcome(done=done)


_RULES: dict[type, Callable[[Contents, Any], Outcome]] = {
    writes.Add: adding.add,
    writes.Import: _import,
    writes.Remove: _remove,
    writes.RestoreLine: _restore_line,
    writes.Forget: people.forget,
    writes.Merge: people.merge,
    writes.SetItems: _set_items,
    writes.Configure: _configure,
    writes.ClaimLearning: _claim_learning,
    writes.ShareLearned: _share_learned,
}
