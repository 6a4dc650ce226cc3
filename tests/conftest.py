import os
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.postgres import Postgres, programs

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which are not part of the project."""
    if not os.environ.get("NEARKIN_DATA"):
        pytest.skip("set NEARKIN_DATA to the folder of public data sets")
    return Path(os.environ["NEARKIN_DATA"]).resolve()


@pytest.fixture(scope="session")
def postgres():
    """A real server. A test that calls its `crash()` must `start()` it again."""
    pytest.importorskip("psycopg")
    if programs() is None:
        pytest.skip("PostgreSQL is not installed")
    with closing(Postgres(fsync=False)) as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """The URL of an empty database, with a password in it."""
    return postgres.new_database()


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """Room for a store, in each kind of database."""
    if request.param == "sqlite":
        return str(tmp_path / "shop #1?.db")
    return request.getfixturevalue("postgres_url")
