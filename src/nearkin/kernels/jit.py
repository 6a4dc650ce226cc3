"""The one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba

from nearkin.kernels.cache import DiskCache

Compiled = Callable[..., Any]  # Numba checks the types when it compiles.

# Kernels allocate nothing, so they can do without reference counts, which threads would fight over.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Compiled) -> Compiled:
    """Compile a function that Python calls, and keep the machine code on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    compiled._cache = DiskCache(function)
    return cast(Compiled, compiled)


def helper(function: Compiled) -> Compiled:
    """Compile a function that only kernels call."""
    return cast(Compiled, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Compiled) -> Compiled:
    """A helper for inner loops, which is compiled into each of its callers."""
    options = {"no_cpython_wrapper": True, "forceinline": True, **_OPTIONS}
    return cast(Compiled, numba.njit(**options)(function))
