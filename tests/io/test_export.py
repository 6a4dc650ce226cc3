import csv
import gzip
import io
import json
import weakref

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import nearkin as nk
from nearkin.io.export import restored, write_stream

READERS = {
    "csv": pl.read_csv,
    "tsv": lambda path: pl.read_csv(path, separator="\t"),
    "csv.gz": lambda path: pl.read_csv(gzip.decompress(path.read_bytes())),
    "parquet": pl.read_parquet,
    "jsonl": pl.read_ndjson,
    "json": pl.read_json,
}
FRAME = pl.DataFrame({"item": ["a", 'b, "c"', "é\nf"], "rank": [1, 2, 3], "score": [0.1, -2, 1e-9]})
IN_A_SPREADSHEET = {
    "=1+1": "'=1+1",
    "+1": "'+1",
    "-1+1": "'-1+1",
    "@SUM(A1)": "'@SUM(A1)",
    "\t=1": "'\t=1",
    "\r=1": "\\r=1",
    "\uff1d1": "'\uff1d1",
    "\x1b[2J": "\\x1b[2J",
    "a\x9bb\u202e": "a\\x9bb\\u202e",
    **{same: same for same in ("-5", "-0.25", "-1e-3", "007", "a=b", "<b>", "[red]")},
}
ODD = pl.DataFrame({"id": list(IN_A_SPREADSHEET), "score": -1.5})


@pytest.mark.parametrize("ending", READERS)
def test_batches_read_back_as_one_table(tmp_path, ending):
    path = tmp_path / f"out.{ending}"
    assert nk.export(iter([FRAME[:0], FRAME[:2], FRAME[:0], FRAME[2:]]), path) == 3
    assert_frame_equal(READERS[ending](path), FRAME)


def test_no_rows_still_make_a_valid_file(tmp_path):
    for ending in ("csv", "json", "parquet"):
        assert nk.export(FRAME[:0], tmp_path / f"out.{ending}") == 0
    assert (tmp_path / "out.csv").read_text() == "item,rank,score\n"
    assert json.loads((tmp_path / "out.json").read_text()) == []
    assert pl.read_parquet(tmp_path / "out.parquet").schema == FRAME.schema


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_csv_runs_no_formula_and_keeps_numbers(tmp_path, dtype):
    nk.export(ODD.cast({"id": dtype}), path := tmp_path / "out.csv")
    with path.open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file))[1:] == [[t, "-1.5"] for t in IN_A_SPREADSHEET.values()]


@pytest.mark.parametrize("ending", ["parquet", "jsonl", "json"])
def test_formats_for_programs_keep_ids_exactly(tmp_path, ending):
    nk.export(ODD, path := tmp_path / f"out.{ending}")
    assert_frame_equal(READERS[ending](path), ODD)
    if ending != "parquet":
        assert path.read_text("utf-8").replace("\n", "").isprintable()


@pytest.mark.parametrize("ending", READERS)
@pytest.mark.parametrize("failure", [RuntimeError, KeyboardInterrupt])
def test_a_failure_leaves_the_earlier_file(tmp_path, ending, failure):
    def batches():
        yield from [FRAME] * 5
        raise failure

    (path := tmp_path / f"out.{ending}").write_text("earlier")
    with pytest.raises(failure):
        nk.export(batches(), path)
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("format", ["csv", "parquet", "jsonl"])
def test_a_full_disk_stops_the_work(format):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(28, "No space left on device")

    batches = iter([pl.DataFrame({"a": range(200_000)})] * 1000)
    with pytest.raises(OSError, match="No space"):
        write_stream(batches, Full(), format)
    assert len(list(batches)) > 500


@pytest.mark.parametrize("ending", ["csv", "parquet", "jsonl"])
def test_few_batches_are_held_at_a_time(tmp_path, ending):
    made, most = [], 0

    def batches():
        nonlocal most
        for _ in range(100):
            made.append(weakref.ref(batch := FRAME.clone()))
            most = max(most, sum(each() is not None for each in made))
            yield batch

    assert nk.export(batches(), tmp_path / f"out.{ending}") == 300
    assert most <= 6


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(nk.NearkinError, match="which format"):
        nk.export(FRAME, tmp_path / "out.xlsx")
    with pytest.raises(nk.NearkinError, match="Did you mean 'parquet'"):
        nk.export(FRAME, tmp_path / "out", format="parqet")
    assert not list(tmp_path.iterdir())


def test_the_guard_against_formulas_can_be_undone(tmp_path):
    texts = ["+447700", "'+447700", "''=1", "'tis", "-5", "'-5", "-x", "@a", " =1", "'", None]
    nk.export(pl.DataFrame({"id": texts, "n": 1}), path := tmp_path / "out.csv")
    assert restored(pl.read_csv(path)["id"]).to_list() == texts
