"""The command gives the library's answers."""

import io
import shlex

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import nearkin as nk

JSON = "--format", "json"
TEXTBOOK = "--model", "user", "--preset", "textbook", "--k", "3", "--min-common", "2"
GRID = {
    "Alice": {"A": 5, "B": 3, "C": 4, "E": 1},
    "Bob": {"A": 4, "C": 5, "D": 4, "E": 2},
    "Carol": {"B": 1, "C": 2, "D": 4, "E": 5},
    "Dave": {"A": 5, "B": 4, "C": 4, "D": 3},
    "Eve": {"A": 1, "B": 2, "D": 5, "E": 4},
}
ORDERS = """customer,item,quantity,order_id,date
ann,tea,1,1,2024-01-01
ann,milk,1,1,2024-01-01
ann,tea,1,2,2024-01-08
bob,tea,1,3,2024-01-02
bob,milk,1,3,2024-01-02
bob,jam,1,3,2024-01-02
,tea,1,4,2024-01-03
"""


@pytest.fixture(scope="module")
def model(films):
    return nk.fit(nk.read(films[0], items=films[2]))


@pytest.fixture
def grid(tmp_path):
    lines = [f"{user},{item},{r}\n" for user, row in GRID.items() for item, r in row.items()]
    (path := tmp_path / "grid.csv").write_text("".join(["user,item,rating\n", *lines]))
    return path


def same_list(run, results):
    assert len(results) > 0
    assert run.column("item") == [result.item for result in results]
    assert run.column("score") == pytest.approx([result.score for result in results])


def test_demo_is_labelled_and_gives_reasons(nearkin, tmp_path):
    run = nearkin("demo")
    assert (run.status, run.err) == (0, "")
    assert "synthetic" in run.out.splitlines()[0]
    assert "Because you liked" in run.out
    assert not list(tmp_path.iterdir())


def test_the_commands_that_the_demo_suggests_work(nearkin):
    suggested = nearkin("demo", "--save", "my films").out.split("Next\n")[1].splitlines()
    assert len(suggested) == 3
    for line in suggested:
        run = nearkin(*shlex.split(line)[1:])
        assert (run.status, run.err) == (0, "")


def test_demo_saves_again_but_not_over_other_data(nearkin, tmp_path):
    assert nearkin("demo", "--save", ".").status == nearkin("demo", "--save", ".").status == 0
    (tmp_path / "ratings.csv").write_text("mine")
    assert nearkin("demo", "--save", ".").status == 2
    assert (tmp_path / "ratings.csv").read_text() == "mine"


def test_recommend_with_titles_and_reasons(nearkin, films, model):
    run = nearkin("recommend", *films, "--user", 1, "--why", *JSON)
    results = model.recommend(1)
    same_list(run, results)
    assert list(run.rows[0]) == ["rank", "item", "score", "source", "title", "why"]
    assert run.column("title") == [result.title for result in results]
    assert run.column("why") == [str(model.explain(1, result.item)) for result in results]


def test_every_format_has_the_same_rows(nearkin, films):
    ask = "recommend", *films, "--user", 2, "-n", 3
    titles = nearkin(*ask, *JSON).column("title")
    as_csv = pl.read_csv(io.StringIO(nearkin(*ask, "--format", "csv").out))
    assert as_csv["title"].to_list() == titles
    for line, title in zip(nearkin(*ask).out.splitlines()[2:], titles, strict=True):
        assert line.endswith(title)


def test_a_history_by_id_title_and_rating(nearkin, films, model):
    title = model.data.catalog.title(7)
    run = nearkin("recommend", *films, "--history", f"{title}=4", 9, "11=1", "nothing", *JSON)
    same_list(run, model.recommend(history={7: 4, 9: 5, 11: 1}))
    assert run.err == "Unknown item: 'nothing'.\n"


def test_filters_and_variety(nearkin, films, model, tmp_path):
    first, second = model.recommend(1, 2)
    (tmp_path / "blocked.txt").write_text(f"\ufeff{second.title}\r\n\r\nno such film\r\n")
    ask = "recommend", *films, "--user", 1, *JSON
    run = nearkin(*ask, "--exclude", first.item, "--exclude-file", "blocked.txt")
    same_list(run, model.recommend(1, exclude=[first.item, second.item]))
    assert "no such film" in run.err
    assert nearkin(*ask, "--only", second.item).column("item") == [second.item]
    same_list(nearkin(*ask, "--category", "horror"), model.recommend(1, category="Horror"))
    same_list(nearkin(*ask, "--variety", 0.5), model.recommend(1, variety=0.5))
    same_list(nearkin(*ask, "--include-seen"), model.recommend(1, exclude_seen=False))


def test_an_empty_allowed_list_allows_nothing(nearkin, films, tmp_path):
    (tmp_path / "none.txt").touch()
    assert nearkin("recommend", *films, "--user", 1, "--only-file", "none.txt", *JSON).rows == []


def test_an_unknown_user_gets_popular_items_and_a_notice(nearkin, films):
    run = nearkin("recommend", *films, "--user", "nobody", "--why", *JSON)
    assert run.column("source") == ["popular"] * 10
    assert run.err == "Unknown user: 'nobody'.\n"


