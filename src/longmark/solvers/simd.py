"""Packs: 64 bytes of floats, the lanes, that kernels compute with as if they were one number.

LLVM maps a pack to whatever vector registers the processor has. Left to itself it vectorises only long loops, and is
slow to compile them. Everything here is for use within kernels, except `aligned`.
"""

import ctypes
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

BYTES = 64
LANES = 8  # of doubles
ARITHMETIC = {
    **dict.fromkeys((operator.add, operator.iadd), "fadd"),
    **dict.fromkeys((operator.sub, operator.isub), "fsub"),
    **dict.fromkeys((operator.mul, operator.imul), "fmul"),
    operator.truediv: "fdiv",
}
COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.gt: ">"}

intrinsic: Any = extending.intrinsic  # its stubs mistake the first parameter for an argument
Access = tuple[Callable[[], Any], Callable[[Any], Any]]


def aligned(*shape: int, dtype: type = np.float64, allocate: Callable[..., np.ndarray] = np.zeros) -> np.ndarray:
    """A new array that starts on a cache line, as packs must."""
    memory = allocate(math.prod(shape) * np.dtype(dtype).itemsize + BYTES, np.uint8)
    return np.ndarray(shape, dtype, memory, -ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) % BYTES)


class Pack(types.Type):
    """The numba type of a pack or, if `truth`, of a comparison of packs."""

    def __init__(self, dtype: Any, truth: bool = False) -> None:
        self.dtype, self.truth, self.lanes = dtype, truth, BYTES * 8 // dtype.bitwidth
        super().__init__(f"Pack({dtype}, {truth})")


@register_model(Pack)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Pack) -> None:
        lane = cgutils.bool_t if kind.truth else manager[kind.dtype].get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.lanes))


@intrinsic
def packs(_: Any, array: Any) -> Any:
    """An `aligned` array whose third axis is one pack wide, as a matrix of packs. A matrix stays as it is."""
    kind = types.Array(Pack(array.dtype), 2, "C") if array.ndim == 3 else array

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given, view = context.make_array(array)(context, builder, values[0]), context.make_array(kind)(context, builder)
        shape, strides = (cgutils.unpack_tuple(builder, sizes)[:2] for sizes in (given.shape, given.strides))
        data = builder.bitcast(given.data, view.data.type)
        context.populate_array(view, data=data, shape=shape, strides=strides, itemsize=strides[1], meminfo=None)
        return view._getvalue()

    return kind(array), build


@intrinsic
def pack(_: Any, number: Any) -> Any:
    """The number in every lane."""
    kind = Pack(number)
    return kind(number), lambda context, builder, _, values: _repeated(builder, values[0], context.get_value_type(kind))


@intrinsic
def stride(_: Any, x: Any) -> Any:
    """How many items of x one pack holds."""
    return types.intp(x), lambda *_: cgutils.intp_t(1 if isinstance(x.dtype, Pack) else Pack(x.dtype).lanes)


@intrinsic
def load(_: Any, x: Any, start: Any) -> Any:
    """`x[start:start + stride(x)]` as a pack, with zeros beyond the end of x."""
    kind = x.dtype if isinstance(x.dtype, Pack) else Pack(x.dtype)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = cgutils.alloca_once(builder, context.get_value_type(kind))
        for read, _ in _window(context, builder, x, *values):
            builder.store(read(), result)
        return builder.load(result)

    return kind(x, types.intp), build


@intrinsic
def store(_: Any, x: Any, start: Any, new: Pack) -> Any:
    """`x[start:start + stride(x)] = new`, as far as x goes."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        for _, write in _window(context, builder, x, *values[:2]):
            write(values[2])
        return context.get_dummy_value()

    return types.none(x, types.intp, new), build


@intrinsic
def lane_of(_: Any, x: Any, lane: Any) -> Any:
    """One lane of a pack. A plain number is its own only lane."""
    if not isinstance(x, Pack):
        return x(x, lane), lambda context, builder, signature, values: values[0]
    return x.dtype(x, lane), lambda context, builder, signature, values: builder.extract_element(*values)


@intrinsic
def where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`np.where` for packs, or for plain numbers."""
    kind = Pack(condition.dtype) if isinstance(condition, Pack) else types.float64

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(values[0], *_operands(context, builder, kind(chosen, otherwise), values[1:], kind))

    return kind(condition, chosen, otherwise), build


