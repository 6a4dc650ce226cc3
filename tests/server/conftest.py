from contextlib import ExitStack

import pytest

import nearkin as nk
from nearkin.live import import_file
from tests.server.processes import FULL_KEY, KEYS, proxying, serving


@pytest.fixture(scope="session")
def server():
    return serving


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda *given, **variables: servers.enter_context(serving(*given, **variables))


@pytest.fixture
def proxy(tmp_path):
    """Starts Caddy with these directives, and gives a client of it."""
    with ExitStack() as proxies:
        yield lambda directives, **options: proxies.enter_context(
            proxying(tmp_path, directives, **options)
        )


@pytest.fixture(scope="session")
def demo():
    """`nearkin serve` with no source and no key."""
    with serving() as client:
        yield client


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A store of events behind two keys. The client sends the full one."""
    store = tmp_path_factory.mktemp("shop") / "shop.db"
    import_file(nk.synthetic(200, 60, times=True), store)
    origins = "http://localhost:1/, HTTPS://Shop.example:443"
    with serving(store, NEARKIN_ALLOW_ORIGIN=origins, **KEYS) as client:
        client.headers.update(FULL_KEY)
        yield client