def test_the_worked_calculation(nearkin, grid):
    run = nearkin("predict", grid, "--user", "Alice", "--item", "D", "--why", *TEXTBOOK)
    for figure in ("Dave", "0.0546793", "Bob", "0.0499496", "Eve", "0.0470828", "= 2.3512062"):
        assert figure in run.out
    assert "Carol" not in run.out


def test_flags_win_over_a_settings_file(nearkin, grid, tmp_path):
    (tmp_path / "s.toml").write_text('model = "user"\npreset = "textbook"\nk = 1\nmin_common = 2')
    ask = "predict", grid, "--user", "Alice", "--item", "D", "--settings", "s.toml", *JSON
    assert nearkin(*ask).column("support") == [1]
    assert nearkin(*ask, "--k", 3).column("prediction") == pytest.approx([2.3512062])


def test_pairs_keep_their_order_and_mark_unknown_ids(nearkin, grid, tmp_path):
    (tmp_path / "pairs.csv").write_text("user,item\nZed,A\nAlice,D\nAlice,Z\nAlice,D\n")
    run = nearkin("predict", grid, "--pairs", "pairs.csv", *TEXTBOOK, *JSON)
    assert run.column("source") == ["unknown_user", "neighbors", "unknown_item", "neighbors"]
    assert run.column("prediction") == pytest.approx([3, 2.3512062, 3.25, 2.3512062])
    assert run.err == "1 pair with an unknown user.\n1 pair with an unknown item.\n"


def test_named_columns_apply_to_pairs_that_have_them(nearkin, grid, tmp_path):
    (tmp_path / "odd.csv").write_text(grid.read_text().replace("user,item", "who,what"))
    (tmp_path / "same.csv").write_text("what,who\nD,Alice\n")
    (tmp_path / "usual.csv").write_text("user,item\nAlice,D\n")
    columns = "--user-column", "who", "--item-column", "what"
    nearkin("fit", "odd.csv", *columns, "--output", "odd.nearkin")
    for source in ("odd.csv", "odd.nearkin"):
        for pairs in ("same.csv", "usual.csv"):
            run = nearkin("predict", source, "--pairs", pairs, *columns, *JSON)
            assert (run.column("user"), run.column("item")) == (["Alice"], ["D"])


def test_similar_items_and_users(nearkin, films, model):
    for option, results in (("--item", model.similar_items(5)), ("--user", model.similar_users(5))):
        run = nearkin("similar", *films, option, 5, *JSON)
        assert run.column("id") == [neighbor.id for neighbor in results]
        assert run.column("common") == [neighbor.common for neighbor in results]
    unknown = nearkin("similar", *films, "--item", 99999, *JSON)
    assert unknown.rows == []
    assert "Unknown item: '99999'" in unknown.err


def test_naming_an_item_by_its_title(nearkin, grid, tmp_path):
    titles = (
        "Heat (1995)",
        '"Matrix, The (1999)"',
        '"Matrix Reloaded, The (2003)"',
        "B",
        "Heat (1972)",
    )
    lines = [f"{item},{title}\n" for item, title in zip("ABCDE", titles, strict=True)]
    (tmp_path / "items.csv").write_text("".join(["item,title\n", *lines]))

    def predict(name):
        return nearkin(
            "predict", grid, "--items", "items.csv", "--user", "Bob", "--item", name, *JSON
        )

    found = {"heat (1995)": "A", "the matrix": "B", "reloaded": "C", "B": "B", "1999": "1999"}
    assert {name: predict(name).column("item")[0] for name in found} == found
    assert "Taking 'reloaded' as Matrix Reloaded" in predict("reloaded").err
    assert predict("Heat").status == 2
    assert "E  Heat (1972)" in predict("Heat").err


def test_a_shops_lists(nearkin, tmp_path):
    (tmp_path / "orders.csv").write_text(ORDERS)
    ask = "recommend", "orders.csv", *JSON
    again = nearkin(*ask, "--user", "ann", "--buy-again")
    assert again.column("item") == ["tea", "milk"]
    assert "1 with no user" in again.err
    assert nearkin(*ask, "--user", "ann").column("item") == ["jam"]
    assert nearkin(*ask, "--all", "--buy-again").column("user") == ["ann"] * 2 + ["bob"] * 3
    together = *ask, "--bought-together", "tea"
    assert nearkin(*together).column("item") == ["milk"]
    assert nearkin(*together, "--min-support", 1).column("item") == ["milk", "jam"]


def test_a_saved_model_answers_as_its_data_did(nearkin, films, model):
    assert nearkin("fit", *films, "--output", "films.model").status == 0
    run = nearkin("recommend", "films.model", "--user", 3, *JSON)
    same_list(run, model.recommend(3))
    assert all(run.column("title"))
    refitted = nearkin("recommend", "films.model", "--user", 3, "--model", "item", *JSON)
    same_list(refitted, nk.ItemKNN().fit(model.data).recommend(3))


