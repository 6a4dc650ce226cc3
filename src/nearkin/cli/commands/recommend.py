"""`nearkin recommend`."""

from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from nearkin.cli.destination import Destination
from nearkin.cli.feedback import notice
from nearkin.cli.options import Count, ModelChoice, Name, Names, Scheduler, one_of, refuse, spelled
from nearkin.cli.reading import Reading
from nearkin.cli.rules import RuleFlags
from nearkin.cli.source import open_source
from nearkin.errors import SettingError
from nearkin.lists.rules import ListKind

if TYPE_CHECKING:
    import polars as pl

    from nearkin.models import Model


def run(
    source: list[str],
    /,
    *,
    user: Name = None,
    history: Annotated[Names, Parameter(metavar="ITEM[=RATING]")] = None,
    session: Annotated[Names, Parameter(metavar="ITEM[=EVENT]")] = None,
    everyone: Annotated[bool, Parameter(name="--all")] = False,
    n: Count = 10,
    why: bool = False,
    buy_again: bool = False,
    bought_together: Annotated[Names, Parameter(consume_multiple=True)] = None,
    trending: bool = False,
    new_arrivals: bool = False,
    titles: Annotated[bool | None, Parameter(negative="--no-titles")] = None,
    scheduler: Scheduler = None,
    rules: RuleFlags = RuleFlags(),
    destination: Destination = Destination(),
    reading: Reading = Reading(),
    choice: ModelChoice = ModelChoice(),
) -> None:
    """List items for a user, for a history, or for everyone.

    Parameters
    ----------
    source
        Data, a saved model or a store.
    user
        List items for this user.
    history
        List items for someone with this history. Give ids or titles.
    session
        What the visitor is doing now, the latest last. It adds to --user or --history.
    everyone
        List items for every user.
    why
        Give the reason for each item.
    buy_again
        List what the user has bought and is likely to buy again.
    bought_together
        List what shares baskets with this item or cart. With --all and no item: with each item.
    trending
        List what sells more than it used to.
    new_arrivals
        List the newest items.
    titles
        Add titles to --all. Default: only with --items.
    """
    kind = _kind(
        buy_again=buy_again,
        bought_together=bought_together,
        trending=trending,
        new_arrivals=new_arrivals,
    )
    when = "without --bought-together" if kind == "recommend" else f"with {spelled(kind)}"
    if kind != "recommend":
        refuse(when, why=why, session=session)
    if kind in ("recommend", "buy_again"):
        if everyone or not session or user is not None or history:
            one_of(user=user, history=history, all=everyone)
        refuse("with --all", session=session if everyone else None)
    else:
        refuse(when, user=user, history=history, **rules.pairs())
        refuse(when, all=everyone and kind != "bought_together")
    if kind == "bought_together" and bool(bought_together) == everyone:
        raise SettingError("--bought-together takes either the items of a cart, or --all.")
    if not everyone:
        refuse("without --all", scheduler=scheduler)
    rules.check(kind, when)
    destination.check(*reading.files(source), *rules.files(), scheduler=scheduler)

    opened = open_source(source, reading, choice)
    model = opened.model
    options = {"n": n, **rules.keywords(model.items)}
    if everyone:
        options["titles"] = bool(reading.items) if titles is None else titles
        destination.send_all(opened, kind, options | ({"why": why} if why else {}), scheduler)
        return

    from nearkin.cli import naming

    about: dict[str, Any] = {} if user is None else {"user": user}
    if history:
        about["history"] = naming.history(model.items, "--history", history)
    if session:
        about["session"] = naming.history(model.items, "--session", session)
    if bought_together:
        about["items"] = [naming.item(model.items, name) for name in bought_together]
    frame = _one_list(model, kind, about, options, why)
    if frame.is_empty():
        notice("Nothing to list.")
    destination.send(frame.drop("title") if titles is False else frame)


def _kind(**flags: Any) -> ListKind:
    """The kind of list that the flags ask for."""
    asked: Any = [name for name, value in flags.items() if value not in (None, False)]
    if len(asked) > 1:
        one_of(**flags)
    return asked[0] if asked else "recommend"


def _one_list(
    model: "Model", kind: ListKind, about: dict[str, Any], options: dict[str, Any], why: bool
) -> "pl.DataFrame":
    import polars as pl

    from nearkin.cli import naming

    results = getattr(model, kind)(**about, **options)
    naming.report_unknowns(results, options)
    frame: pl.DataFrame = results.to_frame().with_row_index("rank", 1)
    if why:
        rules: dict[str, Any] = {"min_people": 1, **options}  # The operator may see every detail.
        del rules["n"]
        items = [result.item for result in results]
        said = model.reasons(items=items, **about, **rules)
        frame = frame.with_columns(why=pl.Series(said, dtype=pl.String))
    return frame
