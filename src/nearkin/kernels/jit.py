"""The one way that kernels are compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba

Compiled = Callable[..., Any]  # Numba checks the types when it compiles.

# Kernels allocate nothing, so they can do without reference counts, which threads would fight over.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_SOURCES = zlib.crc32(b"".join(p.read_bytes() for p in sorted(Path(__file__).parent.glob("*.py"))))


def kernel(function: Compiled) -> Compiled:
    """Compile a function that Python calls, and keep the machine code on disk."""
    # Numba checks only the kernel's own file for changes, and names its cache after the function.
    function.__qualname__ += f"_{_SOURCES:08x}"
    try:
        return cast(Compiled, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # No cache folder is writable.
        return cast(Compiled, numba.njit(**_OPTIONS)(function))


def helper(function: Compiled) -> Compiled:
    """Compile a function that only kernels call."""
    return cast(Compiled, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Compiled) -> Compiled:
    """A helper for inner loops, which is compiled into each of its callers."""
    options = {"no_cpython_wrapper": True, "forceinline": True, **_OPTIONS}
    return cast(Compiled, numba.njit(**options)(function))
