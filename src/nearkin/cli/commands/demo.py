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
_SHOWN = 4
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
    genres = {item: names[0] for item, names in data.catalog.frame["item", "categories"].rows()}

    def genre(item: "Id") -> str:
        return str(genres[str(item)])

    def film(item: "Id") -> str:
        return f"{data.catalog.title(item)} ({genre(item)})"

    # Every query comes before the first line, so that a first run's compiling splits no text.
    rated = data.to_frame().filter(user=user).sort("value", "time", descending=True)
    items = [pick.item for pick in model.recommend(user, _SHOWN)]
    reasons = list(map(str, model.explain_many(user, items)))
    guess = model.predict(user, items[0]).value
    popular = (pick.item for pick in model.recommend(history=[], n=data.n_items))
    liked = next(item for item in popular if genre(item) != genre(items[0]))
    for_visitor = model.recommend(history=[liked], n=3)

    say("Nearkin demo, on synthetic data", "bold")
    say(f"{data.n_users:,} made-up viewers gave {len(data):,} ratings to {data.n_items} films.")
    _heading(f"Viewer {user} rated {counted(len(rated), 'film')}, and liked these best")
    for item, stars in rated["item", "value"].head(3).rows():
        say(f"  {stars:g} of 5  {film(item)}")
    _heading("Nearkin suggests")
    picks = pl.DataFrame({"item": list(map(film, items)), "why": reasons})
    show_reasons(picks.with_row_index("rank", 1))
    say(f"\nViewer {user} would give {data.catalog.title(items[0])} about {guess:.1f} of 5.")
    _heading(f"A new visitor likes one film: {film(liked)}")
    for pick in for_visitor:
        say(f"  Try {film(pick.item)}")
    say("The model never saw the genres: it learns from who rated what.", "dim")


def _next_steps(user: int, folder: Path | None) -> None:
    _heading("Next")
    if folder is None:
        say("  nearkin recommend YOUR_FILE.csv --user ID --why")
        say("  nearkin demo --save films    # no file at hand? This writes one")
        say("  nearkin --help")
        return
    ratings, films = (shlex.quote(str(folder / name)) for name in _FILES)
    say(f"  nearkin recommend {ratings} --items {films} --user {user} --why")
    say(f"  nearkin similar {ratings} --items {films} --item 'Attic Light'")
    say(f"  nearkin predict {ratings} --user {user} --item 7 --why")


def _save(data: "Data", folder: Path) -> None:
    import polars as pl

    from nearkin.io.export import export

    ratings = data.to_frame().rename({"value": "rating"})
    films = data.catalog.frame.select("item", "title", pl.col("categories").list.join("|"))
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
