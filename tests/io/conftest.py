import json
import re
import shlex
from itertools import count

import pytest

from nearkin.cli.app import main


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a new file, whose name says nothing of its format."""
    numbers = count()

    def save(content):
        path = tmp_path / f"file [{next(numbers)}]"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def follow(capsys):
    """Run `nearkin inspect`, then again with the flags that its error or notices advise.

    `choice` picks one of several pieces of advice. Gives the figures of the second run.
    """

    def run(*arguments, choice=0):
        command = ["inspect", *map(str, arguments), "--format", "json"]
        main(command)
        advice = re.findall(r"\((--[\w-]+ [^()]+)\)", capsys.readouterr().err)
        status = main([*command, *shlex.split(advice[choice])])
        out, err = capsys.readouterr()
        assert status == 0, err
        return json.loads(out)[0]

    return run
