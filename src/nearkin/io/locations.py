"""Where data are: the files that a path, folder or glob stands for, and databases' URLs."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path, PurePath
from urllib.parse import unquote

from nearkin.errors import FileError, TooLargeError

MOST_FILES = 100_000

_URL = re.compile(r"\s*[A-Za-z][A-Za-z0-9+._-]+:/")
_NO_TABLE = re.compile(r"(?i)(readme|licen[cs]e).*|.*\.(crc|md|md5|sha256)|thumbs\.db|desktop\.ini")


def is_url(location: object) -> bool:
    return isinstance(location, str) and bool(_URL.match(location))


def matching_files(location: str) -> list[Path]:
    """The file itself, or a folder's or a glob's files in natural order. A glob may match none."""
    if is_url(location):
        scheme, _, rest = location.partition(":///")
        return [Path(unquote(rest.partition("?")[0]))] if scheme.startswith("sqlite") else []
    path = Path(os.path.expanduser(location))  # noqa: PTH111 - Path's own raises on "~name".
    if location and os.path.isdir(path):  # noqa: PTH112 - And this on a name that is too long.
        found = _walk(path)
    elif os.path.lexists(path) or not glob.has_magic(location):
        return [path]
    else:
        found = _matches(str(path))
    files = list(islice(found, MOST_FILES + 1))
    if len(files) > MOST_FILES:
        raise too_many_files(location)
    return sorted(set(files), key=natural_order)


def too_many_files(label: str) -> TooLargeError:
    return TooLargeError(f"There are more files in {label} than the limit of {MOST_FILES:,}.")


def _matches(pattern: str) -> Iterator[Path]:
    fixed = next(at for at, part in enumerate(Path(pattern).parts) if glob.has_magic(part))
    base, rest = Path(*Path(pattern).parts[:fixed]), Path(*Path(pattern).parts[fixed:])
    try:
        for path in base.glob(str(rest)):
            if is_data(path.relative_to(base)):
                yield from _walk(path) if path.is_dir() else filter(Path.is_file, [path])
    except ValueError as error:
        raise FileError(f"Cannot read {pattern}: {error}.") from error


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise FileError(f"Cannot read {error.filename}: {error.strerror}.") from error

    for root, folders, names in os.walk(folder, onerror=refuse):
        if "_delta_log" in folders:
            raise FileError(
                f"{root} is a Delta table, whose files also hold deleted rows. "
                "Pass the frame that polars.read_delta gives."
            )
        folders[:] = [name for name in folders if is_data(PurePath(name))]
        paths = (Path(root, name) for name in names if is_data(PurePath(name)))
        yield from filter(Path.is_file, paths)


def is_data(name: PurePath) -> bool:
    """Whether a name within a folder or archive is no marker, checksum, note or hidden file."""
    hidden = (part.startswith((".", "_", "~$")) and "=" not in part for part in name.parts)
    return not any(hidden) and not _NO_TABLE.fullmatch(name.name)


def natural_order(path: PurePath) -> list[str]:
    """A key that puts part-2 before part-10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]


def partitions(folders: Iterable[str]) -> dict[str, str | None]:
    """The columns that folders named like `day=2024-01-31` stand for."""
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    return {
        unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, value in pairs
    }
