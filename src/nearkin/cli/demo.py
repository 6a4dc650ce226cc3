"""`nearkin demo`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from nearkin.cli.feedback import announce_compiling
from nearkin.cli.output import say, show_reasons
from nearkin.errors import FileError, SettingError

if TYPE_CHECKING:
    from nearkin.data import Data, Id
    from nearkin.models import Model

_VIEWER = 1
_SHOWN = 5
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
    from nearkin.data.demo import demo_data
    from nearkin.models import fit

    data = demo_data()
    if user not in data.users:
        raise SettingError(f"The demo's viewers are numbered from 1 to {data.n_users}.")
    if save:
        _save(data, save.expanduser())
    model = fit(data)
    say("Nearkin demo, on synthetic data", "bold")
    say(
        f"{data.n_users} made-up viewers gave {len(data):,} ratings to {data.n_items} made-up films."
    )
    _tour(model, user)
    _next_steps(user, save)


def _heading(text: str) -> None:
    say(f"\n{text}", "bold cyan")


def _tour(model: "Model", user: int) -> None:
    import polars as pl

    data = model.data
    genres = {
        int(item): names[0] for item, names in data.catalog.frame["item", "categories"].rows()
    }

    def film(item: "Id") -> str:
        return f"{data.catalog.title(item)} ({genres[int(item)]})"

    rated = data.to_frame().filter(user=user).sort("value", "time", descending=True)
    _heading(f"Viewer {user} rated {len(rated)} films, and liked these best")
    for item, stars in rated["item", "value"].head(3).rows():
        say(f"  {stars:g} of 5  {film(item)}")

    _heading("Nearkin suggests")
    picks = model.recommend(user, _SHOWN)
    items = [pick.item for pick in picks]
    show_reasons(
        picks.to_frame()
        .with_row_index("rank", 1)
        .with_columns(
            title=pl.Series(map(film, items)),
            why=pl.Series(map(str, model.explain_many(user, items))),
        ),
        details=False,
    )
    guess = model.predict(user, items[0])
    say(f"\nViewer {user} would give {picks[0].title} about {guess.value:.1f} of 5.")

    # Another genre than the viewer's, to show that the list follows the taste.
    liked = next(
        p.item
        for p in model.recommend(history=[], n=50)
        if genres[int(p.item)] != genres[int(items[0])]
    )
    _heading(f"A new visitor likes one film: {film(liked)}")
    for pick in model.recommend(history=[liked], n=3):
        say(f"  Try {film(pick.item)}")
    say("Genres are shown for you alone. Nearkin saw only who rated what.", "dim")


def _next_steps(user: int, folder: Path | None) -> None:
    _heading("Next")
    if folder is None:
        say("  nearkin recommend YOUR_FILE.csv --user ID --why")
        say("  nearkin demo --save films    # no file at hand? This writes one")
        say("  nearkin --help")
        return
    ratings, films = (shlex.quote(str(folder / name)) for name in _FILES)
    say(f"  nearkin recommend {ratings} --items {films} --user {user} --why")
    say(f"  nearkin similar {ratings} --items {films} --item 'Teeth in Hollow Mire'")
    say(f"  nearkin predict {ratings} --user {user} --item 7 --why")


def _save(data: "Data", folder: Path) -> None:
    import polars as pl

    from nearkin.data.export import export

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
