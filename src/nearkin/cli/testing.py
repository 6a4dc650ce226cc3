"""The flags that `evaluate` and `tune` share, derived from the evaluation's options."""

from dataclasses import Field, dataclass, field, fields, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from nearkin.cli.destination import check_output
from nearkin.cli.reading import Reading
from nearkin.errors import FileError
from nearkin.evaluation.options import Options, Split

if TYPE_CHECKING:
    from nearkin.data import Data

ReportFile = Annotated[
    Path | None, Parameter(help="Also write an HTML report here.", metavar="FILE")
]


def _flag(option: Field[Any]) -> tuple[str, Any, Any]:
    name, rules = "split" if option.name == "method" else option.name, option.metadata
    kind = Literal[rules["choices"]] if rules["choices"] else rules["kind"]
    details: dict[str, Any] = {"metavar": "NAME" if rules["kind"] is str else "N"}
    if name == "n":
        kind = list[int]
        details |= {"name": ("-n", "--n"), "consume_multiple": True}
    parameter = Parameter(help=rules["help"], **details)
    return name, Annotated[kind | None, parameter], field(default=None)


def flags_of(*schemas: type, without: str = "") -> Any:
    """A dataclass with a flag for each field of these, which is None unless it is given."""
    flags = [_flag(each) for schema in schemas for each in fields(schema) if each.name != without]
    return make_dataclass("Flags", flags, frozen=True, kw_only=True)


def given(flags: object) -> dict[str, Any]:
    return {name: value for name, value in vars(flags).items() if value is not None}


@Parameter(name="*", group=Group("Testing", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class Testing(flags_of(Split, Options, without="threads")):  # type: ignore[misc]
    """What to hold back, and what to measure on it."""

    test: Annotated[Path | None, Parameter(help="A file to test on, in place of a split.")] = None

    def keywords(self, reading: Reading, data: "Data") -> dict[str, Any]:
        """Those for `nk.evaluate`. The test file is read as the data were."""
        from nearkin.io.reading import read

        keywords = given(self)
        if self.test:
            options = {
                name: value
                for name, value in reading.given().items()
                if not name.startswith(("items", "catalog", "query"))
            }
            if data.kind == "events":
                options["kind"] = "events"
            keywords["test"] = read(self.test, **options)
        return keywords


def check_outputs(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Refuse a path that cannot take a result now, rather than after a long run."""
    paths = list(filter(None, outputs))
    for path in paths:
        check_output(path, *inputs)
    if len({path.expanduser().resolve() for path in paths}) < len(paths):
        raise FileError("--output and --report name the same file.")
