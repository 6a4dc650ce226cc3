"""`nearkin recommend`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from nearkin.cli.destination import Destination
from nearkin.cli.feedback import notice
from nearkin.cli.options import Count, ModelChoice, Name, Names, Scheduler, one_of, refuse
from nearkin.cli.reading import Reading
from nearkin.cli.source import open_source

if TYPE_CHECKING:
    import polars as pl

    from nearkin.data import Data
    from nearkin.models import Model


@Parameter(name="*", group=Group("Filters, applied before the top n", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class Filters:
    exclude: Annotated[Names, Parameter(help="Never list these items.")] = None
    exclude_file: Annotated[Path | None, Parameter(help="The same, one on each line.")] = None
    only: Annotated[Names, Parameter(help="List none but these items.")] = None
    only_file: Annotated[Path | None, Parameter(help="The same, one on each line.")] = None
    category: Annotated[
        str | None, Parameter(help="List only this category of the catalog.", metavar="NAME")
    ] = None

    def keywords(self, data: "Data") -> dict[str, Any]:
        from nearkin.cli import naming

        given: dict[str, Any] = {"category": self.category}
        if self.exclude or self.exclude_file:
            given["exclude"] = naming.listed(data, "--exclude", self.exclude, self.exclude_file)
        if self.only or self.only_file:
            given["only"] = naming.listed(data, "--only", self.only, self.only_file)
        return given


def run(
    source: Path,
    /,
    *,
    user: Name = None,
    history: Annotated[Names, Parameter(metavar="ITEM[=RATING]")] = None,
    everyone: Annotated[bool, Parameter(name="--all")] = False,
    n: Count = 10,
    why: bool = False,
    buy_again: bool = False,
    bought_together: Names = None,
    min_support: Annotated[int | None, Parameter(metavar="N")] = None,
    include_seen: bool = False,
    variety: Annotated[float, Parameter(metavar="N", show_default=False)] = 0.0,
    titles: Annotated[bool | None, Parameter(negative="--no-titles")] = None,
    scheduler: Scheduler = None,
    filters: Filters = Filters(),
    destination: Destination = Destination(),
    reading: Reading = Reading(),
    choice: ModelChoice = ModelChoice(),
) -> None:
    """List items for a user, for a history, or for everyone.

    Parameters
    ----------
    source
        A data file, a saved model or a store.
    user
        List items for this user.
    history
        List items for someone with this history. Give ids or titles.
    everyone
        List items for every user.
    why
        Give the reason for each item.
    buy_again
        List what the user has bought and is likely to buy again.
    bought_together
        List what shares baskets with this item or cart.
    min_support
        The fewest shared baskets for --bought-together. Default: 2.
    include_seen
        Also list items that the user already has.
    variety
        From 0 to 1: trade accuracy for less popular, more varied lists.
    titles
        Add titles to --all. Default: only with --items.
    """
    one_of(user=user, history=history, all=everyone, bought_together=bought_together)
    if bought_together:
        refuse("with --bought-together", buy_again=buy_again)
    else:
        refuse("without --bought-together", min_support=min_support)
    ranking: dict[str, Any] = {"exclude_seen": not include_seen, "variety": variety}
    if buy_again or bought_together:
        other = "with --buy-again" if buy_again else "with --bought-together"
        refuse(other, why=why, include_seen=include_seen, variety=variety or None)
        ranking = {}
    if not everyone:
        refuse("without --all", scheduler=scheduler)
    inputs = source, reading.items, filters.exclude_file, filters.only_file
    destination.check(*inputs, scheduler=scheduler)

    opened = open_source(source, reading, choice)
    model = opened.model
    options = filters.keywords(model.data) | ranking
    if everyone:
        options |= {"n": n, "titles": bool(reading.items) if titles is None else titles}
        if buy_again:
            destination.send_all(opened, "buy_again", options, scheduler)
        else:
            destination.send_all(opened, "recommend", options | {"why": why}, scheduler)
        return
    if bought_together:
        frame = _with_cart(model, bought_together, n, min_support, options)
    else:
        frame = _for_one(model, user, history, n, buy_again, why, options)
    if frame.is_empty():
        notice("Nothing to list.")
    destination.send(frame.drop("title") if titles is False else frame)


def _with_cart(
    model: "Model", cart: list[str], n: int, min_support: int | None, options: dict[str, Any]
) -> "pl.DataFrame":
    from nearkin.cli import naming

    support: dict[str, Any] = {} if min_support is None else {"min_support": min_support}
    items = [naming.item(model.data, name) for name in cart]
    results = model.bought_together(items, n, **support, **options)
    naming.report_unknown("item", results.unknown_items)
    return results.to_frame().with_row_index("rank", 1)


def _for_one(
    model: "Model",
    user: str | None,
    entries: list[str] | None,
    n: int,
    buy_again: bool,
    why: bool,
    options: dict[str, Any],
) -> "pl.DataFrame":
    import polars as pl

    from nearkin.cli import naming

    history = naming.history(model.data, entries) if entries else None
    ask = model.buy_again if buy_again else model.recommend
    results = ask(user, n, history=history, **options)
    naming.report_unknown("user", results.unknown_users)
    naming.report_unknown("item", results.unknown_items)
    frame = results.to_frame().with_row_index("rank", 1)
    if why:
        items = [result.item for result in results]
        reasons = model.explain_many(user, items, history=history, variety=options["variety"])
        frame = frame.with_columns(why=pl.Series(list(map(str, reasons)), dtype=pl.String))
    return frame