def test_a_catalog_can_be_given_with_a_saved_model(nearkin, films):
    nearkin("fit", films[0], "--output", "bare.nearkin")
    ask = "recommend", "bare.nearkin", "--user", 3, *JSON
    assert not any(nearkin(*ask).column("title"))
    assert all(nearkin(*ask, *films[1:]).column("title"))
    assert nearkin("similar", "bare.nearkin", *films[1:], "--item", "Attic Light", *JSON).rows


def test_a_store_is_a_source_while_it_is_being_written(nearkin, tmp_path):
    with nk.open(tmp_path / "shop.db", scale=(1, 5)) as live:
        live.add([(user, item, r) for user, row in GRID.items() for item, r in row.items()])
        assert nearkin("recommend", "shop.db", "--user", "Alice", *JSON).column("item") == ["D"]
        run = nearkin("predict", "shop.db", "--user", "Alice", "--item", "D", *TEXTBOOK, *JSON)
        assert run.column("prediction") == pytest.approx([2.3512062])
        live.forget("Dave")
        assert "Dave" not in nearkin("recommend", "shop.db", "--all", *JSON).column("user")


def test_everyones_list_and_every_items_neighbors(nearkin, films, model):
    run = nearkin("recommend", *films, "--all", "-n", 2, "--why", "--output", "all.parquet")
    assert (run.out, run.err) == ("", "Wrote 2,000 rows to all.parquet.\n")
    expected = model.recommend_many(n=2, titles=True, why=True)
    assert_frame_equal(pl.read_parquet("all.parquet"), expected)
    nearkin("similar", *films, "--all", "--no-titles", "--output", "items.jsonl")
    expected = pl.concat(model.similar_items_batches())
    assert_frame_equal(pl.read_ndjson("items.jsonl"), expected, check_dtypes=False)
    users = nearkin("similar", *films, "--all", "--between", "users").out
    assert users.startswith("user,rank,neighbor,similarity,common\n1,1,")


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_odd_ids_and_titles_stay_text(nearkin, tmp_path, format):
    odd = ["=1+1", "<b>", "[red]", "[/red]", "\x1b[2Jx", "\x9b2J", ":smile:"]
    rows = [(user, item) for user in "abc" for item in ("a=b", *odd)] + [("me", "a=b")]
    pl.DataFrame(rows, ["user", "item"], orient="row").write_parquet(tmp_path / "odd.parquet")
    ask = "recommend", "odd.parquet", "--format", format, "--why"
    run = nearkin(*ask, "--history", "a=b", "\x1b[31m[bold]")
    assert run.status == 0
    assert not {"\x1b", "\x9b"} & set(run.out + run.err)
    assert "[bold]" in run.err
    for text in ("=1+1", "<b>", "[red]", "[/red]", ":smile:"):
        assert text in run.out
    if format == "json":
        assert sorted(run.column("item")) == sorted(odd)
    assert (",'=1+1," in run.out) == (format == "csv")
    assert nearkin(*ask, "--history", "=1+1").err == ""


def test_options_for_reading_reach_the_reader(nearkin, tmp_path):
    (tmp_path / "odd.txt").write_bytes("zoë;a;4,5\nbo;a;1,5\nbo;b;2\n".encode("cp1252"))
    options = "--no-header", "--separator", ";", "--decimal", ",", "--encoding", "cp1252"
    assert nearkin("fit", "odd.txt", *options, "--scale", -1, 10, "--output", "m").status == 0
    data = nk.load("m").data
    assert data.scale == (-1, 10)
    assert data.to_frame().rows() == [("bo", "a", 1.5), ("bo", "b", 2), ("zoë", "a", 4.5)]


def test_a_shop_from_raw_orders_to_export(nearkin, public_data, tmp_path):
    orders = public_data / "online-retail" / "orders.csv.gz"
    again = "recommend", "shop.nearkin", "--user", 12583, "--buy-again", *JSON
    quick = "--effort", "quick", "--output", "shop.nearkin"
    assert "135,080 with no user" in nearkin("fit", orders, *quick).err
    assert nearkin(*again).column("item")[0] == "POST"
    (tmp_path / "catalog.csv").write_text("item,available\nPOST,false\n")
    blocked = "shop.nearkin", "--items", "catalog.csv", "--all", "--output", "out.parquet"
    for command, column in (("recommend", "item"), ("similar", "neighbor")):
        assert nearkin(command, *blocked).status == 0
        lists = pl.read_parquet("out.parquet")
        assert len(lists) > 30_000
        assert "POST" not in lists[column]
        assert lists["title"].null_count() == 0


def test_a_title_is_found_without_its_accents(nearkin, grid, tmp_path):
    (tmp_path / "items.csv").write_text("item,title\nD,Léon (1994)\n", "utf-8")
    run = nearkin("predict", grid, "--items", "items.csv", "--user", "Bob", "--item", "leon", *JSON)
    assert run.column("item") == ["D"]


def test_the_reason_for_a_prediction_is_about_the_rating(nearkin, grid):
    run = nearkin("predict", grid, "--user", "Alice", "--item", "D", "--why", *JSON)
    # Her low rating of E is the largest term, and has no part in the list's score.
    assert run.column("why")[0].startswith("It is like item E and item A")
