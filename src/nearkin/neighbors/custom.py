"""Users' own measures, which run inside the same kernels as the built-in ones."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import ArrayLike

from nearkin.errors import SettingError
from nearkin.kernels.sparse import Floats, fixed
from nearkin.neighbors.measures import BUILT_IN, MEASURES, Measure, RowEntries

# Fitted models call these by address, so they must live as long as the process.
_compiled: dict[Callable[..., float], Any] = {}


class Sums(NamedTuple):
    """What a finishing step gets for rows a and b, with prepared values x and y.

    Over the common columns: their number `n`, then Σ w, Σ wx, Σ wy, Σ wx², Σ wy² and Σ wxy.
    Over whole rows: `a` is Σ wx² and `b` is Σ wy².
    """

    n: float
    w: float
    x: float
    y: float
    xx: float
    yy: float
    xy: float
    a: float
    b: float


def register_measure(
    name: str,
    *,
    finish: Callable[[Sums], float],
    prepare: Callable[[RowEntries], ArrayLike] = lambda entries: entries.values,
    common_only: bool = False,
    needs_ratings: bool = False,
) -> None:
    """Make `similarity=name` available in this process.

    `prepare` gives a number for each entry, or one number for all. `finish` is compiled by Numba,
    so it is plain arithmetic; a result that is not finite counts as 0.
    """
    if name in BUILT_IN:
        raise SettingError(f"{name!r} is a built-in measure. Choose another name.")

    def checked_prepare(entries: RowEntries) -> Floats:
        values, shape = np.asarray(prepare(entries), np.float64), entries.rows.indices.shape
        if values.shape not in ((), shape) or not np.isfinite(values).all():
            raise SettingError(f"prepare of {name!r} must give one finite number for each entry.")
        return fixed(np.broadcast_to(values, shape), np.float64)

    checked_prepare.__name__ = f"custom {name}"
    if finish not in _compiled:
        _compiled[finish] = _compile(name, finish)
    MEASURES[name] = Measure(checked_prepare, _compiled[finish].address, common_only, needs_ratings)


def _compile(name: str, finish: Callable[[Sums], float]) -> Any:
    step = numba.njit(error_model="numpy")(getattr(finish, "py_func", finish))
    signature = numba.float64(*[numba.float64] * len(Sums._fields))
    try:
        return numba.cfunc(signature, error_model="numpy")(
            lambda n, w, x, y, xx, yy, xy, a, b: step(Sums(n, w, x, y, xx, yy, xy, a, b))
        )
    except numba.core.errors.NumbaError as error:
        raise SettingError(
            f"Numba cannot compile finish of {name!r}. It must be arithmetic on the fields "
            f"{', '.join(Sums._fields)} of its one argument.\n{error}"
        ) from error
