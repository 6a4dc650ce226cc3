"""A PostgreSQL server of the tests' own, on a free loopback port."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

PASSWORD = "test-only-secret"


def programs():
    """The folder of PostgreSQL's server programs, if they are installed."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    return Path(found).resolve().parent if found else None


class Postgres:
    def __init__(self, fsync=True):
        self._fsync = "on" if fsync else "off"  # Only a crash of the machine needs it.
        self._folder = Path(tempfile.mkdtemp(prefix="nearkin-postgres-"))
        self._user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        (self._folder / "password").write_text(PASSWORD)
        options = "--no-sync --no-locale -E UTF8 -U nearkin -A scram-sha-256 --pwfile password"
        self._run("initdb", *options.split())
        self.start()

    def _run(self, program, *arguments, check=True):
        command = [programs() / program, "-D", "data", *arguments]
        subprocess.run(
            command, cwd=self._folder, user=self._user, check=check, stdout=subprocess.DEVNULL
        )

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync={self._fsync}"
        self._run("pg_ctl", "start", "--wait", "-l", "log", "-o", options)

    def crash(self):
        """Stop at once, with no checkpoint. The next start recovers from the log."""
        self._run("pg_ctl", "stop", "--wait", "-m", "immediate")

    def close(self):
        self._run("pg_ctl", "stop", "--wait", "-m", "immediate", check=False)
        shutil.rmtree(self._folder)

    def url(self, database="postgres"):
        return f"postgresql://nearkin:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        import psycopg

        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)
