import os
import subprocess
import sys

PROGRAM = """
import numpy as np
from nearkin.kernels.jit import kernel
from nearkin.kernels.vectors import LANES, as_bits, at_least, raw

def read(numbers, at): return raw(numbers)[at]
def write(numbers, at): as_bits(raw(numbers))[at] = 1
def lanes(numbers, at): return at_least(as_bits(raw(numbers)), at - LANES + 1, -1, 0)

for function in map(kernel, (read, write, lanes)):
    for at in 39, 40, -1:
        try:
            function(np.zeros(40), at)
        except IndexError:
            print(function.__name__, at)
"""


def test_bounds_checks_cover_raw_pointers_and_vectors(tmp_path):
    (tmp_path / "overrun.py").write_text(PROGRAM)
    env = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    refused = subprocess.check_output([sys.executable, tmp_path / "overrun.py"], env=env, text=True)
    assert refused.splitlines() == [
        f"{f} {at}" for f in ("read", "write", "lanes") for at in (40, -1)
    ]
