"""Settings as dataclass fields, from which keywords, flags and HTTP fields all derive."""

import math
from collections.abc import Mapping
from dataclasses import field, fields
from numbers import Real
from types import NoneType
from typing import Any, cast, get_args

from nearkin.errors import SettingError, unknown


def setting(
    default: Any,
    help: str,
    *,
    kind: type | None = None,
    choices: tuple[str, ...] = (),
    least: float = 0,
    most: float = math.inf,
) -> Any:
    """A dataclass field that `checked` can validate and the command can offer as a flag."""
    rules = {"kind": kind or type(default), "choices": choices, "least": least, "most": most}
    return field(default=default, metadata={"help": help, **rules})


def checked(schema: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """The given settings as plain values, once they pass the rules of the schema's fields."""
    known = {each.name: each for each in fields(schema)}
    values: dict[str, Any] = {}
    for name, value in given.items():
        if name not in known:
            raise unknown("setting", name, known)
        optional = NoneType in get_args(known[name].type)
        # TOML and flags have no null, so they spell it.
        if optional and (value is None or (isinstance(value, str) and value.lower() == "none")):
            values[name] = None
        elif not known[name].metadata:  # A plain field of a user's own dataclass.
            values[name] = value
        else:
            rules = {key: rule for key, rule in known[name].metadata.items() if key != "help"}
            values[name] = check(name, value, **rules)
    return values


def check(
    name: str,
    value: Any,
    kind: type,
    choices: tuple[str, ...] = (),
    least: float = 0,
    most: float = math.inf,
) -> Any:
    """The value as a plain `kind`, or an error that says what `name` must be."""
    if kind is str:
        if choices and value not in choices:
            raise unknown(name, value, choices)
        if isinstance(value, str):
            return str(value)
        wanted = "a name"
    elif kind is bool:
        if value in (True, False):
            return bool(value)
        wanted = "true or false"
    else:
        numeric = (
            isinstance(value, Real)
            and not isinstance(value, bool)
            and -1e38 < cast(float, value) < 1e38
        )
        if numeric and least <= value <= most and (kind is float or value == int(value)):
            return kind(value)
        bounds = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        wanted = f"a {'whole ' if kind is int else ''}number {bounds}"
    raise SettingError(f"{name} must be {wanted}, not {value!r}.")
