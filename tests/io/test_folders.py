"""Folders, globs, lists of files and zip archives."""

import gzip
import zipfile

import polars as pl
import pytest

import nearkin as nk
from nearkin.data import limits
from nearkin.distributed.parts import part_name
from nearkin.errors import DataError, FileError, QuestionError, TooLargeError
from nearkin.io import locations
from nearkin.io.formats import streams
from nearkin.io.reading import read_pairs

PARTS = {
    "part-2.csv": "user,item,rating\na,x,1\nb,x,2\n",
    "part-10.csv.gz": gzip.compress(b"Rating;Item;User\n5;x;a\n"),
    "part-0.csv": "user,item,rating\n",
    "part-1.csv": "",
    "_SUCCESS": "",
    ".part-2.csv.crc": "crc",
    "_temporary/part-9.csv": "user,item,rating\nz,z,1\n",
    "README.txt": "Ratings",
}
ROWS = [("a", "x", 5), ("b", "x", 2)]


def folder(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def archive(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as out:
        for name, content in files.items():
            out.writestr(name, content)
    return path


def rows(source, **options):
    return nk.read(source, **options).to_frame().rows()


def test_parts_are_read_in_natural_order(tmp_path):
    root = folder(tmp_path / "out", PARTS)
    listed = [root / "part-2.csv", str(root / "part-10.csv.gz"), root / "part-2.csv"]
    zipped = archive(tmp_path / "a.zip", {f"out/{name}": c for name, c in PARTS.items()})
    for source in root, f"{root}/part-*", f"{tmp_path}/**/*.csv*", listed, zipped:
        data = nk.read(source)
        assert (data.to_frame().rows(), data.report.rows_read) == (ROWS, 3)


def test_partitions_are_columns(tmp_path):
    frame = pl.DataFrame({"user": ["a", "b"], "item": ["x/y", "007"], "rating": [4, 5]})
    frame.write_parquet(tmp_path / "whole", partition_by="item")
    assert rows(tmp_path / "whole") == [("a", "x/y", 4), ("b", "007", 5)]
    files = {
        "event=view/date=1970-01-02/a": "user,item\na,x\n",
        "event=buy/date=1970-01-03/a": "user,item\na,y\n",
    }
    data = nk.read(folder(tmp_path / "bare", files))
    assert (data.times.tolist(), list(data.weaker)) == ([2 * 86400], ["view"])


def test_the_parts_of_our_own_batch_export(tmp_path):
    lists = nk.Popular().fit([("a", "x"), ("b", "y"), ("c", "y")]).recommend_many(n=1)
    for number, part in enumerate(lists.iter_slices(1)):
        nk.export(part, tmp_path / part_name(number))
    assert read_pairs(tmp_path).equals(lists.select("user", "item"))


def test_the_baskets_of_each_file_stay_apart(tmp_path):
    assert nk.read(folder(tmp_path, {"1": "a,b\nc\n", "2": "a\n"}), layout="baskets").n_users == 3


def test_different_tables_ask_which(tmp_path):
    files = {"ml/movies.csv": "movieId,title\nx,Up\n", "ml/ratings.csv": "user,item\na,x\n"}
    for source in folder(tmp_path / "f", files), archive(tmp_path / "a.zip", files):
        with pytest.raises(QuestionError, match=r"'movies.csv', 'ratings.csv' with member="):
            nk.read(source)
        data = nk.read(source, member="ratings.csv", catalog_member="movies*")
        assert data.catalog.title("x") == "Up"


def test_a_part_with_other_roles_is_refused_and_a_fault_names_its_part(tmp_path):
    first = {"1.csv": "user,item,qty\na,x,1\n"}
    with pytest.raises(QuestionError, match="parts of one table"):
        nk.read(folder(tmp_path, first | {"2.csv": "user,item,qty,event\na,x,1,view\n"}))
    with pytest.raises(DataError, match=r"2.csv, line 2"):
        nk.read(folder(tmp_path, first | {"2.csv": "user,item,qty\na,x,many\n"}))


def test_what_holds_no_table_is_refused(tmp_path):
    inner = archive(tmp_path / "inner.zip", {"a.csv": "user,item\na,x\n"}).read_bytes()
    damaged = bytearray(inner)
    damaged[40] ^= 0xFF
    for source, message in (
        (f"{tmp_path}/*.csv", "no data files"),
        (archive(tmp_path / "outer.zip", {"inner.zip": inner}), "unpack it first"),
        (folder(tmp_path, {"bad.zip": bytes(damaged)}) / "bad.zip", "damaged"),
        (folder(tmp_path / "d", {"_delta_log/0.json": "{}", "a": "1,2"}), "Delta table"),
    ):
        with pytest.raises(FileError, match=message):
            nk.read(source)


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [(limits, "ROWS", 2), (limits, "FILE_BYTES", 30), (locations, "MOST_FILES", 2)],
)
def test_limits_hold_for_all_parts_together(tmp_path, monkeypatch, module, limit, value):
    files = {f"{n}.csv": "user,item\na,x\n" for n in range(3)}
    monkeypatch.setattr(module, limit, value)
    for source in folder(tmp_path / "f", files), archive(tmp_path / "a.zip", files):
        with pytest.raises(TooLargeError):
            nk.read(source)


def test_many_small_bombs_are_one(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "_UNSUSPECTED_BYTES", 1 << 20)
    text = b"user,item\n" + (b"a," + b" " * 2000 + b"x\n") * 200
    packed = {f"{n}.gz": gzip.compress(text) for n in range(9)}
    for source in folder(tmp_path / "f", packed), archive(tmp_path / "a.zip", packed):
        with pytest.raises(TooLargeError, match="unpacks"):
            nk.read(source)
