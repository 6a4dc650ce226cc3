"""An explanation that strangers may see: it names no other user, and counts no small group."""

from typing import Any

from nearkin.models import Explanation, Sum
from nearkin.server.limits import FEWEST_PEOPLE
from nearkin.text import counted

_NAMED_ITEMS = 5
_WITHOUT_HISTORY = {
    "neighbors": "It goes with what this user has liked.",
    "popular": "It is popular.",
}


def sentence_without_history(source: str) -> str:
    """A reason that gives away nothing of the user's own items."""
    return _WITHOUT_HISTORY.get(source, "It is an estimate from averages.")


def published(explanation: Explanation) -> dict[str, Any]:
    return {
        "why": explanation.sentence(FEWEST_PEOPLE),
        "source": explanation.source,
        "ranking": explanation.ranking and _grouped(explanation.ranking),
        "rating": explanation.rating and _grouped(explanation.rating),
        "shared": [
            {"item": str(item), "title": title, "people": people}
            for item, title, people in explanation.shared
            if people >= FEWEST_PEOPLE
        ],
    }


def _grouped(whole: Sum) -> dict[str, Any]:
    """Parts that add up to the total."""
    items = [term for term in whole.terms if term.kind == "item"]
    people = [term for term in whole.terms if term.kind == "user"]
    named = [term for term in items if term.common >= FEWEST_PEOPLE][:_NAMED_ITEMS]
    parts = [("item", term.title or str(term.neighbor), term.contribution) for term in named]
    others = [term for term in items if term not in named]
    few = []  # What one or two people add is folded into the start, where it cannot be told apart.
    if any(term.common >= FEWEST_PEOPLE for term in others):
        rest = sum(term.contribution for term in others)
        parts.append(("other", counted(len(others), "other item"), rest))
    else:
        few += others
    if len(people) >= FEWEST_PEOPLE:
        heard = sum(term.contribution for term in people)
        parts.append(("people", f"{len(people):,} similar people", heard))
    else:
        few += people
    parts += [("adjustment", name.capitalize(), by) for name, by in whole.adjustments.items() if by]
    if start := whole.base + sum(term.contribution for term in few):
        parts.insert(0, ("base", "Starting point", start))
    return {
        "parts": [dict(zip(("kind", "label", "contribution"), p, strict=True)) for p in parts],
        "total": whole.total,
    }
