"""Short vectors of floats that a kernel keeps in the processor's registers.

The score and the smoother each weigh a dozen or two Dirichlet priors at once. Numba would loop
over them in memory, and call the C library for every logarithm. A `Vector` takes `+ - * /`, `max`,
`math.log` and `math.exp` as a float does, so one function can serve both.
"""

import math
import operator
import struct
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Vector = Any

_QUAD = ir.VectorType(ir.DoubleType(), 4)
"""A vector is a row of these, since LLVM takes other widths apart. The last may be partly idle."""
_QUAD_BITS = ir.VectorType(ir.IntType(64), 4)
_INDEX = ir.IntType(32)
_WHOLE = 2.0**52  # From here up, a float's last bits are its value as an integer.


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        self.quads = [min(4, width - first) for first in range(0, width, 4)]
        super().__init__(f"vector{width}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, ir.ArrayType(_QUAD, len(kind.quads)))


def _pick(builder: Any, value: Any, places: Sequence[int], other: Any = None) -> Any:
    order = ir.VectorType(_INDEX, len(places))(list(places))
    return builder.shuffle_vector(value, value if other is None else other, order)


def _repeat(builder: Any, number: Any) -> Any:
    single = builder.insert_element(ir.VectorType(number.type, 1)(None), number, _INDEX(0))
    return _pick(builder, single, [0] * 4)


def _pointers(context: Any, builder: Any, table: Any, values: Any, kind: _VectorType) -> list[Any]:
    data = context.make_array(table)(context, builder, values[0]).data
    row = builder.gep(data, [builder.mul(values[1], values[1].type(kind.width))])
    return [
        builder.bitcast(
            builder.gep(row, [_INDEX(4 * at)]), ir.VectorType(_QUAD.element, used).as_pointer()
        )
        for at, used in enumerate(kind.quads)
    ]


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def load(_: Any, table: Any, row: Any, width: Any) -> Any:
    """A row of a C-contiguous array that is cut into rows of a constant `width`."""
    kind = _VectorType(width.literal_value)

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        parts = [
            builder.load(at, align=8) for at in _pointers(context, builder, table, values, kind)
        ]
        quads = [_pick(builder, p, [at % p.type.count for at in range(4)]) for p in parts]
        return cgutils.pack_array(builder, quads)

    return kind(table, types.intp, width), build


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, table: Any, row: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        for at, pointer in enumerate(_pointers(context, builder, table, values, vector)):
            quad = builder.extract_value(values[2], at)
            builder.store(_pick(builder, quad, range(vector.quads[at])), pointer, align=8)

    return types.void(table, types.intp, vector), build


@intrinsic  # type: ignore[untyped-decorator]
def masked(_: Any, vector: Any, bits: Any) -> Any:
    """Zero in each place whose bit is not set."""

    def build(_: Any, builder: Any, __: Any, values: Any) -> Any:
        word, quads = _repeat(builder, values[1]), []
        for at, quad in enumerate(cgutils.unpack_tuple(builder, values[0])):
            signs = builder.shl(word, _QUAD_BITS([63 - 4 * at - place for place in range(4)]))
            held = builder.icmp_signed("<", signs, _QUAD_BITS(0))
            quads.append(builder.select(held, quad, _QUAD(0.0)))
        return cgutils.pack_array(builder, quads)

    return vector(vector, types.int64), build


def _apply(instruction: str, builder: Any, first: Any, second: Any) -> Any:
    if instruction == "max":
        return builder.select(builder.fcmp_ordered(">", first, second), first, second)
    return getattr(builder, instruction)(first, second, flags=("contract",))


def _reduction(instruction: str, neutral: float) -> Any:
    def build(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        join, used = partial(_apply, instruction, builder), signature.args[0].quads[-1]
        *quads, last = cgutils.unpack_tuple(builder, values[0])
        quads.append(_pick(builder, last, [*range(used), *[4] * (4 - used)], _QUAD(neutral)))
        quad = reduce(join, [reduce(join, quads[at::4]) for at in range(min(4, len(quads)))])
        for places in ([2, 3, 0, 1], [1, 0, 3, 2]):
            quad = join(quad, _pick(builder, quad, places))
        return builder.extract_element(quad, _INDEX(0))

    return intrinsic(lambda _, vector: (types.float64(vector), build))


largest, summed = _reduction("max", -math.inf), _reduction("fadd", 0.0)


def _polynomial(builder: Any, value: Any, coefficients: Sequence[float]) -> Any:
    result = _QUAD(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        result = _apply("fadd", builder, _apply("fmul", builder, result, value), _QUAD(coefficient))
    return result


def _bits(number: float) -> int:
    return int(struct.unpack("q", struct.pack("d", number))[0])


def _log(builder: Any, quad: Any) -> Any:
    """For positive numbers: split off a power of two, and sum the series of 2 artanh."""
    bits, exponent = builder.bitcast(quad, _QUAD_BITS), _QUAD_BITS(52)
    biased = builder.lshr(builder.add(bits, _QUAD_BITS(_bits(1) - _bits(0.5**0.5))), exponent)
    power = builder.bitcast(builder.or_(biased, _QUAD_BITS(_bits(_WHOLE))), _QUAD)
    power = builder.fsub(power, _QUAD(_WHOLE + 1023))
    rest = builder.sub(builder.add(bits, _QUAD_BITS(_bits(1))), builder.shl(biased, exponent))
    rest = builder.bitcast(rest, _QUAD)
    ratio = builder.fdiv(builder.fsub(rest, _QUAD(1.0)), builder.fadd(rest, _QUAD(1.0)))
    series = _polynomial(builder, builder.fmul(ratio, ratio), [2 / k for k in range(1, 20, 2)])
    return builder.fadd(builder.fmul(power, _QUAD(math.log(2))), builder.fmul(ratio, series))


def _exp(builder: Any, quad: Any) -> Any:
    """For numbers up to 700; below -600 it stays at 1e-261. Taylor's series does the fraction."""
    power = builder.fmul(_apply("max", builder, quad, _QUAD(-600.0)), _QUAD(1 / math.log(2)))
    biased = builder.fadd(power, _QUAD(_WHOLE + 1023))
    fraction = builder.fsub(power, builder.fsub(biased, _QUAD(_WHOLE + 1023)))
    terms = [math.log(2) ** k / math.factorial(k) for k in range(12)]
    scale = builder.shl(builder.bitcast(biased, _QUAD_BITS), _QUAD_BITS(52))
    return builder.fmul(_polynomial(builder, fraction, terms), builder.bitcast(scale, _QUAD))


def _teach(function: Callable[..., Any], on_quads: Callable[..., Any], *forms: Any) -> None:
    """Let Numba call `function` on vectors. Numbers among the arguments stand in every place."""

    def result(first: Any, second: Any = None) -> Any:
        vectors = {kind for kind in (first, second) if isinstance(kind, _VectorType)}
        return vectors.pop() if len(vectors) == 1 else None

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [
            cgutils.unpack_tuple(builder, value)
            if isinstance(kind, _VectorType)
            else [_repeat(builder, context.cast(builder, value, kind, types.float64))]
            * len(signature.return_type.quads)
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return cgutils.pack_array(builder, list(map(partial(on_quads, builder), *operands)))

    type_callable(function)(lambda _: result)
    for form in forms:
        lower_builtin(function, *form)(build)


_PAIRS = ((_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType))
for _name in ("add", "sub", "mul", "truediv"):
    for _function in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _teach(_function, partial(_apply, f"f{_name[-3:]}"), *_PAIRS)
_teach(max, partial(_apply, "max"), *_PAIRS)
_teach(math.log, _log, (_VectorType,))
_teach(math.exp, _exp, (_VectorType,))
