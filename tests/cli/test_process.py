"""What shows only in a real process: imports, terminals, signals and pipes."""

import os
import signal
import subprocess
import sys
import time

import pytest

import nearkin as nk

NEARKIN = sys.executable, "-m", "nearkin"
pty = pytest.importorskip("pty")


def start(*arguments, **options):
    def hear_interrupts():  # A shell's background jobs inherit an ignored SIGINT.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([*NEARKIN, *map(str, arguments)], preexec_fn=hear_interrupts, **options)


def read_terminal(terminal, until=None):
    shown = b""
    while until is None or until not in shown:
        try:
            shown += (chunk := os.read(terminal, 4096))
        except OSError:  # The other end has closed.
            break
        if not chunk:
            break
    return shown


@pytest.fixture(scope="module")
def long_job(tmp_path_factory):
    """An export that runs for far longer than any test waits."""
    path = tmp_path_factory.mktemp("large") / "large.nearkin"
    model = nk.UserKNN().fit(nk.synthetic(100_000, 2000, 1_000_000))
    model.recommend_many([1])
    model.save(path)
    return "recommend", path, "--all", "-n", 200


@pytest.mark.parametrize("command", [[], ["recommend"], ["predict"], ["similar"], ["fit"]])
def test_help_loads_no_heavy_library(command):
    line = [sys.executable, "-X", "importtime", *NEARKIN[1:], *command, "--help"]
    run = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "Usage: nearkin" in run.stdout
    assert "cyclopts" in imported
    assert not imported & {"numpy", "polars", "numba", "scipy"}


def test_a_second_run_compiles_nothing():
    for _ in range(2):
        out, err = start("demo", env=os.environ | {"PYTHONIOENCODING": "ascii"}).communicate()
    assert "synthetic" in out
    assert err == ""


def test_compiling_is_announced_and_can_be_interrupted(tmp_path):
    process = start("demo", env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)})
    assert process.stderr.readline().startswith("Compiling")
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=30) == ("", "Stopped.\n")
    assert process.returncode == 130


@pytest.mark.parametrize(
    ("name", "stop"),
    [("out.csv", signal.SIGINT), ("out.parquet", signal.SIGINT), ("out.jsonl", signal.SIGTERM)],
)
def test_a_stopped_export_leaves_the_earlier_file(long_job, tmp_path, name, stop):
    (output := tmp_path / name).write_text("earlier")
    process = start(*long_job, "--output", output)
    while not any(draft.stat().st_size for draft in tmp_path.glob(".*.part")):
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(stop)
    _, err = process.communicate(timeout=30)
    assert process.returncode == 128 + stop
    assert "Traceback" not in err
    assert list(tmp_path.iterdir()) == [output]
    assert output.read_text() == "earlier"


def test_long_work_shows_a_bar_and_gives_the_cursor_back(long_job, tmp_path):
    terminal, device = pty.openpty()
    settings = os.environ | {"TERM": "xterm"}
    process = start(*long_job, "--why", "-o", tmp_path / "out.csv", stderr=device, env=settings)
    os.close(device)
    assert b"Listing for each user" in read_terminal(terminal, until=b"Listing for each user")
    process.send_signal(signal.SIGINT)
    rest = read_terminal(terminal)
    os.close(terminal)
    process.communicate(timeout=30)
    assert process.returncode == 130
    assert b"\x1b[?25h" in rest
    assert b"Stopped." in rest


def test_reasons_in_a_terminal_stay_text(tmp_path):
    rows = "".join(f"{user},{item}\n" for user in "abc" for item in ("x", "[red]y", "\x1b[2Jz"))
    (path := tmp_path / "events.csv").write_text("user,item\n" + rows)
    for why in ([], ["--why"]):
        terminal, device = pty.openpty()
        process = start("recommend", path, "--history", "x", *why, stdout=device)
        os.close(device)
        shown = read_terminal(terminal)
        os.close(terminal)
        process.communicate(timeout=60)
        assert b"[red]y" in shown
        assert b"\\x1b[2Jz" in shown
        assert b"\x1b[2J" not in shown


def test_a_closed_pipe_ends_the_run_quietly(long_job):
    with start(*long_job) as process:
        assert process.stdout.readline() == "user,rank,item,score,source\n"
        process.stdout.close()
        assert "Error" not in process.stderr.read()
    assert process.returncode == 141


def test_the_file_behind_standard_output_is_never_replaced(films, tmp_path):
    (log := tmp_path / "log").write_text("earlier")
    with log.open("a") as file:
        ask = "recommend", *films, "--all", "--format", "csv"
        _, err = start(*ask, "--output", "/dev/stdout", stdout=file).communicate()
    assert "Leave out --output" in err
    assert log.read_text() == "earlier"
