"""`nearkin demo`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from nearkin.cli.feedback import announce_compiling
from nearkin.cli.output import say, show_reasons
from nearkin.errors import FileError, SettingError
from nearkin.text import counted

if TYPE_CHECKING:
    from nearkin.data import Data, Id
    from nearkin.models import Model

_VIEWER = 1
_SHOWN = 3
_FILES = "ratings.csv", "films.csv"


def run(
    *,
    user: Annotated[int, Parameter(metavar="ID")] = _VIEWER,
    save: Annotated[Path | None, Parameter(metavar="FOLDER")] = None,
) -> None:
    """See Nearkin at work on a small synthetic catalog.

    Parameters
    ----------
    user
        The viewer to look at.
    save
        Also write the data to this folder, to try the other commands on.
    """
    announce_compiling()
    from nearkin.datasets.demo import demo_data
    from nearkin.models import fit

    data = demo_data()
    if user not in data.users:
        raise SettingError(f"The demo's viewers are numbered from 1 to {data.n_users}.")
    if save:
        _save(data, save.expanduser())
    _tour(fit(data), user)
    _next_steps(user, save)


def _heading(text: str) -> None:
    say(f"\n{text}", "bold cyan")


def _tour(model: "Model", user: int) -> None:
    import polars as pl

    data = model.data
    films = {row["item"]: row for row in data.catalog.frame.iter_rows(named=True)}

    def genre(item: "Id") -> str:
        return str(films[str(item)]["categories"][0])

    def film(item: "Id") -> str:
        return f"{films[str(item)]['title']} ({genre(item)})"

    # Every query comes before the first line, so that a first run's compiling splits no text.
    rated = data.to_frame().filter(user=user).sort("value", "time", descending=True)
    picks = model.recommend(user, _SHOWN, why=True)
    best = picks[0].item
    guess = model.predict(user, best).value
    opened = model.trending(1, where=f"category!={genre(best)}", exclude=rated["item"])[0].item
    browsing = model.recommend(user, _SHOWN, session=[opened])
    offers = model.recommend(user, _SHOWN, where="price<5", cap={"category": 1})
    sequel = pl.DataFrame({"item": [0], "title": [f"{data.catalog.title(best)} II"]})
    catalog = data.catalog.updated(sequel.with_columns(categories=pl.lit(genre(best))))
    new = model.masked(catalog=catalog).recommend(history=[best], only=[0], why=True)

    say("Nearkin demo, on synthetic data", "bold")
    say(f"{data.n_users:,} made-up viewers gave {len(data):,} ratings to {data.n_items} films.")
    _heading(f"Viewer {user} rated {counted(len(rated), 'film')}, and liked these best")
    for item, stars in rated["item", "value"].head(3).rows():
        say(f"  {stars:g} of 5  {film(item)}")
    _heading("Nearkin suggests")
    told = pl.DataFrame({"item": [film(pick.item) for pick in picks], "why": picks.reasons})
    show_reasons(told.with_row_index("rank", 1))
    say(f"\nViewer {user} would give {picks[0].title} about {guess:.1f} of 5.")
    _heading(f"They open the page of {film(opened)}, and the list follows")
    for pick in browsing:
        say(f"  {film(pick.item)}")
    _heading("The shop wants offers: under 5.00, and one of each genre")
    for pick in offers:
        say(f"  {films[str(pick.item)]['price']:.2f}  {film(pick.item)}")
    _heading("A sequel arrives. Nobody has rated it, yet it can be listed at once")
    for pick, reason in zip(new, new.reasons, strict=True):
        say(f"  {pick.title}. {reason}")


def _next_steps(user: int, folder: Path | None) -> None:
    _heading("Next")
    if folder is None:
        say("  nearkin recommend YOUR_FILE.csv --user ID --why")
        say("  nearkin demo --save films    # no file at hand? This writes one")
        say("  nearkin --help")
        return
    ratings, films = (shlex.quote(str(folder / name)) for name in _FILES)
    say(f"  nearkin recommend {ratings} --items {films} --user {user} --why")
    say(f"  nearkin similar {ratings} --items {films} --item 'Attic Light' --where 'price<5'")
    say(f"  nearkin predict {ratings} --user {user} --item 7 --why")


def _save(data: "Data", folder: Path) -> None:
    import polars as pl

    from nearkin.io.export import export

    ratings = data.to_frame().rename({"value": "rating"})
    films = data.catalog.frame.drop("available")
    films = films.with_columns(pl.col("categories").list.join("|"), pl.col("year").cast(int))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, frame in zip(_FILES, (ratings, films), strict=True):
            path = folder / name
            if path.exists() and path.read_bytes() != frame.write_csv().encode():
                raise FileError(f"{path} exists and holds other data. Choose another folder.")
    except OSError as error:
        raise FileError(f"Cannot write to {folder}: {error.strerror}.") from error
    for name, frame in zip(_FILES, (ratings, films), strict=True):
        export(frame, folder / name)
