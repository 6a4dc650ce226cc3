"""A folder of Parquet parts, replaced whole or not at all."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nearkin.errors import FileError
from nearkin.files import PathLike

_PART = "part-*.parquet"


def part_name(number: int) -> str:
    """Names sort in the order of the rows."""
    return _PART.replace("*", f"{number:06}")


def _check_replaceable(target: Path) -> None:
    if target.is_dir():
        for entry in target.iterdir():
            if not (entry.match(_PART) and entry.is_file()):
                raise FileError(
                    f"Cannot replace the folder {target}: it holds {entry.name}, "
                    "which is no part of an earlier export."
                )
    elif target.exists() and not (target.is_file() and target.suffix.lower() == ".parquet"):
        raise FileError(f"Cannot write a folder of Parquet files in place of {target}.")


@contextmanager
def replacing_folder(path: PathLike) -> Iterator[Path]:
    """A draft folder that takes the place of `path` only if the block ends without error."""
    target = Path(path).expanduser().resolve()
    draft = target.parent / f".nearkin-{secrets.token_hex(6)}.part"
    earlier = draft.with_suffix(".old")
    try:
        _check_replaceable(target)
        draft.mkdir()
        yield draft
        for entry in draft.iterdir():
            if not entry.match(_PART):  # The draft of a worker that died.
                entry.unlink(missing_ok=True)
        _check_replaceable(target)
        try:
            if target.exists():
                target.rename(earlier)
            draft.rename(target)
        finally:
            if earlier.exists() and not target.exists():
                earlier.rename(target)
        shutil.rmtree(earlier) if earlier.is_dir() else earlier.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
