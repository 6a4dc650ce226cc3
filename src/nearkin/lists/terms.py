"""The terms of `where` and `boost`: NAME OP VALUE, parsed as data and never run."""

import re
from functools import lru_cache
from typing import NamedTuple

from nearkin.errors import SettingError

OPERATORS = "=", "!=", "<", "<=", ">", ">="

_LONGEST = 100_000
_FORM = "A term is NAME OP VALUE, such as price<=20 or brand=Acme|Zed, with =, !=, <, <=, > or >=."
_OPERATOR = re.compile(r"[!<>=]{1,3}")
_JOINED = re.compile(r"(?:\s(?:and|or)\s|[,;&])\s?\w{1,60}\s?[!<>]?[<>=]", re.IGNORECASE)
_MEANT = {"==": "=", "===": "=", "<>": "!=", "=!": "!=", "!==": "!=", "=<": "<=", "=>": ">="}
_FIRST_WORDS = re.compile(r"(\S+?)\s*(?::|\s(?:is|in)\s|\s)\s*(\S.*)")


class Condition(NamedTuple):
    """It holds for an item whose attribute `name` stands in `operator` to one of the `values`.

    `!=` is the opposite of `=`: it holds where none of them is equal.
    """

    name: str
    operator: str
    values: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.name}{self.operator}{'|'.join(self.values)}"


def parse(text: object) -> Condition:
    """The term that a text spells, or an error that suggests the right spelling."""
    if isinstance(text, Condition):
        return text
    if not isinstance(text, str):
        raise SettingError(f"{text!r} is no term. {_FORM}")
    if len(text) > _LONGEST:
        raise SettingError(f"A term may have at most {_LONGEST:,} characters.")
    return _parsed(text)


@lru_cache(256)
def _parsed(text: str) -> Condition:
    found = _OPERATOR.search(text)
    if found is None:
        words = _FIRST_WORDS.fullmatch(text.strip()[:200])
        raise _refusal(text, "has no operator", words and f"{words[1]}={words[2]}")
    name, operator, rest = text[: found.start()].strip(), found[0], text[found.end() :]
    if operator not in OPERATORS:
        meant = _MEANT.get(operator)
        raise _refusal(text, f"has the operator {operator}", meant and f"{name}{meant}{rest}")
    if _JOINED.search(rest):
        raise _refusal(text, "joins several. Give each term by itself, and all must hold")
    values = tuple(value.strip() for value in rest.split("|"))
    if not name or not all(values):
        raise _refusal(text, f"lacks a {'value' if name else 'name'}")
    if len(values) > 1 and operator not in ("=", "!="):
        raise _refusal(text, "has alternatives, which go only with = and !=")
    return Condition(name, operator, values)


def _refusal(text: str, fault: str, meant: str | None = None) -> SettingError:
    hint = f" Did you mean {meant!r}?" if meant else ""
    return SettingError(f"The term {text[:200]!r} {fault}.{hint} {_FORM}")
