"""Bad input exits 2 with one message, and nothing is lost."""

import shlex

import pytest

RATINGS = "user,item,rating\na,x,5\na,y,3\nb,x,4\nb,z,2\n"


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "r.csv").write_text(RATINGS)
    (tmp_path / "events.csv").write_text("user,item\na,x\nb,y\n")
    (tmp_path / "header.csv").write_text("user,item,rating\n")
    (tmp_path / "empty.csv").touch()
    (tmp_path / "bad.toml").write_text("k = = 3")
    (tmp_path / "cut.nearkin").write_bytes(b"\x89NEARKIN\x01")
    (tmp_path / "good.csv").write_text("earlier results")
    (tmp_path / "folder").mkdir()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("recomend r.csv", 'Did you mean "recommend"'),
        ("recommend", "SOURCE"),
        ("recommend missing.csv --user a", "missing.csv"),
        ("recommend missing.nearkin --user a", "missing.nearkin"),
        ("recommend folder --user a", "folder"),
        ("recommend empty.csv --user a", "empty.csv"),
        ("recommend header.csv --user a", "header.csv"),
        ("recommend cut.nearkin --user a", "cut off"),
        ("recommend r.csv --user a --items missing.csv", "missing.csv"),
        ("recommend r.csv", "Give one of --user, --history or --all"),
        ("recommend r.csv --user a --all", "--user and --all cannot be used together"),
        ("recommend r.csv --user ''", "empty"),
        ("recommend r.csv --user a -n many", "-n"),
        ("recommend r.csv --user a -n -1", "n must be"),
        ("recommend r.csv --user a --format xml", "xml"),
        ("recommend r.csv --user a --simlarity cosine", "Did you mean --similarity"),
        ("recommend r.csv --user a --similarity cosin", "Did you mean 'cosine'"),
        ("recommend r.csv --user a --model iten", "Did you mean 'item'"),
        ("recommend r.csv --user a --model user --k nan", "k must be"),
        ("recommend r.csv --user a --set k", "NAME=VALUE"),
        ("recommend r.csv --user a --threads 0", "threads"),
        ("recommend r.csv --user a --settings bad.toml", "bad.toml"),
        ("recommend r.csv --user a --variety 3", "variety"),
        ("recommend r.csv --user a --exclude-file missing.txt", "missing.txt"),
        ("recommend r.csv --user a --min-support 2", "without --bought-together"),
        ("recommend r.csv --user a --scheduler unused", "without --all"),
        ("recommend r.csv --history x=good", "no number"),
        ("recommend r.csv --history x=nan", "no number"),
        ("recommend r.csv --history x=9", "outside the scale"),
        ("recommend r.csv --all --output r.csv", "is an input"),
        ("recommend r.csv --all --output folder/../r.csv", "is an input"),
        ("recommend r.csv --all --output nowhere/out.csv", "no folder nowhere"),
        ("recommend r.csv --all --output folder", "is a folder"),
        ("recommend r.csv --all --output out.xlsx", ".parquet"),
        ("recommend r.csv --all --output good.csv --category none", "categor"),
        ("recommend r.csv --all --output - --format csv", "Leave out --output"),
        ("recommend r.csv --user a --only", "--only"),
        ("recommend missing.csv --user a --where price=<5", "Did you mean 'price<=5'"),
        ("recommend r.csv --user a --where price<5", "Unknown attribute 'price'"),
        ("recommend r.csv --user a --boost brand", "brand=Acme:1.5"),
        ("recommend r.csv --user a --trending", "--user cannot be used with --trending"),
        ("recommend r.csv --trending --new-arrivals", "cannot be used together"),
        ("recommend r.csv --trending --variety 1", "--variety cannot be used with --trending"),
        ("recommend r.csv --trending", "needs times"),
        ("recommend r.csv --all --session x", "--session cannot be used with --all"),
        ("recommend r.csv --bought-together", "either the items of a cart, or --all"),
        ("recommend r.csv --user a --plugin missing.py", "there is no missing.py"),
        ("recommend r.csv --user a --model item --effort quick", "effort"),
        ("similar r.csv --user a --pin x", "--pin cannot be used for similar users"),
        ("predict r.csv --user a", "--item"),
        ("predict r.csv --pairs r.csv --why", "--why cannot be used with --pairs"),
        ("predict r.csv --pairs missing.csv", "missing.csv"),
        ("predict events.csv --user a --item y", "events"),
        ("similar r.csv --item x --user a", "together"),
        ("fit r.csv", "--output"),
        ("fit r.csv --model ease --k 3 --output m", "of the models 'user' and 'item'"),
        ("fit r.csv --output r.csv", "is an input"),
        ("fit empty.csv --output good.csv", "empty.csv"),
        ("demo --user 0", "from 1 to"),
    ],
)
def test_one_message_and_exit_2(nearkin, tmp_path, line, words):
    before = {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}
    run = nearkin(*shlex.split(line))
    assert (run.status, run.out) == (2, "")
    assert run.err.startswith("Error: ")
    assert run.err.count("\n") == 1
    assert words in run.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == before


def test_options_for_reading_are_refused_on_a_saved_model(nearkin):
    nearkin("fit", "r.csv", "--output", "m.nearkin")
    run = nearkin("recommend", "m.nearkin", "--user", "a", "--user-column", "who")
    assert run.status == 2
    assert "--user-column cannot be used with a saved model" in run.err


def test_a_model_or_store_in_place_of_data_is_named_as_such(nearkin):
    nearkin("fit", "r.csv", "--output", "m.nearkin")
    nearkin("import", "r.csv", "--store", "shop.db")
    for file, words in ("m.nearkin", "is a saved model"), ("shop.db", "nearkin export"):
        run = nearkin("evaluate", file)
        assert run.status == 2
        assert words in run.err
