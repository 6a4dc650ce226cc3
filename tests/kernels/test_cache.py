import shutil
from pathlib import Path

import numba
import pytest

from nearkin.kernels import cache
from nearkin.kernels.jit import kernel


def twice(x):
    return 2 * x


def compiles():
    """Whether a new process would have to compile `twice`."""
    fresh = kernel(twice)
    assert fresh(21) == 42
    return not fresh.stats.cache_hits


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    numba.core.config.reload_config()
    yield tmp_path / "nearkin"
    monkeypatch.undo()
    numba.core.config.reload_config()


@pytest.mark.parametrize(
    "damage",
    [lambda code: b"", lambda code: code[:-100], lambda code: code[:900] + b"\xff" + code[900:-1]],
    ids=["emptied", "cut short", "changed"],
)
def test_a_damaged_kernel_is_compiled_again_once(folder, damage):
    assert [compiles(), compiles()] == [True, False]
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_kernels_work_where_nothing_can_be_written(folder, monkeypatch):
    monkeypatch.setattr(cache, "unsaved", set())
    folder.write_text("a file in the folder's place")
    assert [compiles(), compiles()] == [True, True]
    assert cache.unsaved == {"twice"}


def test_the_second_folder_stands_in_for_the_first(folder, monkeypatch):
    monkeypatch.setattr(cache, "folders", lambda: [Path(__file__) / "unwritable", folder])
    assert [compiles(), compiles()] == [True, False]


def test_a_change_reaches_just_the_kernels_that_rest_on_it(tmp_path, monkeypatch):
    def sources_after(change):
        copy = shutil.copytree(
            Path(cache.__file__).parent, tmp_path / change, ignore=shutil.ignore_patterns("__py*")
        )
        with (copy / change).open("a") as file:
            file.write("# Changed.\n")
        monkeypatch.setattr(cache, "_KERNELS", copy)
        return cache._sources(copy / "moments.py")

    before = cache._sources(Path(cache.__file__).with_name("moments.py"))
    assert sources_after("select.py") != before
    assert sources_after("pointers.py") != before
    assert sources_after("panel.py") == before
