import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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
