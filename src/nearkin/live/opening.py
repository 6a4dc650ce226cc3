"""`nk.open`."""

from nearkin.data import Kind, Scale
from nearkin.files import PathLike
from nearkin.live.live import Live
from nearkin.live.settings import Choice, settings_of
from nearkin.store.profile import Profile
from nearkin.store.store import Store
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

    `path` is a file or a postgresql:// URL. `model` is an unfitted model, its settings or a TOML
    file. The store keeps it, unless it is opened `read_only`. After a write by any process, a
    refresh starts in the background, at most one in `refresh_every` seconds; with None, nothing
    runs in the background, and `refresh()` does it.
    """
    if refresh_every is not None:
        refresh_every = check("refresh_every", refresh_every, float, most=1e6)
    settings = None if model is None else settings_of(model)
    new = None if scale is None and kind is None else lambda: Profile.new(kind, scale)
    store = Store(path, new=new, read_only=read_only)
    try:
        store.contents.profile.confirm(kind, scale)
        return Live(store, settings, refresh_every, threads)
    except BaseException:
        store.close()
        raise
