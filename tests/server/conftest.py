import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import httpx
import pytest

import nearkin as nk
from nearkin.live import import_file


@contextmanager
def serving(*arguments, **environment):
    """A client of a real `nearkin serve` on a free port. Its `.process` is the server."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("NEARKIN_")}
    command = [sys.executable, "-m", "nearkin", "serve", *map(str, arguments), "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=inherited | environment, **pipes) as process:
        try:
            said = ""
            while not (url := re.search(r"http://127\S+", said)):
                line = process.stdout.readline()
                assert line, said
                said += line
            with httpx.Client(base_url=url[0], timeout=120, trust_env=False) as client:
                client.process, client.said = process, said
                yield client
        finally:
            process.terminate()
            print(process.stdout.read())


@pytest.fixture(scope="session")
def server():
    return serving


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda *given, **variables: servers.enter_context(serving(*given, **variables))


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
    keys = {"NEARKIN_API_KEY": "full-secret", "NEARKIN_LIST_KEY": "list-secret"}
    with serving(store, "--allow-origin", "http://localhost:1", **keys) as client:
        client.headers["X-API-Key"] = "full-secret"
        yield client
