"""Python objects, matrices and wide tables."""

import io
import subprocess
import sys
from collections import namedtuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import nearkin as nk
from nearkin.errors import DataError

ROWS = [(0, 0, 4.0), (0, 2, 0.0), (1, 1, 2.5), (1, 2, 5.0)]
COLUMNS = dict(zip(["user", "item", "rating"], map(list, zip(*ROWS, strict=True)), strict=True))
MATRIX = sparse.coo_array((COLUMNS["rating"], (COLUMNS["user"], COLUMNS["item"])), shape=(4, 5))
Rating = namedtuple("Rating", "stars item user")

SOURCES = {
    "tuples": lambda: ROWS,
    "generator": lambda: (list(row) for row in ROWS),
    "named tuples": lambda: [Rating(*row[::-1]) for row in ROWS],
    "dicts": lambda: pl.DataFrame(COLUMNS).to_dicts(),
    "columns": lambda: COLUMNS,
    "histories": lambda: {0: {0: 4, 2: 0}, 1: {1: 2.5, 2: 5}},
    "array": lambda: np.array(ROWS),
    "records": lambda: pd.DataFrame(COLUMNS).to_records(index=False),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars without names": lambda: pl.DataFrame(ROWS, orient="row"),
    "lazy": lambda: pl.LazyFrame(COLUMNS),
    "arrow": lambda: pa.table(COLUMNS),
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "pandas without names": lambda: pd.DataFrame(ROWS),
    "pandas with an index": lambda: pd.DataFrame(COLUMNS).set_index(["user", "item"]),
    "pandas series": lambda: pd.DataFrame(COLUMNS).set_index(["user", "item"])["rating"],
    "pandas categories": lambda: pd.DataFrame(COLUMNS).astype("category"),
    "pandas nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "pandas objects": lambda: pd.DataFrame(COLUMNS).astype(object),
    "coo": lambda: MATRIX,
    "csr": MATRIX.tocsr,
    "csc": MATRIX.tocsc,
    "csr_matrix": lambda: sparse.csr_matrix(MATRIX, dtype=np.float32),
}


def rows(data):
    return data.to_frame().rows()


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_the_same_data(source):
    data = nk.read(SOURCES[source]())
    assert (rows(data), data.scale, data.n_users, data.n_items) == (ROWS, (0, 5), 2, 3)
    assert type(data.users[0]) is int


def test_open_files():
    for file in io.StringIO("user,item\na,é\n"), io.BytesIO("user,item\na,é\n".encode()):
        assert rows(nk.read(file)) == [("a", "é", 1)]


def test_nan_is_an_empty_cell_in_pandas_only():
    columns = {"user": ["a", None, "c"], "item": [1, 1, 1], "rating": [4.0, 3.0, np.nan]}
    assert nk.read(pd.DataFrame(columns)).report.skipped == {"no user": 1, "no rating": 1}
    with pytest.raises(DataError, match=r"Row 2 .*not a finite number"):
        nk.read(pl.DataFrame(columns))


def test_data_do_not_change_with_their_source():
    matrix, frame = MATRIX.tocsr(), pd.DataFrame(COLUMNS)
    read = nk.read(matrix), nk.read(frame)
    matrix.data[:], matrix.indices[:], frame.iloc[:, :] = 1, 0, 1
    assert [rows(data) for data in read] == [ROWS, ROWS]


@pytest.mark.parametrize("layout", ["csr", "coo"])
def test_a_matrix_follows_the_rules_of_kind(layout):
    def matrix(*values):
        return sparse.coo_array((values, ([0, 1], [1, 0]))).asformat(layout)

    assert nk.read(matrix(True, True)).kind == "events"
    assert rows(nk.read(matrix(3, 500), kind="events")) == [(0, 1, 3), (1, 0, 500)]
    assert rows(nk.read(matrix(3, 0), kind="events")) == [(0, 1, 3)]
    for value, options, cause in (
        (500, {}, "kind="),
        (np.nan, {}, "finite"),
        (6, {"scale": (1, 5)}, "outside"),
    ):
        with pytest.raises(DataError, match=rf"at \[1, 0\].*{cause}"):
            nk.read(matrix(3, value), **options)


def test_a_repeated_entry_of_a_matrix_is_a_repeated_rating():
    assert rows(nk.read(sparse.coo_array(([4, 5], ([0, 0], [1, 1]))))) == [(0, 1, 5)]


GRID = [("ann", "a", 5), ("ann", "c", 0), ("bob", "b", 2.5)]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (",a,b,c\nann,5,,0\nbob,,2.5,\n", {}),
        ("Critic;a;b;c\nann;5;?;0\nbob;?;2,5;?\n", {}),
        ("Films\n\nwho\ta\tb\tc\nann\t5\t99\t0\nbob\t99.0\t2.5\t99\n", {"missing": 99}),
        ("a,b,c\nann,5,NA,0\nbob,NA,2.5,NA\n", {"missing": "NA"}),
    ],
)
def test_wide_files(saved, content, options):
    data = nk.read(saved(content), layout="wide", **options)
    assert (rows(data), data.report.skipped) == (GRID, {})


@pytest.mark.parametrize(
    "content",
    [
        "user,101,102,103\n1,5,3,1\n2,4,2,1\n",
        ",1,2,3\n1,5,3,1\n2,4,2,1\n",
        "ann,5,?,3\nbob,4,2,?\n",
        "ann,5,3,?\nbob,4,2,1\n",
        "1,5,3,4,2\n2,4,2,1,1\n",
        "Name,Up,Heat\nann,5,3\nbob,4,2\n",
    ],
)
def test_a_grid_without_the_option_suggests_it(saved, content):
    with pytest.raises(DataError, match='layout="wide"'):
        nk.read(saved(content))


def test_wide_frames_and_arrays():
    long = pd.DataFrame(GRID, columns=["user", "item", "rating"])
    grid = long.pivot(index="user", columns="item", values="rating")
    for source in grid, grid.reset_index(), pl.from_pandas(grid.reset_index()):
        assert rows(nk.read(source, layout="wide")) == GRID
    assert rows(nk.read(grid.to_numpy(), layout="wide")) == [(0, 0, 5), (0, 2, 0), (1, 1, 2.5)]
    numbered = pd.DataFrame(COLUMNS).pivot(index="user", columns="item", values="rating")
    assert rows(nk.read(numbered, layout="wide")) == ROWS


def test_a_grid_without_names_is_numbered(saved):
    data = nk.read(saved("5,?,3\n?,2,3\n"), layout="wide")
    assert rows(data) == [("0", "0", 5), ("0", "2", 3), ("1", "1", 2), ("1", "2", 3)]


def test_a_bad_cell_of_a_grid_is_named(saved):
    with pytest.raises(DataError, match=r"line 3, column 'a': the rating 'x'"):
        nk.read(saved(",a,b\nann,5,1\nbob,x,2\n"), layout="wide")


def test_a_clean_file_loads_no_optional_reader(saved):
    script = (
        "import sys, nearkin; nearkin.read(sys.argv[1]); "
        "print({'clevercsv', 'fastexcel', 'pandas'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, saved("user,item\na,b\n")]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "set()\n"
