"""A real `nearkin serve`, and a real Caddy, on loopback."""

import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

import httpx
import pytest

from tests.waiting import until

KEYS = {"NEARKIN_API_KEY": "full-secret", "NEARKIN_LIST_KEY": "list-secret"}
FULL_KEY, LIST_KEY = {"X-API-Key": "full-secret"}, {"X-API-Key": "list-secret"}
NEARKIN = [sys.executable, "-m", "nearkin"]
PATIENCE = 120  # Seconds. A first request may have to compile.

# No admin endpoint, no certificate authority and no OCSP, so Caddy contacts only its upstreams.
_CADDY_OPTIONS = "admin off\nauto_https off\nocsp_stapling off\n"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def _running(command, environment):
    """The process, and a function that gives all that it has printed."""
    with (
        NamedTemporaryFile() as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            yield process, Path(log.name).read_text
        finally:
            process.terminate()
            process.wait()
            print(Path(log.name).read_text()[-5000:])


@contextmanager
def serving(*arguments, program=NEARKIN, **environment):
    """A client of the service, on a free port. It has the server's `.process` and `.log()`."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("NEARKIN_")}
    port = [] if "--port" in arguments else ["--port", 0]
    command = [*program, "serve", *map(str, [*arguments, *port])]
    with _running(command, inherited | environment) as (process, log):

        def address():
            assert process.poll() is None, log()
            return re.search(r"http://127[\d.:]+(?=\D)", log())

        until(address)
        with httpx.Client(base_url=address()[0], timeout=PATIENCE, trust_env=False) as client:
            client.process, client.log = process, log
            yield client


@contextmanager
def proxying(folder, directives, tls=False, options=""):
    """A client of Caddy. With `tls`, it trusts only a certificate that is made here."""
    if not shutil.which("caddy"):
        pytest.skip("Caddy is not installed")
    port, trusted = free_port(), True
    url, key, certificate = f"http://127.0.0.1:{port}", folder / "key.pem", folder / "cert.pem"
    if tls:
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
        command += " -subj /CN=nearkin-test -addext subjectAltName=IP:127.0.0.1"
        files = "-keyout", key, "-out", certificate
        subprocess.run([*command.split(), *files], check=True, capture_output=True)
        url, directives = url.replace("http", "https"), f"tls {certificate} {key}\n{directives}"
        trusted = ssl.create_default_context(cafile=certificate)
    config = folder / f"Caddyfile-{port}"
    site = f"{url} {{\nbind 127.0.0.1\n{directives}\n}}\n"
    config.write_text(f"{{\n{_CADDY_OPTIONS}{options}\n}}\n{site}")
    command = ["caddy", "run", "--adapter", "caddyfile", "--config", config]
    with _running(command, {"PATH": os.environ["PATH"], "HOME": str(folder)}) as (process, log):
        until(lambda: "serving initial configuration" in log() or process.poll() is not None)
        assert process.poll() is None, log()
        with httpx.Client(
            base_url=url, verify=trusted, timeout=PATIENCE, trust_env=False
        ) as client:
            client.log = log
            yield client
