import subprocess
import sys

PROGRAM = """
import importlib, pkgutil
import nearkin.cli, nearkin.kernels
from nearkin.kernels.cache import DiskCache

assert nearkin.cli.main(["compile"]) == 0
for module in pkgutil.iter_modules(nearkin.kernels.__path__):
    for name, each in vars(importlib.import_module(f"nearkin.kernels.{module.name}")).items():
        if isinstance(getattr(each, "_cache", None), DiskCache) and not each.signatures:
            print(module.name, name)
"""


def test_the_compile_command_leaves_no_kernel_out():
    assert subprocess.check_output([sys.executable, "-c", PROGRAM], text=True) == ""
