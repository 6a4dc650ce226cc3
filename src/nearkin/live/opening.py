"""`nk.open`, and importing a file with no model at hand."""

from typing import Any, NamedTuple

from nearkin.data import Data, Kind, Scale
from nearkin.files import PathLike
from nearkin.io.reading import read
from nearkin.live.live import Live
from nearkin.store.importing import import_data
from nearkin.store.profile import Choice, Profile, settings_of
from nearkin.store.rows import data_for
from nearkin.store.store import Store, store_exists
from nearkin.validation import check

REFRESH_EVERY = 1.0


def open(
    path: PathLike,
    *,
    scale: Scale | None = None,
    kind: Kind | None = None,
    model: Choice | None = None,
    read_only: bool = False,
    refresh_every: float | None = REFRESH_EVERY,
    threads: int | None = None,
) -> Live:
    """Open a store, or make one for ratings on a `scale` or for `kind="events"`.

    `model` is an unfitted model, its settings or a TOML file. The store keeps it, unless it is
    opened `read_only`. After a write, a refresh starts in the background, at most one in
    `refresh_every` seconds; with None, only `refresh()` does it.
    """
    if refresh_every is not None:
        refresh_every = check("refresh_every", refresh_every, float, most=1e6)
    settings = None if model is None else settings_of(model)
    wanted = (scale is not None or kind is not None) and not store_exists(path)
    store = Store(path, new=Profile.new(kind, scale) if wanted else None, read_only=read_only)
    try:
        store.profile().confirm(kind, scale)
        return Live(store, settings, refresh_every, threads)
    except BaseException:
        store.close()
        raise


class Imported(NamedTuple):
    """What was read, and how many of its rows and catalog entries were new to the store."""

    data: Data
    rows: int
    items: int


def import_file(source: Any, path: PathLike, **options: Any) -> Imported:
    """Add what `nk.read` gives to a store, which is made if there is none."""
    if store_exists(path):
        store = Store(path)
        data = None
    else:
        data = read(source, **options)
        store = Store(path, new=Profile.new(data.kind, data.scale))
    with store:
        store.profile().confirm(options.get("kind"), options.get("scale"))
        given = data_for(source, store.profile(), **options) if data is None else data
        change = store.write(lambda editor: import_data(editor, given))
    return Imported(given, change.rows, change.items)
