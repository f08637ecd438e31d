"""A vector of eight floats for numba kernels, which LLVM maps onto whatever SIMD the processor has.

The compiler's own vectoriser neither keeps a tile of sums in registers nor vectorises `exp`.
Arithmetic operators work on lanes, and a plain number on the right is repeated in every lane.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
_FUSED = ("contract",)  # an instruction without flags gets the kernel's, which allow reordering
_INT32 = ir.IntType(32)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


class _Code:
    """Writes the instructions of one operation, whose first argument gives the type of float."""

    def __init__(self, context: Any, builder: Any, kinds: Any) -> None:
        self.context, self.builder, self.kinds = context, builder, kinds
        self.dtype = kinds[0].dtype
        self.single = self.dtype.bitwidth == 32
        self.vector = context.get_value_type(Lanes(self.dtype))
        self.integers = ir.VectorType(ir.IntType(self.dtype.bitwidth), LANES)
        self.mantissa, self.bias = (23, 127) if self.single else (52, 1023)

    def constant(self, value: float) -> Any:
        return ir.Constant(self.vector, [float(value)] * LANES)

    def integer(self, value: int) -> Any:
        return ir.Constant(self.integers, [value] * LANES)

    def shuffle(self, first: Any, second: Any, order: Sequence[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT32, LANES), order))

    def lanes(self, value: Any, position: int) -> Any:
        if isinstance(self.kinds[position], Lanes):
            return value
        number = self.context.cast(self.builder, value, self.kinds[position], self.dtype)
        first = self.builder.insert_element(self.constant(0), number, _INT32(0))
        return self.shuffle(first, first, [0] * LANES)

    def address(self, array: Any, row: Any, column: Any, position: int = 0) -> Any:
        kind = self.kinds[position]
        view = self.context.make_array(kind)(self.context, self.builder, array)
        item = cgutils.get_item_pointer(self.context, self.builder, kind, view, [row, column])
        return self.builder.bitcast(item, self.vector.as_pointer())

    def larger(self, first: Any, second: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered(">", first, second), first, second)

    def multiply_add(self, first: Any, second: Any, third: Any) -> Any:
        return self.builder.fadd(self.builder.fmul(first, second, flags=_FUSED), third, flags=_FUSED)

    def polynomial(self, x: Any, coefficients: Sequence[float]) -> Any:
        value = self.constant(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            value = self.multiply_add(value, x, self.constant(coefficient))
        return value


def _operation(result: Callable[[Any], Any]) -> Callable[[Callable[..., Any]], Any]:
    """Turn a writer of instructions into a function for kernels; `result` maps the float type to its own."""

    def register(write: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            code = _Code(context, builder, signature.args[0].types)
            value = write(code, *cgutils.unpack_tuple(builder, arguments[0]))
            return context.get_dummy_value() if value is None else value

        def declare(typing: Any, *kinds: Any) -> Any:
            packed = types.StarArgTuple.from_types([types.unliteral(kind) for kind in kinds])
            return result(kinds[0].dtype)(packed), generate

        declare.__name__ = write.__name__
        return intrinsic(declare)

    return register


_gives_lanes = _operation(Lanes)
_gives_number = _operation(lambda dtype: dtype)
_gives_nothing = _operation(lambda dtype: types.none)


def _register_operator(symbol: Any, instruction: str) -> None:
    def declare(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, Lanes) else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        right = _Code(context, builder, signature.args).lanes(arguments[1], 1)
        return getattr(builder, instruction)(arguments[0], right, flags=_FUSED)

    type_callable(symbol)(declare)
    lower_builtin(symbol, Lanes, types.Any)(generate)


_register_operator(operator.add, "fadd")
_register_operator(operator.iadd, "fadd")
_register_operator(operator.sub, "fsub")
_register_operator(operator.mul, "fmul")
_register_operator(operator.truediv, "fdiv")


@_gives_lanes
def repeat(code: _Code, like: Any, number: Any) -> Any:
    """`number` in every lane, as floats of the same size as those of `like`."""
    return code.lanes(number, 1)


@_gives_lanes
def load(code: _Code, array: Any, row: Any, column: Any) -> Any:
    return code.builder.load(code.address(array, row, column), align=4)


@_gives_lanes
def gather(code: _Code, array: Any, row: Any, column: Any, last: Any) -> Any:
    """As `load`, from an array of any layout. Lanes beyond the `last` column repeat it."""
    builder, value = code.builder, code.constant(0)
    for lane in range(LANES):
        place = builder.add(column, column.type(lane))
        place = builder.select(builder.icmp_signed("<", place, last), place, last)
        address = builder.bitcast(code.address(array, row, place), code.vector.element.as_pointer())
        value = builder.insert_element(value, builder.load(address, align=1), _INT32(lane))
    return value


@_gives_nothing
def store(code: _Code, array: Any, row: Any, column: Any, value: Any) -> None:
    if value.type != code.vector:
        value = code.builder.fptrunc(value, code.vector)
    code.builder.store(value, code.address(array, row, column), align=4)


@_gives_nothing
def prefetch(code: _Code, array: Any, row: Any, column: Any) -> None:
    """Start fetching an item into the cache. It need not exist."""
    address = code.builder.bitcast(code.address(array, row, column), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
    function = cgutils.get_or_insert_function(code.builder.module, kind, "llvm.prefetch.p0")
    code.builder.call(function, [address, _INT32(0), _INT32(2), _INT32(1)])


@_gives_nothing
def transpose(
    code: _Code, source: Any, row: Any, column: Any, target: Any, to_row: Any, to_column: Any
) -> None:
    """Copy the 8 × 8 square at (row, column) to (to_row, to_column), transposed."""
    builder = code.builder
    rows = [
        builder.load(code.address(source, builder.add(row, row.type(k)), column), align=4)
        for k in range(LANES)
    ]
    for distance in (1, 2, 4):  # swap the off-diagonal squares of each size
        low = [lane - distance + LANES if lane & distance else lane for lane in range(LANES)]
        high = [lane + LANES if lane & distance else lane + distance for lane in range(LANES)]
        rows = [
            code.shuffle(rows[k & ~distance], rows[k | distance], high if k & distance else low)
            for k in range(LANES)
        ]
    for k, value in enumerate(rows):
        builder.store(value, code.address(target, builder.add(to_row, row.type(k)), to_column, 3), align=4)


@_gives_number
def total(code: _Code, value: Any) -> Any:
    for distance in (4, 2, 1):
        value = code.builder.fadd(value, code.shuffle(value, value, [k ^ distance for k in range(LANES)]))
    return code.builder.extract_element(value, _INT32(0))


@_gives_lanes
def larger(code: _Code, first: Any, second: Any) -> Any:
    return code.larger(first, code.lanes(second, 1))


@_gives_lanes
def smaller(code: _Code, first: Any, second: Any) -> Any:
    second = code.lanes(second, 1)
    return code.builder.select(code.builder.fcmp_ordered("<", first, second), first, second)


@_gives_lanes
def if_equal(code: _Code, first: Any, second: Any, then: Any, otherwise: Any) -> Any:
    equal = code.builder.fcmp_ordered("==", first, code.lanes(second, 1))
    return code.builder.select(equal, code.lanes(then, 2), code.lanes(otherwise, 3))


@_gives_lanes
def exp(code: _Code, x: Any) -> Any:
    """For x ≤ 0. The result stays far above the subnormal numbers, which are slow."""
    builder = code.builder
    x = code.larger(x, code.constant(-40 if code.single else -200))
    # Adding this rounds to a whole number, and leaves the biased exponent in the lowest bits.
    rounder = code.constant(1.5 * 2**code.mantissa + code.bias)
    shifted = code.multiply_add(x, code.constant(1 / math.log(2)), rounder)
    whole = builder.fsub(shifted, rounder, flags=_FUSED)
    rest = code.multiply_add(whole, code.constant(-math.log(2)), x)
    power = builder.shl(builder.bitcast(shifted, code.integers), code.integer(code.mantissa))
    series = code.polynomial(rest, [1 / math.factorial(k) for k in range(7 if code.single else 14)])
    return builder.fmul(series, builder.bitcast(power, code.vector))


@_gives_lanes
def log(code: _Code, x: Any) -> Any:
    """For x ≥ 1: split off a power of two, and sum the series of 2 artanh((m − 1) / (m + 1))."""
    builder = code.builder
    bits = builder.bitcast(x, code.integers)
    offset = builder.sub(bits, builder.bitcast(code.constant(math.sqrt(0.5)), code.integers))
    exponent = builder.lshr(offset, code.integer(code.mantissa))
    m = builder.bitcast(builder.sub(bits, builder.shl(exponent, code.integer(code.mantissa))), code.vector)
    ratio = builder.fdiv(builder.fsub(m, code.constant(1)), builder.fadd(m, code.constant(1)))
    terms = [2 / (2 * k + 1) for k in range(4 if code.single else 10)]
    series = builder.fmul(ratio, code.polynomial(builder.fmul(ratio, ratio), terms), flags=_FUSED)
    return code.multiply_add(builder.sitofp(exponent, code.vector), code.constant(math.log(2)), series)
