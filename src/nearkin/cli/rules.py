"""A list's rules as flags, derived from their one definition."""

from dataclasses import Field, field, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from nearkin.cli.options import refuse, spelled
from nearkin.lists.rules import FIELDS, TAKEN, ListKind, Rules
from nearkin.lists.terms import Condition

if TYPE_CHECKING:
    from nearkin.data.items import Items

_GROUP = Group("Rules, applied before the top n", sort_key=0)
_METAVARS = {
    "items": "ITEM",
    "names": "NAME",
    "terms": "TERM",
    "factors": "TERM:FACTOR",
    "counts": "NAME:N",
}
_FROM_FILES = {"exclude": "!=", "only": "="}  # With the operator that says the same of an id.
_OPPOSITES = {"exclude_seen": ("include_seen", "Also list items that the user already has.")}


class _Given:
    """The values of the flags."""

    def files(self) -> list[Path]:
        return [value for value in vars(self).values() if isinstance(value, Path)]

    def pairs(self) -> dict[str, Path | None]:
        return {f"{name}_pairs": vars(self).get(f"{name}_pairs") for name in _FROM_FILES}

    def check(self, kind: ListKind | None, when: str) -> None:
        """Refuse, before any long work, bad rules and those that this list does not take."""
        taken = TAKEN[kind] if kind else {}
        for flag, value in vars(self).items():
            if _rule_of(flag) not in taken:
                refuse(when, **{flag: value})
        if kind:
            Rules.of(kind, self._plain())

    def _plain(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if name in FIELDS}
        for name, (flag, _) in _OPPOSITES.items():
            if vars(self).get(flag):
                given[name] = False
        return {name: value for name, value in given.items() if value is not None}

    def keywords(self, items: "Items") -> dict[str, Any]:
        """The library's keywords, with titles turned into ids and files read."""
        from nearkin.cli import naming
        from nearkin.lists.per_user import as_pairs

        given = self._plain()
        for name, rule in FIELDS.items():
            file = vars(self).get(f"{name}_file")
            if rule.metadata["form"] == "items" and (file or name in given):
                given[name] = naming.listed(items, spelled(name), given.get(name), file)
        for name, operator in _FROM_FILES.items():
            if pairs := vars(self).get(f"{name}_pairs"):
                if name in given:  # The keyword takes the pairs, so these become a term.
                    for_all = Condition("item", operator, tuple(given[name]))
                    given["where"] = [*given.get("where", ()), for_all]
                given[name] = as_pairs(pairs)
        return given


def _rule_of(flag: str) -> str:
    opposites = {opposite: name for name, (opposite, _) in _OPPOSITES.items()}
    return opposites.get(flag, flag.removesuffix("_file").removesuffix("_pairs"))


def _flag(name: str, kind: Any, help: str, **options: Any) -> tuple[str, Any, Any]:
    return name, Annotated[kind | None, Parameter(help=help, **options)], field(default=None)


def _flags(rule: Field[Any], per_user: bool) -> list[tuple[str, Any, Any]]:
    name, form, help = rule.name, rule.metadata["form"], rule.metadata["help"]
    if name in _OPPOSITES:
        opposite, help = _OPPOSITES[name]
        return [_flag(opposite, bool, help)]
    if form not in _METAVARS:
        return [_flag(name, type(rule.default), f"{help} Default: {rule.default:g}.", metavar="N")]
    several = None if form == "names" else 1  # --category NAME may stand before SOURCE.
    flags = [_flag(name, list[str], help, metavar=_METAVARS[form], consume_multiple=several)]
    if name in _FROM_FILES:
        flags.append(_flag(f"{name}_file", Path, "The same, one on each line."))
        if per_user:
            flags.append(_flag(f"{name}_pairs", Path, "The same for each user: user, item."))
    return flags


def _flags_class(name: str, rules: dict[str, Field[Any]], per_user: bool) -> Any:
    flags = [flag for rule in rules.values() for flag in _flags(rule, per_user)]
    made = make_dataclass(name, flags, bases=(_Given,), frozen=True, kw_only=True)
    made.__module__ = __name__  # Cyclopts does not look into the standard library's classes.
    return Parameter(name="*", group=_GROUP)(made)


if TYPE_CHECKING:

    class RuleFlags(_Given): ...

    class SimilarRuleFlags(_Given): ...

else:
    RuleFlags = _flags_class("RuleFlags", FIELDS, per_user=True)
    SimilarRuleFlags = _flags_class("SimilarRuleFlags", TAKEN["similar_items"], per_user=False)
