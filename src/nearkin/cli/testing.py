"""The options that `evaluate` and `tune` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from nearkin.cli.destination import check_output
from nearkin.cli.reading import Reading
from nearkin.errors import FileError

if TYPE_CHECKING:
    from nearkin.data import Data

Report = Annotated[Path | None, Parameter(help="Also write an HTML report here.", metavar="FILE")]


def _number(help: str, **more: Any) -> Parameter:
    return Parameter(help=help, metavar="N", **more)


@Parameter(name="*", group=Group("Testing", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class Testing:
    """What to hold back, and what to measure on it."""

    split: Annotated[
        str | None,
        Parameter(
            help="time (the default where there are times), holdout, kfold or leave-last-out.",
            metavar="NAME",
        ),
    ] = None
    test: Annotated[Path | None, Parameter(help="A file to test on, in place of a split.")] = None
    folds: Annotated[int | None, _number("How many time windows (3) or folds (5).")] = None
    test_size: Annotated[float | None, _number("The share to hold back (0.2).")] = None
    days: Annotated[float | None, _number("The length of a time window.")] = None
    n: Annotated[int, _number("The length of lists.", name=("-n", "--n"))] = 10
    metrics: Annotated[Literal["all", "lists", "ratings"], Parameter(help="What to judge.")] = "all"
    relevant: Annotated[
        float | None, _number("The lowest rating that is a hit. Default: the scale's top third.")
    ] = None
    max_users: Annotated[int | None, _number("The most users to test in a fold (50,000).")] = None
    seed: Annotated[int, _number("Decides every random choice.")] = 0

    def given(self, reading: Reading, data: "Data") -> dict[str, Any]:
        """The keywords for `nk.evaluate`. The test file is read as the data were."""
        from nearkin.evaluation import Split
        from nearkin.io.reading import read

        given = {name: value for name, value in vars(self).items() if value is not None}
        sizes = {name: given.pop(name, None) for name in ("folds", "test_size", "days")}
        given["split"] = Split(self.split, **sizes)
        if self.test:
            options = reading.given() | {"items": None}
            if data.kind == "events":
                options["kind"] = "events"
            given["test"] = read(self.test, **options)
        return given


def check_outputs(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Refuse a path that cannot take a result now, rather than after a long run."""
    paths = list(filter(None, outputs))
    for path in paths:
        check_output(path, *inputs)
    if len({path.expanduser().resolve() for path in paths}) < len(paths):
        raise FileError("--output and --report name the same file.")
