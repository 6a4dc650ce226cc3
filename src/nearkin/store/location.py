"""Where a store is: the path of an SQLite file, or a PostgreSQL URL."""

import os
import re

from nearkin.files import PathLike, is_sqlite
from nearkin.store.database import Database
from nearkin.store.errors import StoreError
from nearkin.store.sqlite import Sqlite
from nearkin.text import without_password

_URL = re.compile(r"postgres(ql)?(\+\w+)?:/+", re.IGNORECASE)  # A Path makes one slash of two.


def is_url(location: PathLike) -> bool:
    return _URL.match(os.fspath(location)) is not None


def is_store(location: PathLike) -> bool:
    """Whether this is a PostgreSQL URL or an SQLite file. Opening tells whether Nearkin made it."""
    return is_url(location) or is_sqlite(location)


def _spelled(location: PathLike) -> str:
    text = os.fspath(location)
    return re.sub(r"^[^:]+://?", "postgresql://", text) if is_url(text) else text


def shown(location: PathLike) -> str:
    """The location for people to read, with no password."""
    return without_password(_spelled(location))


def database_at(location: PathLike) -> Database:
    """The database, to which nothing is connected until it is used."""
    if is_url(location):
        from nearkin.store.postgres import Postgres

        return Postgres(_spelled(location))
    if "://" in os.fspath(location):
        raise StoreError(f"A store is a file or a postgresql:// URL, not {shown(location)}.")
    return Sqlite(location)


def no_store(location: PathLike) -> StoreError:
    name = shown(location)
    return StoreError(
        f"There is no store at {name}. To make one, run nearkin import DATA --store {name}, or say "
        "what an empty one is to hold: scale= (--scale) or kind='events' (--kind events)."
    )
