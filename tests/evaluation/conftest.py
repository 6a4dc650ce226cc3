import pytest

import nearkin as nk


@pytest.fixture(scope="session")
def events():
    return nk.synthetic(400, 200, 8000, seed=1)


@pytest.fixture(scope="session")
def ratings():
    return nk.synthetic(400, 200, 12_000, kind="ratings", times=True, seed=2)
