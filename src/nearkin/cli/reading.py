"""The flags that say how to read data."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from nearkin.cli.feedback import announce_compiling, notice
from nearkin.errors import DataError

if TYPE_CHECKING:
    from nearkin.data import Data

Column = Annotated[str | None, Parameter(metavar="NAME")]

_READING = Group("Reading a data file", sort_key=1)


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
