"""`nearkin similar`."""

from typing import Annotated, Any, Literal

from cyclopts import Parameter

from nearkin.cli.destination import Destination
from nearkin.cli.feedback import notice
from nearkin.cli.options import Count, ModelChoice, Name, Names, Scheduler, one_of, refuse
from nearkin.cli.reading import Reading
from nearkin.cli.rules import SimilarRuleFlags
from nearkin.cli.source import open_source


def run(
    source: list[str],
    /,
    *,
    item: Annotated[Name, Parameter(metavar="ITEM")] = None,
    user: Name = None,
    history: Annotated[Names, Parameter(metavar="ITEM[=RATING]")] = None,
    everything: Annotated[bool, Parameter(name="--all")] = False,
    between: Annotated[Literal["items", "users"] | None, Parameter(metavar="NAME")] = None,
    n: Count = 10,
    titles: Annotated[bool | None, Parameter(negative="--no-titles")] = None,
    scheduler: Scheduler = None,
    rules: SimilarRuleFlags = SimilarRuleFlags(),
    destination: Destination = Destination(),
    reading: Reading = Reading(),
    choice: ModelChoice = ModelChoice(),
) -> None:
    """List similar items or users.

    Parameters
    ----------
    source
        Data, a saved model or a store.
    item
        List the items most like this one. Give an id or a title.
    user
        List the users most like this one.
    history
        List the users most like someone with this history.
    everything
        List the neighbors of every item.
    between
        With --all, users lists every user's neighbors instead.
    titles
        Add titles to --all. Default: only with --items.
    """
    one_of(item=item, user=user, history=history, all=everything)
    if not everything:
        refuse("without --all", between=between, scheduler=scheduler)
    of_items = item is not None or (everything and between != "users")
    rules.check("similar_items" if of_items else None, "for similar users")
    destination.check(*reading.files(source), *rules.files(), scheduler=scheduler)
    opened = open_source(source, reading, choice)
    model = opened.model
    options: dict[str, Any] = {"n": n, **rules.keywords(model.items)}
    if everything:
        if of_items:
            options["titles"] = bool(reading.items) if titles is None else titles
        destination.send_all(opened, f"similar_{between or 'items'}", options, scheduler)
        return

    from nearkin.cli import naming

    if item is not None:
        results = model.similar_items(naming.item(model.items, item), **options)
    else:
        rated = naming.history(model.items, "--history", history) if history else None
        results = model.similar_users(user, n, history=rated)
    naming.report_unknowns(results, options)
    if not results:
        notice("No neighbors to list.")
    frame = results.to_frame().with_row_index("rank", 1)
    destination.send(frame.drop("title") if titles is False else frame)
