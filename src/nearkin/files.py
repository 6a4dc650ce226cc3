"""Writing a file whole or not at all, and never over a store."""

import os
import secrets
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from nearkin.errors import FileError

PathLike = str | os.PathLike[str]

SIDE_FILES = ("-wal", "-shm", "-journal", "-lock")  # The endings of those beside a store.


def is_sqlite(path: PathLike) -> bool:
    """Whether `path` is an SQLite database, as a store is. It may be damaged."""
    file = Path(path).expanduser()
    if not file.is_file():
        return False
    # Asking SQLite, since closing a plain file object would drop this process's locks on the file.
    address = f"{file.resolve().as_uri()}?mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            return bool(connection.execute("PRAGMA page_count").fetchone()[0])
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT


def check_replaceable(path: PathLike) -> None:
    """Refuse an output that is a store, or one of a store's side files."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise FileError(f"Cannot write {path}: it is not a regular file.")
    owners = [str(target).removesuffix(end) for end in SIDE_FILES if target.name.endswith(end)]
    if any(map(is_sqlite, [str(target), *owners])) or Path(f"{target}-wal").exists():
        raise FileError(
            f"Cannot write {path}: it is a store or another database, or a part of one. "
            "Choose another name."
        )


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a draft that takes the place of `path` only if the block ends without error."""
    check_replaceable(path)
    with drafting(path) as draft, draft.open("wb") as file:
        if (target := Path(path).expanduser()).exists():
            shutil.copymode(target, draft)
        yield file
        file.flush()
        os.fsync(file.fileno())
        check_replaceable(path)  # A store may have been made meanwhile.


@contextmanager
def drafting(path: PathLike, mode: int = 0o666) -> Iterator[Path]:
    """An empty file beside `path`, which is renamed to it if the block ends without error."""
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".nearkin-{secrets.token_hex(6)}.part")
    try:
        draft.touch(mode, exist_ok=False)
        yield draft
        draft.replace(target)
        with suppress(OSError):  # Not every system can make the new name durable.
            folder = os.open(target.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if draft.exists():
            draft.unlink()