@intrinsic
def sqrt(_: Any, x: Any) -> Any:
    """The square root of a pack, or of a plain number."""
    return x(x), lambda context, builder, signature, values: _call(
        builder, "sqrt", values[0].type, values[0].type, values
    )


@intrinsic
def narrowed(_: Any, first: Pack, second: Pack) -> Any:
    """Two packs of doubles as one of floats."""
    kind = Pack(types.float32)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fptrunc(_picked(builder, values[0], values[1], range(kind.lanes)), context.get_value_type(kind))

    return kind(first, second), build


@intrinsic
def total(_: Any, x: Pack) -> Any:
    """The sum of the lanes."""
    return x.dtype(x), lambda context, builder, signature, values: _total(builder, values[0])


@intrinsic
def totals(_: Any, many: Any) -> Any:
    """The pack whose lane i is `total(many[i])`, for a tuple of as many packs as lanes. It saves shuffles."""
    lanes = many.dtype.lanes

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = cgutils.unpack_tuple(builder, values[0])
        while len(vectors) > 1:
            vectors = [
                builder.fadd(*(_picked(builder, a, b, range(odd, 2 * lanes, 2)) for odd in (0, 1)))
                for a, b in zip(vectors[::2], vectors[1::2], strict=True)
            ]
        return vectors[0]

    return many.dtype(many), build


@intrinsic
def dot(_: Any, x: Any, y: Any) -> Any:
    """`x @ y[:len(x)]`, for contiguous vectors of doubles or of packs."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums = cgutils.alloca_once_value(builder, _step(context, x)(None))
        for (a, _), (b, _) in _sweep(context, builder, signature.args, values):
            builder.store(builder.fadd(builder.load(sums), builder.fmul(a(), b())), sums)
        return builder.load(sums) if isinstance(x.dtype, Pack) else _total(builder, builder.load(sums))

    return (x.dtype(x, y), build) if x.layout == y.layout == "C" else None


@intrinsic
def add_scaled(_: Any, target: Any, scale: Any, x: Any) -> Any:
    """`target[:len(x)] += scale * x`, for the same vectors."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        factor = values[1] if isinstance(scale, Pack) else _repeated(builder, values[1], _step(context, x))
        for (a, _), (b, write) in _sweep(context, builder, (x, target), values[::-2]):
            write(builder.fadd(b(), builder.fmul(factor, a())))
        return context.get_dummy_value()

    return (types.none(target, x.dtype, x), build) if x.layout == target.layout == "C" else None


def _step(context: Any, array: Any) -> Any:
    """What a sweep reads at a time. Two packs of plain numbers keep two sums in flight."""
    return context.get_value_type(array.dtype) if isinstance(array.dtype, Pack) else ir.VectorType(ir.DoubleType(), 16)


def _sweep(context: Any, builder: Any, kinds: Any, values: Any) -> Iterator[list[Access]]:
    """Build a loop along the first array, and then its remainder. Yields each array's step for both."""
    arrays = [context.make_array(kind)(context, builder, value) for kind, value in zip(kinds, values, strict=True)]
    vector, size = _step(context, kinds[0]), builder.extract_value(arrays[0].shape, 0)
    width = size.type(1 if isinstance(kinds[0].dtype, Pack) else vector.count)
    rest = builder.urem(size, width)
    whole = builder.sub(size, rest)
    with cgutils.for_range_slice(builder, size.type(0), whole, width) as (start, _):
        yield [_access(builder, array.data, start, vector) for array in arrays]
    if width.constant > 1:
        yield [_access(builder, array.data, whole, vector, rest) for array in arrays]


