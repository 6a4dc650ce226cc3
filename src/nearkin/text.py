"""Showing users' text as text."""

import html
import re
from collections.abc import Iterable, Sequence

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """Spell out control characters, which a terminal would otherwise obey."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def counted(number: int, one: str, many: str | None = None) -> str:
    """A number with its noun: "1 item", "1,200 items"."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def cell(value: object) -> str:
    """A table cell: numbers to six digits, nothing for None."""
    if value is None:
        return ""
    return f"{value:.6g}" if isinstance(value, float) else printable(value)


def text_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table in plain text: the first column to the left, the others to the right."""
    lines = [list(map(cell, row)) for row in (header, *rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in lines
    )


def html_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table for a notebook."""

    def line(tag: str, values: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell(v))}</{tag}>" for v in values) + "</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"


def without_password(url: str) -> str:
    """A URL with stars for its password, even one that holds an unescaped @, / or &."""
    url = re.sub(r"(?is)(password\s*=).*", r"\1***", url)
    return re.sub(r"(?s)(:/+[^:/]*:).*@", r"\1***@", url, count=1)
