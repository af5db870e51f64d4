"""Arithmetic on a whole array field at once, in the processor's vector registers.

`Lanes` is a fixed number of float32 values, often one a card, that kernels add and multiply like
a NumPy array but without memory behind it. LLVM maps it to whatever registers the machine has, and
the order of operations stays as written.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .memory import check_index

_FLOAT, _WORD, _INDEX = ir.FloatType(), ir.IntType(64), ir.IntType(32)


class Lanes(types.Type):
    implementations: tuple[Any, ...] = ()  # for the cache's fingerprint

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes{width}")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(_FLOAT, lanes.width))


def _pick(builder: Any, vector: Any, indices: list[int]) -> Any:
    """The lanes at `indices`; an index just past the end gives zero."""
    order = ir.Constant(ir.VectorType(_INDEX, len(indices)), indices)
    return builder.shuffle_vector(vector, vector.type(None), order)


def _resize(builder: Any, vector: Any, width: int) -> Any:
    return _pick(builder, vector, [min(lane, vector.type.count) for lane in range(width)])


def repeat(builder: Any, value: Any, width: int) -> Any:
    """Emit a vector with the value in every lane."""
    single = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _INDEX(0))
    return _pick(builder, single, [0] * width)


def _spread(context: Any, builder: Any, value: Any, kind: Any, width: int) -> Any:
    """Lanes as they are, or a number in every lane."""
    if isinstance(kind, Lanes):
        return value
    return repeat(builder, context.cast(builder, value, kind, types.float32), width)


def _flags(builder: Any, bits: Any, width: int, item_bits: int, start: int = 0) -> Any:
    """Whether each lane from `start` on is a member, in lanes as wide as the items to choose.

    A plain cast to a vector of bits goes one bit at a time on machines without AVX-512.
    """
    item, whole = ir.IntType(item_bits), 1 << (width - 1).bit_length()
    parts = builder.bitcast(bits, ir.VectorType(item, 64 // item_bits))
    lanes = range(start, start + whole)
    spread = _pick(builder, parts, [lane // item_bits for lane in lanes])
    own_bit = ir.Constant(spread.type, [1 << lane % item_bits for lane in lanes])
    return builder.icmp_unsigned("==", builder.and_(spread, own_bit), own_bit)


def _pointer(context: Any, builder: Any, field: Any, value: Any, start: Any, width: int) -> Any:
    """A pointer to `width` items of an array field, from index `start`."""
    check_index(context, builder, start, _WORD(field.nitems - width + 1))
    first = builder.gep(context.make_array(field)(context, builder, value).data, [start])
    item = context.get_data_type(field.dtype)
    return builder.bitcast(first, ir.VectorType(item, width).as_pointer())


def _whole_field(context: Any, builder: Any, field: Any, value: Any) -> Any:
    return _pointer(context, builder, field, value, _WORD(0), field.nitems)


def _read(builder: Any, pointer: Any, field: Any) -> Any:
    vector = builder.load(pointer, align=1)
    if field.dtype == types.float32:
        return vector
    return builder.uitofp(vector, ir.VectorType(_FLOAT, vector.type.count))


def _write(builder: Any, vector: Any, pointer: Any) -> None:
    """Store as many lanes as the pointer has room for, in pieces that are powers of two."""
    count, item = pointer.type.pointee.count, vector.type.element
    first = builder.bitcast(pointer, item.as_pointer())
    start = 0
    while start < count:
        size = 1 << (count - start).bit_length() - 1
        piece = _pick(builder, vector, [min(start + at, vector.type.count) for at in range(size)])
        target = builder.gep(first, [_WORD(start)])
        builder.store(piece, builder.bitcast(target, piece.type.as_pointer()), align=1)
        start += size


def _pieces(field: Any) -> tuple[int, list[int]]:
    """The width and the starts of vectors that cover an array field. The last two may overlap."""
    width = min(256 // field.dtype.bitwidth, 1 << field.nitems.bit_length() - 1)
    return width, [min(start, field.nitems - width) for start in range(0, field.nitems, width)]


@intrinsic(prefer_literal=True)
def load(_typing: Any, field: Any, width: Any) -> Any:
    """A float32 or uint8 array field as `width` lanes, padded with zeros."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        pointer = _whole_field(context, builder, field, args[0])
        return _resize(builder, _read(builder, pointer, field), width.literal_value)

    return Lanes(width.literal_value)(field, width), emit


@intrinsic(prefer_literal=True)
def load_at(_typing: Any, field: Any, start: Any, width: Any) -> Any:
    """``field.flat[start : start + width]``."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        pointer = _pointer(context, builder, field, args[0], args[1], width.literal_value)
        return _read(builder, pointer, field)

    return Lanes(width.literal_value)(field, types.int64, width), emit


@intrinsic
def store(_typing: Any, field: Any, lanes: Any) -> Any:
    """Fill a float32 or uint8 array field from the first lanes."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        pointer = _whole_field(context, builder, field, args[0])
        vector = args[1]
        if field.dtype != types.float32:
            whole = builder.fptosi(vector, ir.VectorType(_INDEX, lanes.width))
            vector = builder.trunc(whole, ir.VectorType(pointer.type.pointee.element, lanes.width))
        _write(builder, vector, pointer)
        return context.get_dummy_value()

    return types.void(field, lanes), emit


@intrinsic
def store_row(_typing: Any, field: Any, row: Any, lanes: Any) -> Any:
    """Fill one row of a two-dimensional float32 array field from the first lanes."""
    width = field.shape[1]

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        start = builder.mul(args[1], _WORD(width))
        pointer = _pointer(context, builder, field, args[0], start, width)
        _write(builder, args[2], pointer)
        return context.get_dummy_value()

    return types.void(field, types.int64, lanes), emit


