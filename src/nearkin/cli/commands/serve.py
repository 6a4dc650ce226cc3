"""`nearkin serve`."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from nearkin.cli.destination import tidy_if_terminated
from nearkin.cli.feedback import announce_compiling, notice
from nearkin.cli.options import ModelChoice, refuse
from nearkin.cli.reading import Reading
from nearkin.cli.source import open_source
from nearkin.errors import MissingExtraError
from nearkin.server.access import Access

if TYPE_CHECKING:
    from nearkin.server.source import Source

_STORE_ENDINGS = (".db", ".sqlite", ".sqlite3")
_EXTRA_MODULES = ("fastapi", "fastapi_offline", "prometheus_client", "uvicorn")


def run(
    source: Annotated[Path | None, Parameter(env_var="NEARKIN_SOURCE")] = None,
    /,
    *,
    host: Annotated[str, Parameter(env_var="NEARKIN_HOST")] = "127.0.0.1",
    port: Annotated[int, Parameter(env_var="NEARKIN_PORT")] = 8000,
    api_key: Annotated[str, Parameter(env_var="NEARKIN_API_KEY", show_default=False)] = "",
    list_key: Annotated[str, Parameter(env_var="NEARKIN_LIST_KEY", show_default=False)] = "",
    allow_origin: Annotated[list[str] | None, Parameter(env_var="NEARKIN_ALLOW_ORIGIN")] = None,
    refresh_every: Annotated[float, Parameter(env_var="NEARKIN_REFRESH_EVERY")] = 1.0,
    reading: Reading = Reading(),
    choice: ModelChoice = ModelChoice(),
) -> None:
    """Serve recommendations over HTTP, with a web page.

    A new name such as shop.db, with --scale or --kind events, makes an empty store.

    Parameters
    ----------
    source
        A store, a data file or a saved model. Only a store takes writes. Default: the demo.
    host
        The address to listen on. Any but loopback needs a key.
    port
        The port. 0 takes a free one.
    api_key
        The key that allows everything. Prefer the variable: others can see flags.
    list_key
        A lesser key, which can ask for lists but not read histories, write or delete.
    allow_origin
        A site whose pages may call the service with a key, such as https://shop.example.
    refresh_every
        The fewest seconds between the starts of two refreshes.
    """
    access = Access(api_key or None, list_key or None, tuple(allow_origin or ()))
    if not all(map(find_spec, _EXTRA_MODULES)):
        raise MissingExtraError("nearkin serve", "serve")
    access.check_address(host)
    announce_compiling()
    from nearkin.server.running import address_of, bind, serve

    gc.freeze()  # The collector's passes over the imported modules would hold up requests.
    with (
        tidy_if_terminated(),
        bind(host, port, access) as listener,
        _opened(source, reading, choice, refresh_every) as served,
    ):
        model = served.snapshot.model.warm()
        if model.can_rank:
            model.recommend(history=model.data.items.list(range(min(1, model.data.n_items))))
        del model  # It must not outlive the first refresh.
        listener.listen()
        notice(f"Serving {source or 'the demo'} at {address_of(listener)}", style="bold")
        serve(served, access, listener)


@contextmanager
def _opened(
    source: Path | None, reading: Reading, choice: ModelChoice, refresh_every: float
) -> Iterator["Source"]:
    from nearkin import live
    from nearkin.datasets.demo import demo_data
    from nearkin.server.source import Fixed

    if source is None:
        refuse("with no SOURCE", **vars(reading))
        notice("The demo's data are synthetic, and writes to it are gone when it stops.")
        with TemporaryDirectory(prefix="nearkin-demo-") as folder:
            store = Path(folder) / "demo.db"
            live.import_file(demo_data(), store)
            with _opened(store, reading, choice, refresh_every) as demo:
                yield demo
        return
    source = source.expanduser()
    if not live.is_store(source) and (source.exists() or source.suffix not in _STORE_ENDINGS):
        fixed = Fixed(open_source(source, reading, choice).model)
        notice(f"{source} is served read-only. To take writes, see nearkin import.")
        yield fixed
        return
    refuse("for a store", **vars(reading) | {"kind": None, "scale": None})
    chosen = choice.unfitted() if choice.spec() else None
    with live.open(
        source,
        kind=reading.kind,
        scale=reading.scale,
        model=chosen,
        refresh_every=refresh_every,
        threads=choice.threads,
    ) as opened:
        if chosen is not None:
            notice(f"The store's model is now {chosen!r}.")
        yield opened
