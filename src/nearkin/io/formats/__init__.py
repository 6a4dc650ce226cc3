"""File formats, which are told by a file's content and not by its name.

A format is a module with `recognizes(file)` and `table(file, matcher)`, and a place in `_FORMATS`.
"""

from importlib import import_module

from nearkin.errors import DataError
from nearkin.io.columns import ColumnMatcher
from nearkin.io.formats.streams import InputFile
from nearkin.io.tables import InputTable

_FORMATS = ("parquet", "workbooks", "jsonlines", "delimited")  # Binary formats come before text.
_FOREIGN = {
    b"BZh91AY": "a bzip2 archive",
    b"\xfd7zXZ": "an xz archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b"7z\xbc\xaf": "a 7z archive",
    b"\x1f\x8b": "gzipped twice",
    b"ARROW1": "an Arrow file",
    b"%PDF": "a PDF document",
    b"<!DOCTYPE": "a web page",
    b"<html": "a web page",
    b"<?xml": "an XML document",
    b"version https://git-lfs": "a Git LFS pointer, not the file itself",
}


def file_table(file: InputFile, matcher: ColumnMatcher) -> InputTable:
    """The table in a file of any format."""
    if file.start.startswith(b"SQLite format"):
        raise matcher.ask(f"{file.label} is an SQLite database. Which rows are meant?", query=[])
    foreign = [what for signature, what in _FOREIGN.items() if file.start.startswith(signature)]
    if file.start[257:263] in (b"ustar\0", b"ustar "):
        foreign.append("a tar archive")
    if foreign:
        raise DataError(
            f"{file.label} is {foreign[0]}. Give CSV, TSV, Parquet, xlsx or JSON, plain, gzipped "
            "or in a zip."
        )
    modules = (import_module(f"{__name__}.{name}") for name in _FORMATS)
    table: InputTable = next(m for m in modules if m.recognizes(file)).table(file, matcher)
    return table