@intrinsic
def store_bits(_typing: Any, field: Any, bits: Any) -> Any:
    """Fill an array field with 1 for each member of `bits` and 0 elsewhere."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        width, starts = _pieces(field)
        vector = ir.VectorType(context.get_data_type(field.dtype), width)
        for start in starts:
            flags = _flags(builder, args[1], width, field.dtype.bitwidth, start)
            pointer = _pointer(context, builder, field, args[0], _WORD(start), width)
            builder.store(builder.select(flags, vector(1), vector(None)), pointer, align=1)
        return context.get_dummy_value()

    return types.void(field, types.int64), emit


@intrinsic
def copy_field(_typing: Any, field: Any, source: Any) -> Any:
    """Fill an array field from the first items of another."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        width, starts = _pieces(field)
        for start in map(_WORD, starts):
            values = builder.load(
                _pointer(context, builder, source, args[1], start, width), align=1
            )
            builder.store(values, _pointer(context, builder, field, args[0], start, width), align=1)
        return context.get_dummy_value()

    return types.void(field, source), emit


@intrinsic
def store_difference(_typing: Any, field: Any, left: Any, right: Any) -> Any:
    """Fill an array field from the first items of ``left - right``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        width, starts = _pieces(field)
        for start in map(_WORD, starts):
            pairs = zip(signature.args, args, strict=True)
            target, *sources = (_pointer(context, builder, *pair, start, width) for pair in pairs)
            builder.store(builder.sub(*(builder.load(at, align=1) for at in sources)), target, 1)
        return context.get_dummy_value()

    return types.void(field, left, right), emit


@intrinsic
def set_where(_typing: Any, field: Any, bits: Any, value: Any) -> Any:
    """``field[i] = value`` for each member i of `bits`."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        pointer = _whole_field(context, builder, field, args[0])
        chosen = _flags(builder, args[1], field.nitems, field.dtype.bitwidth)
        values = repeat(builder, args[2], field.nitems)
        builder.store(builder.select(chosen, values, builder.load(pointer, align=1)), pointer, 1)
        return context.get_dummy_value()

    return types.void(field, types.int64, field.dtype), emit


@intrinsic
def lower_above(_typing: Any, field: Any, threshold: Any) -> Any:
    """``field[field > threshold] -= 1`` for an unsigned array field."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        pointer = _whole_field(context, builder, field, args[0])
        values = builder.load(pointer, align=1)
        higher = builder.icmp_unsigned(">", values, repeat(builder, args[1], field.nitems))
        builder.store(builder.sub(values, builder.zext(higher, values.type)), pointer, align=1)
        return context.get_dummy_value()

    return types.void(field, field.dtype), emit


@intrinsic
def only(_typing: Any, lanes: Any, bits: Any) -> Any:
    """The lanes that are members of `bits`, and zero in the others."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.select(
            _flags(builder, args[1], lanes.width, 32), args[0], args[0].type(None)
        )

    return lanes(lanes, types.int64), emit


@intrinsic
def above(_typing: Any, lanes: Any, threshold: Any) -> Any:
    """The set of lanes greater than `threshold`."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        higher = builder.fcmp_ordered(">", args[0], repeat(builder, args[1], lanes.width))
        return builder.zext(builder.bitcast(higher, ir.IntType(lanes.width)), _WORD)

    return types.int64(lanes, types.float32), emit


@intrinsic
def total(_typing: Any, lanes: Any) -> Any:
    """The sum of the lanes, whose number is a power of two."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        vector = args[0]
        while (half := vector.type.count // 2) > 0:
            halves = (_pick(builder, vector, list(range(at, at + half))) for at in (0, half))
            vector = builder.fadd(*halves)
        return builder.extract_element(vector, _INDEX(0))

    return types.float32(lanes), emit


@intrinsic
def multiply_add(_typing: Any, lanes: Any, factor: Any, addend: Any) -> Any:
    """``lanes * factor + addend``, rounded once, so that every processor gives the same result."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        vector = args[0].type
        function = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fma.v{lanes.width}f32"
        )
        factors = _spread(context, builder, args[1], factor, lanes.width)
        return builder.call(function, [args[0], factors, args[2]])

    return lanes(lanes, factor, lanes), emit


def _lanewise(emit_operation: Callable[[Any, Any, Any], Any]) -> Any:
    """A compiled operation on lanes and either lanes or a number."""

    @intrinsic
    def operation(_typing: Any, lanes: Any, other: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            others = _spread(context, builder, args[1], other, lanes.width)
            return emit_operation(builder, args[0], others)

        return lanes(lanes, other), emit

    return operation


maximum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


def _define_operator(symbol: Any, instruction: str) -> None:
    @type_callable(symbol)
    def result_type(_typing: Any) -> Any:
        return lambda lanes, other: lanes if isinstance(lanes, Lanes) else None

    @lower_builtin(symbol, Lanes, Lanes)
    @lower_builtin(symbol, Lanes, types.Number)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, other = signature.args
        others = _spread(context, builder, args[1], other, lanes.width)
        return getattr(builder, instruction)(args[0], others)


_INSTRUCTIONS = {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul"}
for _symbol, _instruction in _INSTRUCTIONS.items():
    _define_operator(_symbol, _instruction)
Lanes.implementations = (_LanesModel.__init__, _define_operator, _INSTRUCTIONS)
