"""How data were read and what they hold, in words and as figures."""

from dataclasses import asdict
from typing import Any

import numpy as np

from nearkin.data.dataset import Data
from nearkin.data.events import NAMES, TYPES
from nearkin.data.items import Items
from nearkin.data.summary import HEAD_SHARE, THIN, Spread, Summary
from nearkin.text import counted

Section = dict[str, str]


def sections(data: Data) -> dict[str, Section]:
    """Named facts under headings, for people. They may quote users' text."""
    found = {"Columns": _columns(data), "Rows": _rows(data), "Events": _events(data)}
    if len(data):
        summary = Summary.of(data)
        found |= {
            "Data": _contents(data, summary),
            "Users": _users(data, summary.users),
            "Items": _items(data, summary),
            "Most popular items": {
                item: f"{counted(users, 'user')}  {title or ''}".rstrip()
                for item, title, users in summary.top_items
                if users
            },
        }
    return {heading: section for heading, section in found.items() if section}


def facts(data: Data) -> dict[str, Any]:
    """One flat record, for programs."""
    report, summary = data.report, Summary.of(data)
    lowest, highest = data.scale or (None, None)
    first, last = (time.isoformat() for time in summary.span) if summary.span else (None, None)
    return {
        "kind": data.kind,
        "goal": data.goal if report.events else None,
        "users": data.n_users,
        "items": data.n_items,
        "pairs": len(data),
        "lowest_rating": lowest,
        "highest_rating": highest,
        "mean_rating": summary.mean_rating,
        "first_time": first,
        "last_time": last,
        "density": summary.density,
        "baskets": summary.baskets,
        "titled_items": summary.titled,
        "categories": len(data.catalog.categories),
        "unavailable_items": summary.unavailable,
        **{
            f"rows_{n}": getattr(report, f"rows_{n}") for n in ("read", "kept", "merged", "skipped")
        },
        **{f"skipped_{reason.replace(' ', '_')}": n for reason, n in report.skipped.items()},
        **{f"event_{name}": taken for name, taken in report.events.items()},
        **{f"{role}_column": name for role, name in report.columns.items()},
        **{f"users_{name}": value for name, value in asdict(summary.users).items()},
        **{f"items_{name}": value for name, value in asdict(summary.items).items()},
    }


def _columns(data: Data) -> Section:
    chosen = data.report.columns.items()
    return {role: f"column {name}" if name.isdecimal() else name for role, name in chosen}


def _rows(data: Data) -> Section:
    report = data.report
    digits = len(f"{report.rows_read:,}")
    merging = "the latest rating wins" if data.kind == "ratings" else "quantities add up"
    rows = {
        "read": (report.rows_read, ""),
        "kept": (report.rows_kept, "one for each user and item"),
        "merged": (report.rows_merged, f"repeats, of which {merging}"),
        "skipped": (report.rows_skipped, ""),
        **{f"  {reason}": (count, "") for reason, count in report.skipped.items()},
    }
    return {
        name: f"{count:{digits},}  {note if count else ''}".rstrip()
        for name, (count, note) in rows.items()
    }


def _events(data: Data) -> Section:
    if not data.report.events or data.log.event is None:
        return {}
    rows = dict(zip(NAMES, np.bincount(data.log.event, minlength=len(NAMES)).tolist(), strict=True))
    found = {}
    for name, taken in data.report.events.items():
        if taken not in NAMES:
            use = "left out"
        elif taken == data.goal:
            use = "the goal, which lists predict"
        else:
            use = "weaker evidence" if taken in TYPES else "takes earlier events back"
        count = f" ({counted(rows[taken], 'row')})" if taken in NAMES else ""
        found[name or "(blank)"] = f"{taken}{count}: {use}"
    return found


def _contents(data: Data, summary: Summary) -> Section:
    found = {"kind": str(data.kind)}
    if data.scale:
        found["scale"] = f"{data.scale[0]:g} to {data.scale[1]:g}, mean {summary.mean_rating:.2f}"
    found["pairs"] = f"{len(data):,}"
    found["sparsity"] = (
        f"{1 - summary.density:.3%} empty: 1 in {round(1 / summary.density):,} "
        "of users × items is a pair"
    )
    found["time span"] = "no times, so recent and old pairs count alike"
    if summary.span:
        first, last = summary.span
        days = counted((last.date() - first.date()).days + 1, "day")
        found["time span"] = f"{first.date()} to {last.date()} ({days})"
    if summary.baskets is not None:
        found["baskets"] = f"{summary.baskets:,}"
    return found


def _range(spread: Spread) -> str:
    return f"median {spread.median:,g}, from {spread.least:,} to {spread.most:,}"


def _part(count: int, whole: int) -> str:
    return f"{count:,} ({count / whole:.1%})"


def _users(data: Data, users: Spread) -> Section:
    thin = f"{_part(users.thin, data.n_users)} with under {THIN} items"
    return {
        "users": f"{data.n_users:,}",
        "items each": _range(users),
        "too thin to personalize": thin + (f", {users.single:,} with one" if users.single else ""),
    }


def _items(data: Data, summary: Summary) -> Section:
    items = summary.items
    found = {
        "items": f"{data.n_items:,}",
        "users each": _range(items),
        "head": f"the top {HEAD_SHARE:.0%} have {items.head_share:.0%} of pairs, "
        f"the top {items.for_half:,} half",
        "long tail": f"{_part(items.thin, data.n_items)} with under {THIN} users"
        + (f", {items.single:,} with one" if items.single else ""),
        "with a title": _part(summary.titled, data.n_items),
    }
    if new := len(Items(data.items, data.catalog)) - data.n_items:
        found["only in the catalog"] = f"{new:,}"
    if data.catalog.categories:
        found["categories"] = f"{len(data.catalog.categories):,}"
    if attributes := data.catalog.attributes:
        found["attributes"] = ", ".join(f"{name} ({kind})" for name, kind in attributes.items())
    if summary.unavailable:
        found["unavailable"] = _part(summary.unavailable, data.n_items)
    return found
