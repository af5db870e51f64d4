"""Arithmetic on a whole array field at once, in the processor's vector registers.

`Lanes` is a fixed number of float32 values, often one a card, that kernels add and multiply like
a NumPy array but without memory behind it. LLVM maps it to whatever registers the machine has, and
the order of operations stays as written.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import float32, int64, types, void
from numba.extending import lower_builtin, models, register_model, type_callable

from .instructions import WORD, Call, call_symbol, instruction
from .memory import check_index

_FLOAT = ir.FloatType()
_INDEX = ir.IntType(32)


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


def _spread(call: Call, value: Any) -> Any:
    """The second argument in the form of the first: lanes as they are, or a number in each lane."""
    lanes, kind = call.kinds[:2]
    if isinstance(kind, Lanes):
        return value
    return repeat(call.builder, call.context.cast(call.builder, value, kind, float32), lanes.width)


def _flags(builder: Any, bits: Any, width: int, item_bits: int, start: int = 0) -> Any:
    """Whether each lane from `start` on is a member, in lanes as wide as the items to choose.

    A plain cast to a vector of bits goes one bit at a time on machines without AVX-512.
    """
    item = ir.IntType(item_bits)
    whole = 1 << (width - 1).bit_length()
    parts = builder.bitcast(bits, ir.VectorType(item, 64 // item_bits))
    lanes = range(start, start + whole)
    spread = _pick(builder, parts, [lane // item_bits for lane in lanes])
    own_bit = ir.Constant(spread.type, [1 << lane % item_bits for lane in lanes])
    return builder.icmp_unsigned("==", builder.and_(spread, own_bit), own_bit)


def _pointer(call: Call, field: Any, start: Any = None, width: int = 0, argument: int = 0) -> Any:
    """A pointer to `width` items of an array field from index `start`, by default to all."""
    context = call.context
    builder = call.builder
    kind = call.kinds[argument]
    start = start or WORD(0)
    width = width or kind.nitems
    check_index(context, builder, start, WORD(kind.nitems - width + 1))
    first = builder.gep(context.make_array(kind)(context, builder, field).data, [start])
    item = context.get_data_type(kind.dtype)
    return builder.bitcast(first, ir.VectorType(item, width).as_pointer())


def _read(builder: Any, pointer: Any) -> Any:
    vector = builder.load(pointer, align=1)
    if vector.type.element == _FLOAT:
        return vector
    return builder.uitofp(vector, ir.VectorType(_FLOAT, vector.type.count))


def _write(builder: Any, vector: Any, pointer: Any) -> None:
    """Store as many lanes as the pointer has room for, in pieces that are powers of two."""
    count = pointer.type.pointee.count
    item = vector.type.element
    first = builder.bitcast(pointer, item.as_pointer())
    start = 0
    while start < count:
        size = 1 << (count - start).bit_length() - 1
        piece = _pick(builder, vector, [min(start + at, vector.type.count) for at in range(size)])
        target = builder.gep(first, [WORD(start)])
        builder.store(piece, builder.bitcast(target, piece.type.as_pointer()), align=1)
        start += size


def _pieces(field: Any) -> tuple[int, list[int]]:
    """The width and the starts of vectors that cover an array field. The last two may overlap."""
    width = min(256 // field.dtype.bitwidth, 1 << field.nitems.bit_length() - 1)
    return width, [min(start, field.nitems - width) for start in range(0, field.nitems, width)]


@instruction(lambda field, width: Lanes(width.literal_value)(field, width), prefer_literal=True)
def load(call: Call, field: Any, _width: Any) -> Any:
    """A float32 or uint8 array field as `width` lanes, padded with zeros."""
    vector = _read(call.builder, _pointer(call, field))
    return _resize(call.builder, vector, call.kinds[1].literal_value)


@instruction(
    lambda field, start, width: Lanes(width.literal_value)(field, int64, width), prefer_literal=True
)
def load_at(call: Call, field: Any, start: Any, _width: Any) -> Any:
    """``field.flat[start : start + width]``."""
    return _read(call.builder, _pointer(call, field, start, call.kinds[2].literal_value))


@instruction(lambda field, lanes: void(field, lanes))
def store(call: Call, field: Any, lanes: Any) -> None:
    """Fill a float32 or uint8 array field from the first lanes."""
    builder = call.builder
    pointer = _pointer(call, field)
    width = lanes.type.count
    if call.kinds[0].dtype != float32:
        whole = builder.fptosi(lanes, ir.VectorType(_INDEX, width))
        lanes = builder.trunc(whole, ir.VectorType(pointer.type.pointee.element, width))
    _write(builder, lanes, pointer)


@instruction(lambda field, row, lanes: void(field, int64, lanes))
def store_row(call: Call, field: Any, row: Any, lanes: Any) -> None:
    """Fill one row of a two-dimensional float32 array field from the first lanes."""
    width = call.kinds[0].shape[1]
    _write(call.builder, lanes, _pointer(call, field, call.builder.mul(row, WORD(width)), width))


@instruction(lambda field, bits: void(field, int64))
def store_bits(call: Call, field: Any, bits: Any) -> None:
    """Fill an array field with 1 for each member of `bits` and 0 elsewhere."""
    builder = call.builder
    width, starts = _pieces(call.kinds[0])
    for start in starts:
        flags = _flags(builder, bits, width, call.kinds[0].dtype.bitwidth, start)
        pointer = _pointer(call, field, WORD(start), width)
        vector = pointer.type.pointee
        builder.store(builder.select(flags, vector(1), vector(None)), pointer, align=1)


@instruction(lambda field, source: void(field, source))
def copy_field(call: Call, field: Any, source: Any) -> None:
    """Fill an array field from the first items of another."""
    width, starts = _pieces(call.kinds[0])
    for start in map(WORD, starts):
        values = call.builder.load(_pointer(call, source, start, width, 1), align=1)
        call.builder.store(values, _pointer(call, field, start, width), align=1)


@instruction(lambda field, left, right: void(field, left, right))
def store_difference(call: Call, field: Any, left: Any, right: Any) -> None:
    """Fill an array field from the first items of ``left - right``."""
    builder = call.builder
    width, starts = _pieces(call.kinds[0])
    for start in map(WORD, starts):
        sources = _pointer(call, left, start, width, 1), _pointer(call, right, start, width, 2)
        values = builder.sub(*(builder.load(source, align=1) for source in sources))
        builder.store(values, _pointer(call, field, start, width), align=1)


@instruction(lambda field, bits, value: void(field, int64, field.dtype))
def set_where(call: Call, field: Any, bits: Any, value: Any) -> None:
    """``field[i] = value`` for each member i of `bits`."""
    builder = call.builder
    pointer = _pointer(call, field)
    kind = call.kinds[0]
    chosen = _flags(builder, bits, kind.nitems, kind.dtype.bitwidth)
    values = repeat(builder, value, kind.nitems)
    builder.store(builder.select(chosen, values, builder.load(pointer, align=1)), pointer, align=1)


@instruction(lambda field, threshold: void(field, field.dtype))
def lower_above(call: Call, field: Any, threshold: Any) -> None:
    """``field[field > threshold] -= 1`` for an unsigned array field."""
    builder = call.builder
    pointer = _pointer(call, field)
    values = builder.load(pointer, align=1)
    higher = builder.icmp_unsigned(">", values, repeat(builder, threshold, values.type.count))
    builder.store(builder.sub(values, builder.zext(higher, values.type)), pointer, align=1)


@instruction(lambda lanes, bits: lanes(lanes, int64))
def only(call: Call, lanes: Any, bits: Any) -> Any:
    """The lanes that are members of `bits`, and zero in the others."""
    members = _flags(call.builder, bits, lanes.type.count, 32)
    return call.builder.select(members, lanes, lanes.type(None))


@instruction(lambda lanes, threshold: int64(lanes, float32))
def above(call: Call, lanes: Any, threshold: Any) -> Any:
    """The set of lanes greater than `threshold`."""
    higher = call.builder.fcmp_ordered(">", lanes, _spread(call, threshold))
    return call.builder.zext(call.builder.bitcast(higher, ir.IntType(lanes.type.count)), WORD)


@instruction(lambda lanes: float32(lanes))
def total(call: Call, lanes: Any) -> Any:
    """The sum of the lanes, whose number is a power of two."""
    while (half := lanes.type.count // 2) > 0:
        halves = (_pick(call.builder, lanes, list(range(at, at + half))) for at in (0, half))
        lanes = call.builder.fadd(*halves)
    return call.builder.extract_element(lanes, _INDEX(0))


@instruction(lambda lanes, factor, addend: lanes(lanes, factor, lanes))
def multiply_add(call: Call, lanes: Any, factor: Any, addend: Any) -> Any:
    """``lanes * factor + addend``, rounded once, so that every processor gives the same result."""
    name = f"llvm.fma.v{lanes.type.count}f32"
    return call_symbol(call.builder, name, lanes.type, lanes, _spread(call, factor), addend)


def _extreme(comparison: str) -> Any:
    """In each lane, the one of two values that wins this comparison. The second may be a number."""

    @instruction(lambda lanes, other: lanes(lanes, other))
    def extreme(call: Call, lanes: Any, other: Any) -> Any:
        other = _spread(call, other)
        wins = call.builder.fcmp_ordered(comparison, lanes, other)
        return call.builder.select(wins, lanes, other)

    return extreme


maximum = _extreme(">")
minimum = _extreme("<")


def _define_operator(symbol: Any, operation: str) -> None:
    @type_callable(symbol)
    def result_type(_typing: Any) -> Any:
        return lambda lanes, other: lanes if isinstance(lanes, Lanes) else None

    @lower_builtin(symbol, Lanes, Lanes)
    @lower_builtin(symbol, Lanes, types.Number)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        others = _spread(Call(context, builder, signature.args), args[1])
        return getattr(builder, operation)(args[0], others)


_OPERATIONS = {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul"}
for _symbol, _operation in _OPERATIONS.items():
    _define_operator(_symbol, _operation)
Lanes.implementations = (_LanesModel.__init__, _define_operator, _OPERATIONS)
