"""`nearkin serve`."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from nearkin.cli.destination import tidy_if_terminated
from nearkin.cli.feedback import announce_compiling, notice
from nearkin.cli.options import ModelChoice, refuse
from nearkin.cli.reading import Reading
from nearkin.cli.source import open_source
from nearkin.errors import FileError, MissingExtraError, SettingError
from nearkin.validation import check

if TYPE_CHECKING:
    from nearkin.live import Recommender
    from nearkin.models import Model

Opener = Callable[[], "Recommender"]

_PORT = 8000
_MOST_WORKERS = 256
_STORE_ENDINGS = (".db", ".sqlite", ".sqlite3")
_EXTRA_MODULES = (
    "fastapi",
    "fastapi_offline",
    "httptools",
    "prometheus_client",
    "python_multipart",
    "uvicorn",
)


def _whole(_: object, text: str) -> list[str]:
    """A variable holds one source, whatever spaces are in it."""
    return [text]


def run(
    source: Annotated[
        list[str] | None, Parameter(env_var="NEARKIN_SOURCE", env_var_split=_whole)
    ] = None,
    /,
    *,
    host: Annotated[str, Parameter(env_var="NEARKIN_HOST")] = "127.0.0.1",
    port: Annotated[str, Parameter(env_var="NEARKIN_PORT", metavar="N")] = str(_PORT),
    workers: Annotated[int, Parameter(env_var="NEARKIN_WORKERS")] = 1,
    api_key: Annotated[str, Parameter(env_var="NEARKIN_API_KEY", show_default=False)] = "",
    list_key: Annotated[str, Parameter(env_var="NEARKIN_LIST_KEY", show_default=False)] = "",
    allow_origin: Annotated[list[str] | None, Parameter(env_var="NEARKIN_ALLOW_ORIGIN")] = None,
    root_path: Annotated[str, Parameter(env_var="NEARKIN_ROOT_PATH", show_default=False)] = "",
    log_format: Annotated[
        Literal["text", "json"], Parameter(env_var="NEARKIN_LOG_FORMAT")
    ] = "text",
    refresh_every: Annotated[float, Parameter(env_var="NEARKIN_REFRESH_EVERY")] = 1.0,
    reading: Reading = Reading(),
    choice: ModelChoice = ModelChoice(),
) -> None:
    """Serve recommendations over HTTP, with a web page.

    A new name such as shop.db, with --scale or --kind events, makes an empty store.

    Parameters
    ----------
    source
        A store's file or PostgreSQL URL, a data file or a saved model. Only a store takes writes.
        Other files are read again when they change. Default: the demo.
    host
        The address to listen on. Any but loopback needs a key.
    port
        The port. 0 takes a free one.
    workers
        The number of processes that answer. Each holds the model.
    api_key
        The key that allows everything. Prefer the variable: others can see flags.
    list_key
        A lesser key for web pages, which can ask for lists but not write or delete.
    allow_origin
        Sites whose pages may call the service with a key, such as https://shop.example.
    root_path
        A path prefix such as /recs, if the proxy does not strip it.
    log_format
        json also has a line for each request.
    refresh_every
        The fewest seconds between the starts of two refreshes.
    """
    if not all(map(find_spec, _EXTRA_MODULES)):
        raise MissingExtraError("nearkin serve", "serve")
    check("--workers", workers, int, least=1, most=_MOST_WORKERS)
    check("--refresh-every", refresh_every, float, most=1e6)
    announce_compiling()
    from nearkin.live import shown
    from nearkin.server.access import Access, origins_of
    from nearkin.server.process import logs
    from nearkin.server.process.running import Service, address_of, bind, serve
    from nearkin.server.process.workers import supervise

    access = Access(api_key or None, list_key or None, origins_of(allow_origin or ()))
    access.check_address(host)
    prefix = f"/{root_path.strip('/')}".rstrip("/")
    with (
        logs.configured(log_format),
        tidy_if_terminated(),
        bind(host, port_of(port)) as listener,
        _opener(source or [], reading, choice, refresh_every) as opener,
    ):
        service = Service(opener, access, prefix, log_format)
        name = " ".join(map(shown, source or ["the demo"]))
        announce = partial(notice, f"Serving {name} at {address_of(listener)}", style="bold")
        if workers == 1:
            serve(service, listener, announce)
        else:
            supervise(service, listener, workers, announce)


def port_of(text: str) -> int:
    # Kubernetes gives each pod NEARKIN_PORT=tcp://ADDRESS:PORT if a service is named nearkin.
    # That is the service's port, not the pod's.
    if text.startswith("tcp://"):
        return _PORT
    if not re.fullmatch("[0-9]{1,5}", text) or int(text) > 65535:
        raise SettingError(f"A port is from 0 to 65535, not {text!r}.")
    return int(text)


@contextmanager
def _opener(
    source: list[str], reading: Reading, choice: ModelChoice, refresh_every: float
) -> Iterator[Opener]:
    """How each process opens the source."""
    from nearkin import live
    from nearkin.datasets.demo import demo_data

    if not source:
        refuse("with no SOURCE", **vars(reading))
        notice("The demo's data are synthetic, and writes to it are gone when it stops.")
        with TemporaryDirectory(prefix="nearkin-demo-") as folder:
            live.import_file(demo_data(), store := f"{folder}/demo.db")
            yield partial(_open_store, store, reading, choice, refresh_every)
        return
    path = Path(source[0]).expanduser()
    new = path.suffix in _STORE_ENDINGS and not path.exists()
    if len(source) == 1 and not reading.query and (new or live.is_store(source[0])):
        refuse("for a store", **vars(reading) | {"kind": None, "scale": None})
        yield partial(_open_store, source[0], reading, choice, refresh_every)
    else:
        notice("This source is served read-only. To take writes, see nearkin import.")
        yield partial(_open_files, source, reading, choice, refresh_every)


def _open_files(
    source: list[str], reading: Reading, choice: ModelChoice, refresh_every: float
) -> "Recommender":
    from nearkin.live import Fixed
    from nearkin.models import is_saved_model

    path = Path(source[0]).expanduser()
    saved = is_saved_model(path)

    def load() -> "Model":
        if saved and not is_saved_model(path):  # Or any text would pass for new data.
            raise FileError(f"{path} is no longer a saved model.")
        return open_source(source, reading, choice).model

    return Fixed.watching(reading.files(source), load, refresh_every)


def _open_store(
    source: str, reading: Reading, choice: ModelChoice, refresh_every: float
) -> "Recommender":
    from nearkin import live

    chosen = choice.unfitted() if choice.spec() else None
    opened = live.open(
        source,
        kind=reading.kind,
        scale=reading.scale,
        model=chosen,
        refresh_every=refresh_every,
        threads=choice.threads,
    )
    if chosen is not None:
        notice(f"The store's model is now {chosen!r}.")
    return opened
