"""Readings that make no sense are asked about, and the advice leads to the right result."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import nearkin as nk
from nearkin.cli.app import main
from nearkin.errors import DataError, QuestionError


def rated(values):
    return "user,item,rating\n" + "".join(f"u{n % 7},i{n},{v}\n" for n, v in enumerate(values))


def sizes(facts):
    return facts["users"], facts["items"], facts["pairs"]


STARS = [1, 2, 3, 4, 5, 4, 5, 3]


@pytest.mark.parametrize(
    ("values", "marker", "scale"),
    [
        ([*STARS, 45], 45, (1, 5)),
        ([*STARS * 10, 10], 10, (1, 5)),
        ([*STARS * 10, 6], 6, (1, 5)),
        ([*STARS, -99], -99, (1, 5)),
        ([*STARS * 2, -3], -3, (1, 5)),
        ([*STARS * 2, -9], -9, (1, 5)),
        ([-9.5, 3, 8.5, *[99] * 9], 99, (-9.5, 8.5)),
        ([6, 8, 10, 7, -1, -1], -1, (6, 10)),
        ([5, 9, 10, *[0] * 5], 0, (5, 10)),
        ([*STARS * 5, *[0] * 20], 0, (1, 5)),
    ],
)
def test_a_marker_or_a_slip_among_ratings(saved, follow, values, marker, scale):
    path = saved(rated(values))
    with pytest.raises(QuestionError, match=f"line {values.index(marker) + 2}: .* {marker} "):
        nk.read(path)
    facts = follow(path)
    assert (facts["lowest_rating"], facts["highest_rating"]) == scale
    assert facts["rows_skipped"] == values.count(marker)
    assert follow(path, choice=1)["pairs"] == len(values)


@pytest.mark.parametrize(
    "values",
    [
        [0, *range(1, 11), *range(1, 11)],
        [-1, 1, 1, -1, 0],
        [0, 0, 0, 0, 1],
        [-2, -1, 0, 1, 2],
        [1, 8, 9, 10],
        [0, 20, 35, 60, 80, 100],
        np.random.default_rng(0).normal(3, 1.5, 500).round(3).tolist(),
    ],
)
def test_real_scales_raise_no_question(saved, values):
    assert len(nk.read(saved(rated(values)))) == len(values)


def test_unnamed_values_with_a_long_tail_may_be_counts(saved, follow):
    counts = [1, 1, 1, 1, 2, 2, 3, 6, 11, 19, 30]
    path = saved("".join(f"7 {n} {count}\t9\n" for n, count in enumerate(counts)))
    assert (follow(path)["kind"], follow(path)["items"]) == ("events", 11)
    with pytest.raises(QuestionError, match="as counts do"):
        nk.read(sparse.csr_array([counts]))


def test_a_slip_in_a_matrix_is_named():
    with pytest.raises(QuestionError, match=r"at \[1, 2\]: the rating 45"):
        nk.read(sparse.csr_array([[1, 5, 3], [4, 2, 45]]))


def test_a_question_carries_its_answers(saved):
    with pytest.raises(QuestionError) as caught:
        nk.read(saved(rated([*STARS, 45])))
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.options == {"missing": [45], "scale": [(1, 45)]}
    assert error.columns == ["user", "item", "rating"]


def visits(heavy, rows):
    users = [heavy] * rows + ["ann", "ann", "bob", "bob"]
    return "user,item\n" + "".join(f"{user},i{n}\n" for n, user in enumerate(users))


@pytest.mark.parametrize("marker", ["NA", "null", "Guest", "-1"])
def test_a_marker_with_most_rows_is_no_user(saved, follow, marker):
    path = saved(visits(marker, 12))
    assert nk.read(path).report.skipped == {"no user": 12}
    assert follow(path)["users"] == 3
    assert nk.read(saved(visits(marker, 3))).n_users == 3


def test_a_user_0_with_most_rows_asks(saved, follow):
    path = saved(visits(0, 12))
    assert (follow(path)["skipped_no_user"], follow(path, choice=1)["users"]) == (12, 3)
    assert nk.read(saved(visits("eve", 12))).n_users == 3
    assert nk.read(saved(visits(0, 12).replace("ann", "1").replace("bob", "2"))).n_users == 3


@pytest.mark.parametrize("form", ["{}|{}", '"{}, {}"', "{};{}", "{} {}", "\"['{}', '{}']\""])
def test_lists_in_cells(saved, follow, form):
    rows = [("ann", "p1", "p2"), ("bob", "p2", "p3"), ("ann", "p3", "p1")]
    path = saved("user,items\n" + "".join(f"{u},{form.format(*items)}\n" for u, *items in rows))
    facts = follow(path)
    assert (sizes(facts), facts["baskets"]) == ((2, 3, 5), 3)
    assert sizes(follow(path, choice=1)) == (2, 3, 3)


def test_ids_with_parts_are_no_lists():
    items = ["Shirt|Red", "Shirt|Blue", "Hat|Red", "Matrix, The", "Sting, The", "Up"]
    assert nk.read([("ann", item) for item in items]).n_items == 6


@pytest.mark.parametrize(
    "content",
    [
        "fig\nnut,oat,fig,rye\noat,nut\nrye,fig,nut\n",
        "fig,,,\nnut,oat,fig,rye\noat,nut,,\nrye,fig,nut,\n",
        "```csv\nfig\nnut,oat,fig,rye\n\noat,nut\nrye,fig,nut\n```\n",
        "3\n1 2 3 4 \n2 1 \n4 3 1 \n",
        'fig\n"nut, raw",oat,fig,rye\noat,"nut, raw"\nrye,fig,"nut, raw"\n',
    ],
)
def test_one_basket_on_each_line(saved, follow, content):
    facts = follow(saved(content))
    assert (sizes(facts), facts["baskets"]) == ((4, 4, 10), 4)


def test_baskets_may_have_a_header_a_count_or_a_user(saved):
    counted = "Items,Item 1,Item 2,Item 3\n1,a,,\n3,b,a,c\n2,c,a,\n1,b,,\n"
    assert list(nk.read(saved(counted), layout="baskets").items) == ["a", "b", "c"]
    data = nk.read(saved("7 1 2\n8 2\n7 3 4 5\n"), layout="baskets", user=0)
    assert (list(data.users), len(data)) == (["7", "8"], 6)
    assert len(nk.read([["a", "b"], ["b"], [1, "a", "c"]], layout="baskets")) == 6


def test_a_long_basket_takes_no_more_room_than_its_items(saved):
    data = nk.read(saved("a,NA,b\n" + "a," * 100_000), layout="baskets", missing="NA")
    assert data.quantities.tolist() == [1, 1, 100_000]


@pytest.mark.parametrize("block", [3, 400])
def test_headings_among_rows_are_refused(saved, block):
    rows = "".join(f"{user},4,2020-01-13\n" for user in range(block))
    for content in f"1:\n{rows}2:\n{rows}", f"{rows}2:\n{rows}":
        with pytest.raises(DataError, match=r"do not share one shape.*rewrite"):
            nk.read(saved(content))


def test_a_file_without_a_header_says_what_was_assumed(saved, follow):
    path = saved("x,ann,4,1700000000\nx,bob,5,1700000001\nx,eve,3,1700000002\n")
    assert "0: user, 1: item, 2: rating, 3: time, which gives 1 user and 3 items" in str(
        nk.read(path).report
    )
    facts = follow(path)
    assert (sizes(facts), facts["kind"], facts["time_column"]) == ((3, 1, 3), "ratings", "3")


def test_columns_beside_those_given_by_position_stay_unread(saved):
    clicks = saved("1,2024-02-03T10:00:00Z,71,0\n2,2024-02-04T10:00:00Z,72,0\n")
    for options in {}, {"user": 0, "time": 1, "item": 2}:
        assert nk.read(clicks, **options).report.columns == {"user": "0", "time": "1", "item": "2"}
    plays = saved("a1\tb1\tThe Band\t120\na2\tb1\tThe Band\t7\n")
    with pytest.raises(QuestionError, match=r"2: 'The Band'.*--user-column"):
        nk.read(plays)
    assert nk.read(plays, user=0, item=1, quantity=3).quantities.tolist() == [120, 7]


GRID = np.array([[5, 3, 0, 1], [4, 0, 0, 1], [1, 1, 0, 5], [0, 1, 5, 4]])


def test_zeros_in_a_grid_ask():
    with pytest.raises(QuestionError, match='layout="wide"'):
        nk.read(GRID)
    with pytest.raises(QuestionError, match="missing=0"):
        nk.read(GRID, layout="wide")
    assert len(nk.read(GRID, layout="wide", missing=0)) == 11
    assert len(nk.read(GRID, layout="wide", scale=(0, 5))) == 16
    assert len(nk.read(pd.DataFrame(GRID > 0), layout="wide", kind="events")) == 11


def test_a_mask_marks_empty_cells():
    assert len(nk.read(np.ma.masked_equal(GRID, 0), layout="wide")) == 11
    rows = np.ma.masked_equal([[1, 70, 4], [1, 80, 2], [3, 70, 5]], 2)
    assert nk.read(rows).report.skipped == {"no rating": 1}


def test_a_grids_leading_column_may_count_its_ratings_or_be_skipped(saved, follow):
    rows = ["1.5,2.5,-3,4", "99,2.5,7,4", "99,99,-6,1", "1,99,2,8"]
    counted = saved("".join(f"{4 - row.count('99')},{row}\n" for row in rows))
    assert nk.read(counted, layout="wide", missing=99).n_items == 4
    assert follow(counted, "--layout", "wide")["pairs"] == 12
    other = saved("".join(f"7,{row}\n" for row in rows))
    assert sizes(follow(other, "--layout", "wide", "--missing", 99)) == (4, 4, 12)


@pytest.mark.parametrize("corner", ["", "user", "Name"])
def test_a_plain_grid_needs_no_option(saved, corner):
    data = nk.read(saved(f"{corner},A,B,C\nAlice,5,?,1\nBob,4,,2\nCarol,,1,2\n"))
    assert (data.n_users, list(data.items), len(data)) == (3, ["A", "B", "C"], 6)


def test_the_tutorials_command_works_on_its_table(saved, capsys):
    page = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
    table = re.search(r"(?m)(^\|.*\n)+", page)[0].splitlines()
    path = saved("\n".join(line[1:-1].replace("|", ",") for line in table if "---" not in line))
    command = re.search(r"`nearkin (predict FILE [^`]*)`", page)[1].split()
    assert main([str(path) if word == "FILE" else word for word in command]) == 0
    assert "2.3512" in capsys.readouterr().out
