import json
from typing import NamedTuple

import pytest

from nearkin.cli import main


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def column(self, name):
        return [row[name] for row in self.rows]


@pytest.fixture
def nearkin(capsys, tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        lines = [line for line in err.splitlines(True) if not line.startswith("Compiling")]
        return Run(status, out, "".join(lines))

    return run


@pytest.fixture(scope="session")
def films(tmp_path_factory):
    """The demo's data, as the arguments that name its files."""
    folder = tmp_path_factory.mktemp("films")
    assert main(["demo", "--save", str(folder)]) == 0
    return folder / "ratings.csv", "--items", folder / "films.csv"
