"""The arguments and flags that say what to read, and how."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from nearkin.cli.feedback import announce_compiling, notice
from nearkin.errors import DataError, SettingError
from nearkin.io.locations import is_url, matching_files
from nearkin.io.options import CATALOG, ReadOptions, flag

if TYPE_CHECKING:
    from nearkin.data import Catalog, Data, Ids

# DATA: files, folders, globs, a database's URL, or NAME=FILE for a query.
Locations = Sequence[str | Path] | str | Path

_READING = Group("Reading data", sort_key=1)
_FORMS: dict[str, tuple[Any, dict[str, Any]]] = {
    "column": (str, {"metavar": "NAME"}),
    "columns": (list[str], {"metavar": "NAME"}),
    "text": (str, {"metavar": "TEXT"}),
    "number": (float, {"metavar": "N"}),
    "range": (tuple[float, float], {"metavar": "LOW HIGH"}),
    "mapping": (list[str], {"metavar": "NAME=TYPE", "consume_multiple": True}),
}
_KEYWORDS = {flag(each.name)[2:].replace("-", "_"): each for each in fields(ReadOptions)}


def _flag(name: str, rules: Any) -> tuple[str, Any, Any]:
    kind: Any
    options: dict[str, Any]
    if rules["choices"]:
        kind, options = Literal[rules["choices"]], {}
    elif rules["form"] == "switch":
        kind, options = bool, {"negative": f"--no-{name}"}
    else:
        kind, options = _FORMS[rules["form"]]
    parameter = Parameter(help=rules["help"], **options)
    return name, Annotated[kind | None, parameter], field(default=None)


if TYPE_CHECKING:

    class _Flags:
        def __getattr__(self, name: str) -> Any: ...

else:
    _flags = [_flag(name, each.metadata) for name, each in _KEYWORDS.items()]
    _Flags = make_dataclass("_Flags", _flags, frozen=True, kw_only=True)


@Parameter(name="*", group=_READING)
@dataclass(frozen=True, kw_only=True)
class Reading(_Flags):
    """The options of `nk.read`."""

    items: Annotated[Path | None, Parameter(help="A catalog: item, title, categories.")] = None

    def given(self) -> dict[str, Any]:
        """The keywords for `nk.read`."""
        values = {each.name: getattr(self, name) for name, each in _KEYWORDS.items()}
        return {k: v for k, v in (values | {"items": self.items}).items() if v is not None}

    def for_data_only(self) -> dict[str, Any]:
        """The flags that have no use where only a catalog is read, by name."""
        shared = ("items", "encoding", CATALOG)
        return {name: value for name, value in vars(self).items() if not name.startswith(shared)}

    def source(self, data: Locations) -> Any:
        """DATA as `nk.read` takes it."""
        words = _words(data)
        if not words:
            raise SettingError("Give the data: a file, a folder, or a database's URL.")
        if self.query and any(map(_is_named, words)):
            tables = [_named(word) for word in words]
            if len(dict(tables)) < len(tables):
                raise SettingError("Each file of a query needs a name of its own: NAME=FILE.")
            return dict(tables)
        return words[0] if len(words) == 1 else words

    def files(self, data: Locations) -> list[Path]:
        """The files that reading opens, the catalog's too. No output may replace one."""
        words = [_named(word)[1] if self.query else word for word in _words(data)]
        words += [str(self.items)] if self.items else []
        return [path for word in words for path in matching_files(word)]

    def read(self, data: Locations) -> "Data":
        """Read data, and say if rows were skipped."""
        announce_compiling()
        from nearkin.io.reading import read

        try:
            found = read(self.source(data), **self.given())
        except DataError:
            if not self.query and not is_url(first := _words(data)[0]):
                _refuse_fitted(Path(first))
            raise
        for sentence in found.report.notices:
            notice(sentence)
        return found

    def catalog(self, known: "Ids | None" = None) -> "Catalog":
        """The catalog of --items. `known` items settle which of its columns holds the ids."""
        from nearkin.io.reading import read_catalog

        given = {k: v for k, v in self.given().items() if k.startswith(("encoding", CATALOG))}
        return read_catalog(self.items, known=known, **given)


def _words(data: Locations) -> list[str]:
    return [str(data)] if isinstance(data, str | Path) else [str(word) for word in data]


def _is_named(word: str) -> bool:
    return "=" in word and word.partition("=")[0].isidentifier() and not Path(word).exists()


def _named(word: str) -> tuple[str, str]:
    """A query's name for a table, and where the table is."""
    name, _, location = word.partition("=")
    return (name, location) if _is_named(word) else (Path(word).name.partition(".")[0], word)


def _refuse_fitted(path: Path) -> None:
    from nearkin.live import is_store
    from nearkin.models import is_saved_model

    if is_saved_model(path):
        raise DataError(f"{path} is a saved model. Give the data file that it was fitted on.")
    if is_store(path):
        raise DataError(
            f"{path} is a database. Choose its rows with --query, or if it is a store, write them "
            "to a file with nearkin export."
        )
