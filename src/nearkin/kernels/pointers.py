"""The pointers that kernels index: bare ones, or with NUMBA_BOUNDSCHECK=1 ones that know their end.

Numba's own bounds checks cover arrays only, and let a negative position count from the end.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model

CHECKED = bool(config.BOUNDSCHECK)


class CheckedPointer(types.CPointer):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        super().__init__(dtype)
        self.name = f"checked {dtype}*"


def pointer_type(dtype: Any) -> Any:
    return (CheckedPointer if CHECKED else types.CPointer)(dtype)


def pointer_value(builder: Any, data: Any, size: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, [data, size]) if CHECKED else data


def recast(builder: Any, pointer: Any, element: Any) -> Any:
    """The same pointer, to other elements of the same size."""
    data, size = cgutils.unpack_tuple(builder, pointer, 2) if CHECKED else (pointer, None)
    return pointer_value(builder, builder.bitcast(data, element.as_pointer()), size)


def address(builder: Any, pointer: Any, at: Any, count: int = 1) -> Any:
    """The address of pointer[at], from which `count` elements are about to be read or written."""
    if CHECKED:
        pointer, size = cgutils.unpack_tuple(builder, pointer, 2)
        if count:
            starts = builder.sub(size, ir.Constant(size.type, count - 1))
            cgutils.do_boundscheck(cpu_target.target_context, builder, at, starts)
    return builder.gep(pointer, [at])


def _model(manager: Any, pointer: Any) -> Any:
    members = [("data", types.CPointer(pointer.dtype)), ("size", types.intp)]
    return models.StructModel(manager, pointer, members)


def _element(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return address(builder, args[0], context.cast(builder, args[1], signature.args[1], types.intp))


def _get(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    place = _element(context, builder, signature, args)
    return context.unpack_value(builder, signature.return_type, place)


def _set(context: Any, builder: Any, signature: Any, args: Any) -> None:
    place = _element(context, builder, signature, args)
    context.pack_value(builder, signature.args[0].dtype, args[2], place)


if CHECKED:
    register_model(CheckedPointer)(_model)
    lower_builtin(operator.getitem, CheckedPointer, types.Integer)(_get)
    lower_builtin(operator.setitem, CheckedPointer, types.Integer, types.Any)(_set)
