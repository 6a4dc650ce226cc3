"""`nearkin predict`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from nearkin.cli.destination import Destination
from nearkin.cli.feedback import notice
from nearkin.cli.options import ModelChoice, Name, Names, Scheduler, one_of, refuse
from nearkin.cli.output import say
from nearkin.cli.reading import Reading
from nearkin.cli.source import open_source
from nearkin.errors import NearkinError, SettingError
from nearkin.text import counted

if TYPE_CHECKING:
    import polars as pl

_FOR_PAIRS = "user_column", "item_column", "encoding", "separator"


def run(
    source: list[str],
    /,
    *,
    user: Name = None,
    history: Annotated[Names, Parameter(metavar="ITEM[=RATING]")] = None,
    item: Annotated[Name, Parameter(metavar="ITEM")] = None,
    why: bool = False,
    pairs: Path | None = None,
    scheduler: Scheduler = None,
    destination: Destination = Destination(),
    reading: Reading = Reading(),
    choice: ModelChoice = ModelChoice(),
) -> None:
    """Predict ratings.

    Parameters
    ----------
    source
        Data, a saved model or a store.
    user
        Whose rating to predict.
    history
        In place of --user: someone with these ratings.
    item
        The item, by id or title.
    why
        Print the neighbors and the arithmetic.
    pairs
        A file of users and items: predict each row.
    """
    one_of(user=user, history=history, pairs=pairs)
    if pairs:
        refuse("with --pairs", item=item, why=why)
    else:
        refuse("without --pairs", scheduler=scheduler)
        if item is None:
            raise SettingError("Give --item too: the item whose rating to predict.")
    destination.check(*reading.files(source), pairs, scheduler=scheduler)
    opened = open_source(source, reading, choice, _FOR_PAIRS if pairs else ())
    model = opened.model

    import polars as pl

    from nearkin.cli import naming

    data = model.data
    if item is None:
        asked = _pairs(pairs, reading)
        for what, ids in (("user", data.users), ("item", data.items)):
            if unknown := int((ids.codes(asked[what]) < 0).sum()):
                notice(f"{counted(unknown, 'pair')} with an unknown {what}.", "yellow")
        if scheduler:
            destination.send_all(opened, "predict", {"pairs": asked}, scheduler)
        else:
            destination.send(model.predict_many(asked))
        return

    item = naming.item(model.items, item)
    rated = naming.history(model.items, "--history", history) if history else None
    value, origin, support = model.predict(user, item, history=rated)
    naming.report_unknown("user", [user] if user and user not in data.users else [])
    named = [item, *(line["item"] for line in rated or ())]
    naming.report_unknown("item", [each for each in named if each not in data.items])
    row = {"user": user, "item": item, "prediction": value, "source": origin, "support": support}
    row["title"] = model.catalog.title(item)
    explanation = model.explain(user, item, history=rated).of_rating() if why else None
    if explanation and not destination.is_table:
        row |= {"why": str(explanation), "calculation": str(explanation.rating)}
    destination.send(pl.DataFrame([row], schema_overrides={"user": pl.String, "title": pl.String}))
    if explanation and destination.is_table:
        say(f"\n{explanation.rating}")


def _pairs(path: Path | None, reading: Reading) -> "pl.DataFrame":
    from nearkin.io.reading import read_pairs

    if options := Reading(**{name: getattr(reading, name) for name in _FOR_PAIRS}).given():
        with suppress(NearkinError):  # The options may be meant for the data file alone.
            return read_pairs(path, **options)
    return read_pairs(path)
