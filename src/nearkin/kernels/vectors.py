"""The few machine operations that Numba has no spelling for.

They are written as LLVM vectors of a fixed width, which LLVM maps onto whatever the processor has.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nearkin.kernels.pointers import address, pointer_type, pointer_value, recast

LANES = 32  # Numbers that one comparison covers.
PANEL = 128  # Queries that share one pass over the data.

_I8, _I16, _I32, _I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
_F32, _F64 = ir.FloatType(), ir.DoubleType()


def _operation(define: Callable[..., Any]) -> Callable[..., Any]:
    operation: Callable[..., Any] = intrinsic(define)
    return operation


def _address(builder: Any, pointer: Any, at: Any, element: Any, width: int) -> Any:
    first = address(builder, pointer, at, width)
    return builder.bitcast(first, ir.VectorType(element, width).as_pointer())


def _load(builder: Any, pointer: Any, at: Any, element: Any, width: int) -> Any:
    place = _address(builder, pointer, at, element, width)
    return builder.load(place, align=1, typ=ir.VectorType(element, width))


def _store(builder: Any, vector: Any, pointer: Any, at: Any) -> None:
    place = _address(builder, pointer, at, vector.type.element, vector.type.count)
    builder.store(vector, place, align=1)


def _splat(builder: Any, value: Any, width: int) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, width), ir.Undefined)
    first = builder.insert_element(blank, value, _I32(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_I32, width), None))


@_operation
def raw(_: Any, array: Any) -> Any:
    """An array as a bare pointer, which is indexed without a test for negative positions."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = context.make_array(array)(context, builder, args[0])
        return pointer_value(builder, parts.data, parts.nitems)

    return pointer_type(array.dtype)(array), emit


@_operation
def as_bits(_: Any, floats: Any) -> Any:
    """A pointer to floats, read as integers. Positive floats keep their order."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return recast(builder, args[0], _I64)

    return pointer_type(types.int64)(floats), emit


@_operation
def prefetch(_: Any, pointer: Any, at: Any) -> Any:
    """Start loading pointer[at] into the cache. Any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [_I8.as_pointer(), _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        place = builder.bitcast(address(builder, args[0], args[1], 0), _I8.as_pointer())
        builder.call(function, [place, _I32(0), _I32(3), _I32(1)])

    return types.void(pointer, types.int64), emit


@_operation
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest bit that is set."""
    return types.int64(types.int64), lambda c, builder, s, a: builder.cttz(a[0], cgutils.true_bit)


@_operation
def bit_count(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda c, builder, s, args: builder.ctpop(args[0])


@_operation
def at_least(_: Any, numbers: Any, at: Any, keep: Any, cut: Any) -> Any:
    """A word whose bit i says whether numbers[at + i] & keep >= cut, for i below LANES."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = _load(builder, args[0], args[1], _I64, LANES)
        kept = builder.and_(lanes, _splat(builder, args[2], LANES))
        passed = builder.icmp_signed(">=", kept, _splat(builder, args[3], LANES))
        return builder.zext(builder.bitcast(passed, ir.IntType(LANES)), _I64)

    return types.int64(numbers, types.int64, types.int64, types.int64), emit


@_operation
def raise_to(_: Any, maxima: Any, to: Any, numbers: Any, at: Any, keep: Any) -> Any:
    """maxima[to + i] = max(maxima[to + i], numbers[at + i] & keep), for i below LANES."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        old = _load(builder, args[0], args[1], _I64, LANES)
        lanes = _load(builder, args[2], args[3], _I64, LANES)
        new = builder.and_(lanes, _splat(builder, args[4], LANES))
        _store(builder, builder.select(builder.icmp_signed(">", new, old), new, old), *args[:2])

    return types.void(maxima, types.int64, numbers, types.int64, types.int64), emit


@_operation
def add_quadratics(_: Any, sums: Any, at: Any, y: Any, a: Any, b: Any, c: Any) -> Any:
    """sums[at + i] += a[i] + b[i]·y + c[i]·y², for tuples of four floats."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def vector(values: Any) -> Any:
            result = ir.Constant(ir.VectorType(_F64, 4), ir.Undefined)
            for lane, value in enumerate(cgutils.unpack_tuple(builder, values)):
                result = builder.insert_element(result, value, _I32(lane))
            return result

        ys, total = _splat(builder, args[2], 4), vector(args[5])
        for coefficients in (args[4], args[3]):
            product = builder.fmul(total, ys, flags=["contract"])
            total = builder.fadd(product, vector(coefficients), flags=["contract"])
        _store(builder, builder.fadd(_load(builder, args[0], args[1], _F64, 4), total), *args[:2])

    return types.void(sums, types.int64, types.float64, a, b, c), emit


@_operation
def add_panel_rows(
    _: Any, sums: Any, panel: Any, slots: Any, columns: Any, weights: Any, start: Any, stop: Any
) -> Any:
    """Add Σ weights[e] · panel[slots[columns[e]]], for e from start to stop, to PANEL floats.

    Each product must fit a byte, and their sum 16 bits. The panel's even bytes go to the first half
    of the sums, and the odd ones to the second.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        half = PANEL // 2
        words, eight = ir.VectorType(_I16, half), _splat(builder, _I16(8), half)
        both, odd = (cgutils.alloca_once_value(builder, ir.Constant(words, None)) for _ in range(2))
        with cgutils.for_range(builder, args[6], start=args[5]) as loop:
            column, weight = (builder.load(address(builder, args[i], loop.index)) for i in (3, 4))
            slot = builder.load(address(builder, args[2], builder.zext(column, _I64)))
            weights = _splat(builder, builder.zext(weight, _I16), half)
            place = builder.mul(builder.zext(slot, _I64), _I64(PANEL))
            pairs = builder.bitcast(_load(builder, args[1], place, _I8, PANEL), words)
            products = builder.mul(pairs, weights)
            for total, lanes in (both, products), (odd, builder.lshr(products, eight)):
                builder.store(builder.add(builder.load(total), lanes), total)
        # Words are multiplied whole, and the odd bytes' part is taken out once, at the end.
        even = builder.sub(builder.load(both), builder.shl(builder.load(odd), eight))
        for at, lanes in (_I64(0), even), (_I64(half), builder.load(odd)):
            floats = builder.uitofp(lanes, ir.VectorType(_F32, half))
            _store(
                builder, builder.fadd(_load(builder, args[0], at, _F32, half), floats), args[0], at
            )

    return types.void(sums, panel, slots, columns, weights, types.int64, types.int64), emit


@_operation
def reaching(_: Any, sums: Any, floors: Any, at: Any, factor: Any) -> Any:
    """A word whose bit i says whether sums[at + i] · factor >= floors[at + i], for i below 64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values, least = (_load(builder, args[i], args[2], _F32, 64) for i in (0, 1))
        scores = builder.fmul(values, _splat(builder, args[3], 64))
        return builder.bitcast(builder.fcmp_ordered(">=", scores, least), _I64)

    return types.int64(sums, floors, types.int64, types.float32), emit


@_operation
def call(_: Any, entry: Any, numbers: Any) -> Any:
    """Call the compiled function at the address `entry` on a tuple of floats.

    A kernel that took the function itself could not be cached.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = ir.FunctionType(_F64, [_F64] * len(numbers)).as_pointer()
        values = cgutils.unpack_tuple(builder, args[1])
        return builder.call(builder.inttoptr(args[0], function), values)

    return types.float64(types.int64, numbers), emit
