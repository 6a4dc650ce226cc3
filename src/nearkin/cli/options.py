"""The option groups that commands share. A command takes them as keyword parameters:

def run(data: Path, /, *, reading: Reading = Reading(), choice: ModelChoice = ModelChoice())
"""

import sys
from dataclasses import dataclass, field, fields, make_dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from nearkin.cli.feedback import announce_compiling, notice
from nearkin.errors import SettingError
from nearkin.neighbors.settings import KNNSettings

if TYPE_CHECKING:
    from nearkin.models import Model

Format = Annotated[
    Literal["table", "csv", "json"], Parameter(help="How to print results.", metavar="NAME")
]
Count = Annotated[int, Parameter(name=("-n", "--n"), help="How many to list.", metavar="N")]
Name = Annotated[str | None, Parameter(allow_leading_hyphen=False, metavar="ID")]
Names = Annotated[list[str] | None, Parameter(consume_multiple=1, metavar="ITEM")]
Scheduler = Annotated[
    str | None, Parameter(help="Run the batch on this Dask scheduler.", metavar="ADDRESS")
]

_MODEL = Group("Choosing a model", sort_key=2)
_SETTINGS = Group("Settings of --model user and --model item", sort_key=3)


def _flag(name: str, rules: Any) -> tuple[str, Any, Any]:
    # Values stay text here, so that the library's own checks word the errors.
    choices = f" One of: {', '.join(rules['choices'])}." if rules["choices"] else ""
    options: dict[str, Any] = {"help": rules["help"] + choices, "group": _SETTINGS}
    if rules["kind"] is bool:
        options["negative"] = f"--no-{name}"
        return name, Annotated[bool | None, Parameter(**options)], field(default=None)
    options["metavar"] = "NAME" if rules["kind"] is str else "N"
    if len(name) == 1:
        options["name"] = f"--{name}", f"-{name}"
    return name, Annotated[str | None, Parameter(**options)], field(default=None)


if TYPE_CHECKING:

    class _SettingFlags: ...

else:
    _flags = [_flag(each.name, each.metadata) for each in fields(KNNSettings)]
    _SettingFlags = make_dataclass("_SettingFlags", _flags, frozen=True, kw_only=True)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ModelChoice(_SettingFlags):
    """A model from --model, a settings file and a flag for each setting. Flags win."""

    model: Annotated[
        str | None,
        Parameter(
            help="auto (the default), user, item, ease, factors, popular, baseline, or your own.",
            metavar="NAME",
            group=_MODEL,
        ),
    ] = None
    effort: Annotated[
        Literal["full", "quick"] | None,
        Parameter(
            help="quick keeps the default model to votes and popularity.",
            metavar="NAME",
            group=_MODEL,
        ),
    ] = None
    settings: Annotated[
        Path | None, Parameter(help="A TOML file, such as nearkin tune writes.", group=_MODEL)
    ] = None
    set: Annotated[
        list[str] | None,
        Parameter(help="Any setting of the model.", metavar="NAME=VALUE", group=_MODEL),
    ] = None
    plugin: Annotated[
        list[str] | None,
        Parameter(
            help="A Python file or module with your own models, signals or measures.",
            metavar="FILE",
            group=_MODEL,
        ),
    ] = None
    threads: Annotated[
        int | None, Parameter(help="Threads to use. Default: all cores.", metavar="N", group=_MODEL)
    ] = None

    def spec(self) -> dict[str, Any]:
        """What `nk.from_settings` takes. Empty if the user chose nothing. It loads the plugins."""
        from nearkin.models.specs import read_settings

        for plugin in self.plugin or ():
            _load(plugin)
        flags = {each.name: getattr(self, each.name) for each in fields(KNNSettings)}
        given = {name: value for name, value in flags.items() if value is not None}
        for assignment in self.set or ():
            name, equals, value = assignment.partition("=")
            if not equals:
                raise SettingError(f"--set takes NAME=VALUE, not {assignment!r}.")
            given[name.strip().replace("-", "_")] = value.strip()
        spec = read_settings(self.settings) if self.settings else {}
        spec |= {name: _typed(value) for name, value in given.items()}
        if self.effort:
            spec["effort"] = self.effort
        if self.model:
            spec["model"] = self.model
        return spec

    def unfitted(self) -> "Model":
        """The chosen model, or the default one."""
        announce_compiling()
        from nearkin.models import from_settings

        spec = self.spec()
        model = from_settings(spec, threads=self.threads)
        if "model" not in spec and model.kind != "auto":
            notice(f"These settings belong to --model {model.kind}, so that model is used.")
        return model


@cache
def _load(plugin: str) -> None:
    """Import a user's code, which registers what it defines."""
    file = Path(plugin).expanduser()
    if file.suffix == ".py":
        sys.path.append(str(file.resolve().parent))
    name = file.stem if file.suffix == ".py" else plugin
    try:
        found = find_spec(name)
    except (ImportError, ValueError):
        found = None
    if found is None:
        raise SettingError(f"--plugin takes a Python file or a module, and there is no {plugin}.")
    if file.suffix == ".py" and Path(found.origin or "").resolve() != file.resolve():
        raise SettingError(f"Another module is named {name}. Rename {plugin}.")
    import_module(name)


def _typed(value: str | bool) -> Any:
    """A flag's text as the number or truth value that it spells, if it spells one."""
    if isinstance(value, bool):
        return value
    try:
        number = float(value)
    except ValueError:
        return {"true": True, "false": False}.get(value.lower(), value)
    return int(number) if number.is_integer() else number


def _given(options: dict[str, object]) -> list[str]:
    return [spelled(name) for name, v in options.items() if v is not None and v is not False]


def spelled(name: str) -> str:
    return "--" + name.replace("_", "-")


def one_of(**options: object) -> None:
    """Refuse unless exactly one of these options was given."""
    given, (*others, last) = _given(options), map(spelled, options)
    if len(given) > 1:
        raise SettingError(f"{given[0]} and {given[1]} cannot be used together.")
    if not given:
        raise SettingError(f"Give one of {', '.join(others)} or {last}.")
    if any(isinstance(value, str) and not value.strip() for value in options.values()):
        raise SettingError(f"{given[0]} is empty.")


def refuse(when: str, **options: object) -> None:
    """Refuse options that would otherwise be silently ignored."""
    if given := _given(options):
        raise SettingError(f"{given[0]} cannot be used {when}.")
