"""`nearkin inspect`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nearkin.cli.options import Format
from nearkin.cli.output import say, show
from nearkin.cli.reading import Reading
from nearkin.text import counted, printable

if TYPE_CHECKING:
    from nearkin.data import Data
    from nearkin.data.summary import Spread, Summary

Section = dict[str, str]


def run(data: Path, /, *, format: Format = "table", reading: Reading = Reading()) -> None:
    """Show how a data file is read, and what it holds.

    Parameters
    ----------
    data
        A file of ratings or purchases.
    """
    import polars as pl

    from nearkin.data.summary import Summary

    read = reading.read(data)
    summary = Summary.of(read)
    if format != "table":
        show(pl.DataFrame([_facts(read, summary)]), format)
        return
    sections = {
        "Columns": _columns(read),
        "Rows": _rows(read),
        "Data": _contents(read, summary),
        "Users": _users(read, summary.users),
        "Items": _items(read, summary),
    }
    width = max(len(name) for section in sections.values() for name in section)
    for at, (heading, section) in enumerate(each for each in sections.items() if each[1]):
        say("\n" * bool(at) + heading, style="bold")
        say("\n".join(f"  {name:{width}}  {printable(text)}" for name, text in section.items()))
    say("\nMost popular items", style="bold")
    digits = len(f"{summary.items.most:,}")
    longest = min(max(len(item) for item, _, _ in summary.top_items), 20)
    for item, title, users in summary.top_items:
        people = f"{users:{digits},} {'user ' if users == 1 else 'users'}"
        say(printable(f"  {people}  {item:{longest}}  {title or ''}".rstrip()))


def _facts(data: "Data", summary: "Summary") -> dict[str, Any]:
    """One flat record, for programs."""
    report = data.report
    lowest, highest = data.scale or (None, None)
    first, last = (time.isoformat() for time in summary.span) if summary.span else (None, None)
    return {
        "kind": data.kind,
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
        "unavailable_items": summary.unavailable,
        **{
            f"rows_{n}": getattr(report, f"rows_{n}") for n in ("read", "kept", "merged", "skipped")
        },
        **{f"skipped_{reason.replace(' ', '_')}": n for reason, n in report.skipped.items()},
        **{f"{role}_column": name for role, name in report.columns.items()},
        **{f"users_{name}": value for name, value in asdict(summary.users).items()},
        **{f"items_{name}": value for name, value in asdict(summary.items).items()},
    }


def _columns(data: "Data") -> Section:
    chosen = data.report.columns.items()
    return {role: f"column {name}" if name.isdecimal() else name for role, name in chosen}


def _rows(data: "Data") -> Section:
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


def _contents(data: "Data", summary: "Summary") -> Section:
    facts = {"kind": str(data.kind)}
    if data.scale:
        facts["scale"] = f"{data.scale[0]:g} to {data.scale[1]:g}, mean {summary.mean_rating:.2f}"
    facts["pairs"] = f"{len(data):,}"
    facts["sparsity"] = (
        f"{1 - summary.density:.3%} empty: 1 in {round(1 / summary.density):,} "
        "of users × items is a pair"
    )
    facts["time span"] = "no times, so recent and old pairs count alike"
    if summary.span:
        first, last = summary.span
        days = counted((last.date() - first.date()).days + 1, "day")
        facts["time span"] = f"{first.date()} to {last.date()} ({days})"
    if summary.baskets is not None:
        facts["baskets"] = f"{summary.baskets:,}"
    return facts


def _range(spread: "Spread") -> str:
    return f"median {spread.median:,g}, from {spread.least:,} to {spread.most:,}"


def _part(count: int, whole: int) -> str:
    return f"{count:,} ({count / whole:.1%})"


def _users(data: "Data", users: "Spread") -> Section:
    from nearkin.data.summary import THIN

    thin = f"{_part(users.thin, data.n_users)} with under {THIN} items"
    return {
        "users": f"{data.n_users:,}",
        "items each": _range(users),
        "too thin to personalize": thin + (f", {users.single:,} with one" if users.single else ""),
    }


def _items(data: "Data", summary: "Summary") -> Section:
    from nearkin.data.summary import HEAD_SHARE, THIN

    items = summary.items
    facts = {
        "items": f"{data.n_items:,}",
        "users each": _range(items),
        "head": f"the top {HEAD_SHARE:.0%} have {items.head_share:.0%} of pairs, "
        f"the top {items.for_half:,} half",
        "long tail": f"{_part(items.thin, data.n_items)} with under {THIN} users"
        + (f", {items.single:,} with one" if items.single else ""),
        "with a title": _part(summary.titled, data.n_items),
    }
    if summary.unavailable:
        facts["unavailable"] = _part(summary.unavailable, data.n_items)
    return facts
