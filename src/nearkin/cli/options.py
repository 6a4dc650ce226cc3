"""The option groups that commands share. A command takes them as keyword parameters:

def run(data: Path, /, *, reading: Reading = Reading(), choice: ModelChoice = ModelChoice())
"""

from dataclasses import dataclass, field, fields, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from nearkin.cli.feedback import announce_compiling, notice
from nearkin.errors import DataError, SettingError
from nearkin.neighbors.settings import Settings

if TYPE_CHECKING:
    from nearkin.data import Data
    from nearkin.models import Model

Format = Annotated[
    Literal["table", "csv", "json"], Parameter(help="How to print results.", metavar="NAME")
]
Count = Annotated[int, Parameter(name=("-n", "--n"), help="How many to list.", metavar="N")]
Name = Annotated[str | None, Parameter(allow_leading_hyphen=False, metavar="ID")]
Names = Annotated[list[str] | None, Parameter(consume_multiple=True, metavar="ITEM")]
Column = Annotated[str | None, Parameter(metavar="NAME")]
Scheduler = Annotated[
    str | None, Parameter(help="Run the batch on this Dask scheduler.", metavar="ADDRESS")
]

_READING = Group("Reading a data file", sort_key=1)
_MODEL = Group("Choosing a model", sort_key=2)
_SETTINGS = Group("Settings of --model user and --model item", sort_key=3)


@Parameter(name="*", group=_READING)
@dataclass(frozen=True, kw_only=True)
class Reading:
    """The options of `nk.read`."""

    items: Annotated[Path | None, Parameter(help="A catalog: item, title, categories.")] = None
    user_column: Annotated[Column, Parameter(help="The column of users.")] = None
    item_column: Annotated[Column, Parameter(help="The column of items.")] = None
    rating_column: Annotated[Column, Parameter(help="The column of ratings.")] = None
    time_column: Annotated[Column, Parameter(help="The column of times.")] = None
    quantity_column: Annotated[Column, Parameter(help="The column of quantities.")] = None
    basket_column: Annotated[Column, Parameter(help="The column of orders or baskets.")] = None
    kind: Annotated[Literal["ratings", "events"] | None, Parameter(help="What rows are.")] = None
    scale: Annotated[
        tuple[float, float] | None,
        Parameter(help="The lowest and the highest rating.", metavar="LOW HIGH"),
    ] = None
    layout: Annotated[
        Literal["long", "wide"] | None, Parameter(help="wide is a users × items grid.")
    ] = None
    missing: Annotated[str | None, Parameter(help="What marks no rating, such as 99.")] = None
    date_format: Annotated[str | None, Parameter(help="Such as %d/%m/%Y.")] = None
    encoding: Annotated[str | None, Parameter(help="Such as cp1252.")] = None
    separator: Annotated[str | None, Parameter(help="What parts cells, such as ; or tab.")] = None
    decimal: Annotated[Literal[".", ","] | None, Parameter(help="The decimal mark.")] = None
    header: Annotated[
        bool | None,
        Parameter(help="Whether the first row names the columns.", negative="--no-header"),
    ] = None
    sheet: Annotated[str | None, Parameter(help="The workbook's sheet.")] = None

    def given(self) -> dict[str, Any]:
        """The keywords for `nk.read`."""
        return {k.removesuffix("_column"): v for k, v in vars(self).items() if v is not None}

    def read(self, path: Path) -> "Data":
        """Read a data file, and say if rows were skipped."""
        announce_compiling()
        from nearkin.io.reading import read

        try:
            data = read(path, **self.given())
        except DataError:
            _refuse_fitted(path)
            raise
        for sentence in data.report.notices:
            notice(sentence)
        return data


def _refuse_fitted(path: Path) -> None:
    from nearkin.live import is_store
    from nearkin.models import is_saved_model

    if is_saved_model(path):
        raise DataError(f"{path} is a saved model. Give the data file that it was fitted on.")
    if is_store(path):
        raise DataError(
            f"{path} is a database. Write a store's rows to a file with nearkin export."
        )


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
    _flags = [_flag(each.name, each.metadata) for each in fields(Settings)]
    _SettingFlags = make_dataclass("_SettingFlags", _flags, frozen=True, kw_only=True)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ModelChoice(_SettingFlags):
    """A model from --model, a settings file and a flag for each setting. Flags win."""

    model: Annotated[
        str | None,
        Parameter(
            help="auto (the default), user, item, ease, popular or baseline.",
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
    threads: Annotated[
        int | None, Parameter(help="Threads to use. Default: all cores.", metavar="N", group=_MODEL)
    ] = None

    def spec(self) -> dict[str, Any]:
        """What `nk.from_settings` takes. Empty if the user chose nothing."""
        from nearkin.models.specs import read_settings

        flags = {each.name: getattr(self, each.name) for each in fields(Settings)}
        given = {name: value for name, value in flags.items() if value is not None}
        for assignment in self.set or ():
            name, equals, value = assignment.partition("=")
            if not equals:
                raise SettingError(f"--set takes NAME=VALUE, not {assignment!r}.")
            given[name.strip().replace("-", "_")] = value.strip()
        spec = read_settings(self.settings) if self.settings else {}
        spec |= {name: _typed(value) for name, value in given.items()}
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
    return [_spelled(name) for name, v in options.items() if v is not None and v is not False]


def _spelled(name: str) -> str:
    return "--" + name.replace("_", "-")


def one_of(**options: object) -> None:
    """Refuse unless exactly one of these options was given."""
    given, (*others, last) = _given(options), map(_spelled, options)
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
