"""Copying a whole store: to another place, to a backup, and back. Each is checked first."""

import stat
from contextlib import closing
from pathlib import Path

from nearkin.files import SIDE_FILES, PathLike, check_replaceable, drafting, is_sqlite
from nearkin.store.database import Head, Page, checksum
from nearkin.store.errors import StoreError
from nearkin.store.location import database_at, is_url, no_store, shown
from nearkin.store.sqlite import Sqlite

Whole = tuple[Head, list[Page]]

_PRIVATE = 0o600


def _read(location: PathLike) -> Whole:
    with closing(database_at(location)) as database:
        if not database.exists():
            raise no_store(location)
        with database.reading() as tables:
            head, pages = tables.whole()
    return head._replace(backup=False), pages


def _mode(location: PathLike) -> int:
    """A copy may be read by nobody who cannot read the original."""
    if is_url(location):
        return _PRIVATE
    return stat.S_IMODE(Path(location).expanduser().stat().st_mode) & 0o666 | _PRIVATE


def copy(source: PathLike, target: PathLike) -> None:
    """Copy a store as of one moment to a file or a database where there is none."""
    _create(target, _read(source), _mode(source))


def _create(target: PathLike, whole: Whole, mode: int) -> None:
    if is_url(target):
        with closing(database_at(target)) as database:
            if not database.create(*whole):
                raise StoreError(f"There is a store at {shown(target)} already.")
        return
    check_replaceable(target)
    file = Path(target).expanduser()
    if file.exists() and file.stat().st_size:
        raise StoreError(f"{target} exists, and is no backup of this store. Choose another name.")
    with drafting(target, mode) as draft:
        _write(draft, target, whole)


def _write(draft: Path, target: PathLike, whole: Whole) -> None:
    database = Sqlite(draft)
    database.name = Path(target).name
    database.write_copy(*whole)


def back_up(source: PathLike, output: PathLike) -> None:
    """`copy`, which may replace an earlier backup of the same store, and nothing else."""
    head, pages = _read(source)
    whole = head._replace(backup=True), pages
    if not is_sqlite(output):
        _create(output, whole, _mode(source))
        return
    with closing(Sqlite(output)) as earlier, earlier.reading() as tables:
        found = tables.head()
    in_use = Path(f"{earlier.path}-wal").exists()
    if in_use or not found.backup or found.identity != head.identity:
        what = "is in use as a store" if in_use else "is no backup of this store"
        raise StoreError(f"{output} exists, and {what}. Choose another name.")
    with drafting(output, _mode(source) & _mode(output)) as draft:
        _write(draft, output, whole)


def restore(backup: PathLike, target: PathLike, *, replace: bool = False) -> Path | None:
    """Put a backup in a store's place. Returns where the file that was there has been kept.

    People whom the store has erased since the backup stay erased, if it can still be read.
    A PostgreSQL store is overwritten only with `replace`.
    """
    whole = _read(backup)
    if is_url(target):
        _restore_database(whole, target, replace)
        return None
    with closing(Sqlite(target)) as database:
        path = database.path
        if not is_url(backup) and path == Path(backup).expanduser().resolve():
            raise StoreError(f"{target} is the backup itself. Name the store to restore.")
        if path.exists() and not path.is_file():
            raise StoreError(f"Cannot write {target}: it is not a regular file.")
        database.hold(alone=True)
        mode = _mode(path if path.exists() else backup)
        with drafting(path, mode) as draft:
            _write(draft, target, _succeeding(whole, target))
            return _set_aside(path)


def _restore_database(whole: Whole, url: PathLike, replace: bool) -> None:
    with closing(database_at(url)) as database:
        if database.create(*whole):
            return
        if not replace:
            raise StoreError(
                f"There is a store at {shown(url)}. To overwrite it, and lose its writes since "
                "the backup, give --replace."
            )
        with database.writing() as tables:
            whole = _succeeding(whole, url)
            tables.clear()
            tables.put(*whole)


def _succeeding(whole: Whole, target: PathLike) -> Whole:
    """The backup with the erasures of the store that it replaces, and with later versions."""
    from nearkin.store.contents import Contents
    from nearkin.store.people import repeat_erasures

    try:
        old, old_pages = _read(target)
    except StoreError:
        return whole
    head, pages = whole
    contents, replaced = Contents(head).after(*whole), Contents(old).after(old, old_pages)
    assert contents and replaced
    draft = contents.draft()
    if old.identity == head.identity:
        repeat_erasures(draft, replaced)
    pages = sorted({page[:2]: page for page in (*pages, *draft.seal(contents))}.values())
    revision, version = max(old.revision, head.revision) + 1, max(old.version, head.version) + 1
    return Head.over(checksum(pages), head.identity, revision, version), pages


def _set_aside(path: Path) -> Path | None:
    """Rename a store and its side files, so that its log is never applied to another."""
    endings = [end for end in ("", *SIDE_FILES) if end != "-lock" and Path(f"{path}{end}").exists()]
    if not endings:
        return None
    names = (path.with_name(f"{path.name}.before-restore-{count}") for count in range(1, 10**6))
    aside = next(name for name in names if not any(Path(f"{name}{e}").exists() for e in endings))
    for ending in endings:
        Path(f"{path}{ending}").rename(f"{aside}{ending}")
    return aside if aside.exists() else None
