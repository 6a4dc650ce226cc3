"""The Dockerfile's steps: compile, and then serve from a read-only install with no home."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import nearkin
from nearkin.kernels.cache import folders
from tests.server.processes import NEARKIN

FROM_SCRATCH = os.environ.get("NEARKIN_COLD_INSTALL")
# Root may write anywhere, unless it gives that up.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


@pytest.mark.skipif(UNPRIVILEGED and not shutil.which("setpriv"), reason="needs setpriv")
def test_a_user_with_no_home_serves_a_read_only_install_without_compiling(serve, tmp_path):
    install = tmp_path / "install"
    package = install / "nearkin"
    shutil.copytree(
        Path(nearkin.__file__).parent, package, ignore=shutil.ignore_patterns("*.kernel")
    )
    kernels = package / "kernels/__pycache__"
    kernels.mkdir(exist_ok=True)
    for folder in [] if FROM_SCRATCH else folders():  # Only to save time.
        for kernel in folder.glob("*.kernel"):
            shutil.copy(kernel, kernels)
    home = str(install / "no-home")
    variables = {"PYTHONPATH": str(install), "NUMBA_CACHE_DIR": ""}
    variables |= {"HOME": home, "XDG_CACHE_HOME": home}
    subprocess.run([*NEARKIN, "compile"], env=os.environ | variables, check=True)
    subprocess.run(["chmod", "-R", "a-w", install], check=True)
    try:
        assert subprocess.run([*UNPRIVILEGED, "mkdir", home], capture_output=True).returncode
        program = [*UNPRIVILEGED, *NEARKIN]
        client = serve(tmp_path / "shop.db", "--kind", "events", program=program, **variables)
        rows = [
            {"user": at % 31, "item": at * at % 23, "basket": at % 62, "time": 1.7e9 + 9000 * at}
            | {"event": ("view", "cart", "purchase")[at % 3]}
            for at in range(600)
        ]
        client.post("/v1/interactions", json=rows).raise_for_status()
        items = [{"item": at, "title": f"Tea {at % 5}", "price": at} for at in range(30)]
        client.put("/v1/items", json=items).raise_for_status()
        client.post("/v1/refresh").raise_for_status()
        for query in (
            "recommendations?user=1&why=true&session=4&where=price<9&cap=price:1&min_people=3",
            "explanations?user=1&item=4",
            "similar?item=4",
            "bought-together?item=4",
            "buy-again?user=1",
            "trending",
            "new-arrivals",
            "items?q=tea",
        ):
            client.get(f"/v1/{query}").raise_for_status()
        assert "Compiling" not in client.log()
    finally:
        subprocess.run(["chmod", "-R", "u+w", install], check=True)
