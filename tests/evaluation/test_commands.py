import json

import pytest

import nearkin as nk
from nearkin.cli import main


@pytest.fixture
def run(capsys, ratings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = ratings.to_frame().rename({"value": "rating"}).sort("time")
    for name, part in (("all", frame), ("past", frame.head(-2000)), ("future", frame.tail(2000))):
        part.write_csv(f"{name}.csv")

    def run(line):
        return main(line.split()), *capsys.readouterr()

    return run


def test_evaluate_prints_tables_a_verdict_and_a_sweep(run, tmp_path):
    status, out, _ = run("evaluate all.csv --compare item --ks 5 20 --report report.html")
    assert status == 0
    for text in ("ItemKNN", "Popular (recent)", "best sellers", "By number of neighbors"):
        assert text in out
    assert "How many neighbors?" in (tmp_path / "report.html").read_text("utf-8")


def test_evaluate_agrees_with_the_library(run):
    _, out, _ = run("evaluate past.csv --test future.csv --model item -k 9 -n 5 --format json")
    expected = nk.evaluate("past.csv", nk.ItemKNN(k=9), test="future.csv", n=5).to_frame()
    for metric in ("ndcg", "rmse"):
        assert json.loads(out)[0][metric] == pytest.approx(expected[metric][0])


def test_tune_writes_settings_that_other_commands_read(run):
    _, tuned, _ = run("tune all.csv --trials 2 --output settings.toml --format json")
    _, judged, _ = run("evaluate all.csv --settings settings.toml --format json")
    assert json.loads(tuned)[0]["ndcg"] == json.loads(judged)[0]["ndcg"]
    assert run("recommend all.csv --user 1 --why --settings settings.toml")[0] == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evaluate all.csv --report all.csv", "is an input"),
        ("tune all.csv --output nowhere/settings.toml", "no folder"),
        ("tune all.csv --output same --report same", "same file"),
        ("evaluate all.csv --split kfold --test future.csv", "not both"),
        ("evaluate all.csv --compare iten", "Did you mean 'item'"),
        ("evaluate all.csv --ks 0", "k must be"),
        ("evaluate all.csv --model ease --sweep", "no k to sweep"),
    ],
)
def test_mistakes_get_one_message_and_no_results(run, line, cause):
    status, out, err = run(line)
    assert (status, out) == (2, "")
    assert cause in err
