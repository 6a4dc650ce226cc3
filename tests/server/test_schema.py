import os
import subprocess
import sys
from pathlib import Path

import pytest

import nearkin as nk
from nearkin.live import import_file

EXAMPLES = os.environ.get("NEARKIN_SCHEMA_EXAMPLES")
CHECKS = "not_a_server_error,response_schema_conformance"


@pytest.mark.parametrize("kind", ["ratings", "events"] if EXAMPLES else ["ratings"])
def test_schemathesis_finds_no_server_error(serve, tmp_path, kind):
    import_file(nk.synthetic(50, 30, kind=kind, times=True), tmp_path / "shop.db")
    client = serve(tmp_path / "shop.db")
    options = ["--checks", CHECKS, "--seed", "1", "--max-examples", EXAMPLES or "4"]
    options += ["--phases", "coverage,fuzzing" if EXAMPLES else "fuzzing"]
    program = Path(sys.executable).with_name("schemathesis")
    command = [program, "run", str(client.base_url.join("/openapi.json")), *options]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(run.stdout[-1500:])
    assert run.returncode == 0, [line[:300] for line in (run.stdout + run.stderr).splitlines()]
    assert client.post("/v1/refresh").status_code == 200