def _window(context: Any, builder: Any, kind: Any, value: Any, start: Any) -> Iterator[Access]:
    """Build one branch for a whole pack and one for part of it, since masks are slow on some processors."""
    array = context.make_array(kind)(context, builder, value)
    if isinstance(kind.dtype, Pack):
        yield _access(builder, array.data, start, context.get_value_type(kind.dtype))
        return
    vector = context.get_value_type(Pack(kind.dtype))
    rest = builder.sub(builder.extract_value(array.shape, 0), start)
    with builder.if_else(builder.icmp_signed(">=", rest, rest.type(vector.count)), likely=True) as branches:
        for branch, count in zip(branches, (None, rest), strict=True):
            with branch:
                yield _access(builder, array.data, start, vector, count)


def _access(builder: Any, data: Any, start: Any, vector: Any, count: Any = None) -> Access:
    """How to read and write a vector at `data[start]`, or only its first `count` lanes."""
    _keep_small(builder)
    place = builder.bitcast(builder.gep(data, [start]), vector.as_pointer())
    if count is None:
        return lambda: builder.load(place, align=4), lambda new: builder.store(new, place, align=4)
    lanes = ir.VectorType(count.type, vector.count)
    mask = builder.icmp_signed("<", lanes(list(range(vector.count))), _repeated(builder, count, lanes))
    at = place, cgutils.int32_t(4), mask
    return (
        lambda: _call(builder, "masked.load", vector, vector, [*at, vector(None)], ".p0"),
        lambda new: _call(builder, "masked.store", vector, ir.VoidType(), [new, *at], ".p0"),
    )


def _keep_small(builder: Any) -> None:
    """Code that is vectorised by hand gains nothing from unrolling, which would double the time to compile it."""
    builder.function.attributes.add("optsize")


def _call(builder: Any, name: str, kind: Any, result: Any, values: Any, suffix: str = "") -> Any:
    """Call the LLVM intrinsic of this name for this type."""
    code = f"v{kind.count}{kind.element.intrinsic_name}" if isinstance(kind, ir.VectorType) else kind.intrinsic_name
    prototype = ir.FunctionType(result, [value.type for value in values])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, prototype, f"llvm.{name}.{code}{suffix}"), values
    )


def _total(builder: Any, vector: Any) -> Any:
    return _call(builder, "vector.reduce.fadd", vector.type, vector.type.element, [vector.type.element(0), vector])


def _picked(builder: Any, first: Any, second: Any, lanes: range) -> Any:
    """These lanes of two vectors laid end to end."""
    return builder.shuffle_vector(first, second, ir.VectorType(cgutils.int32_t, len(lanes))(list(lanes)))


def _repeated(builder: Any, number: Any, vector: Any) -> Any:
    single = builder.insert_element(vector(ir.Undefined), number, cgutils.int32_t(0))
    return builder.shuffle_vector(single, single, ir.VectorType(cgutils.int32_t, vector.count)(None))


def _operands(context: Any, builder: Any, signature: Any, values: Any, kind: Any) -> list[Any]:
    """The arguments, each converted to `kind`."""
    _keep_small(builder)

    def converted(value: Any, given: Any) -> Any:
        if not isinstance(kind, Pack):
            return context.cast(builder, value, given, kind)
        return _repeated(builder, context.cast(builder, value, given, kind.dtype), context.get_value_type(kind))

    return [v if given == kind else converted(v, given) for v, given in zip(values, signature.args, strict=True)]


def _define(operation: Callable[..., Any]) -> None:
    def typer(left: Any, right: Any) -> Pack | None:
        kind = left if isinstance(left, Pack) else right
        return Pack(kind.dtype, operation in COMPARISONS) if isinstance(kind, Pack) else None

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _operands(context, builder, signature, values, Pack(signature.return_type.dtype))
        if operation in COMPARISONS:
            return builder.fcmp_ordered(COMPARISONS[operation], *operands)
        return getattr(builder, ARITHMETIC[operation])(*operands)

    type_callable(operation)(lambda _: typer)
    for pair in ((Pack, Pack), (Pack, types.Number), (types.Number, Pack)):
        lower_builtin(operation, *pair)(build)


for _operation in (*ARITHMETIC, *COMPARISONS):
    _define(_operation)
