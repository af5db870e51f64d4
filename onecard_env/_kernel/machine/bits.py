"""Sets of cards or actions, held as the bits of one int64."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .compiler import inline


@intrinsic
def count_bits(_typing: Any, bits: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), emit


@intrinsic
def lowest_bit(_typing: Any, bits: Any) -> Any:
    """The smallest member; 64 for the empty set."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit


@intrinsic
def has_bit(_typing: Any, bits: Any, member: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.trunc(builder.lshr(*args), ir.IntType(1))

    return types.boolean(types.int64, types.int64), emit


@intrinsic
def without_lowest(_typing: Any, bits: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.and_(args[0], builder.sub(args[0], args[0].type(1)))

    return types.int64(types.int64), emit


@intrinsic
def either(_typing: Any, condition: Any, first: Any, second: Any) -> Any:
    """``first if condition else second`` without a branch, for conditions that luck decides."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        choice = builder.select(*args)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return types.int64(types.boolean, types.int64, types.int64), emit


@inline
def nth_bit(bits: int, index: int) -> int:
    """The member with `index` smaller ones."""
    for skipped in range(3):  # most sets are small, and these steps need no branch
        bits = either(skipped < index, without_lowest(bits), bits)
    for _ in range(3, index):
        bits = without_lowest(bits)
    return lowest_bit(bits)


def members(bits: int) -> list[int]:
    """The set as a sorted Python list."""
    found = []
    while bits:
        found.append((bits & -bits).bit_length() - 1)
        bits &= bits - 1
    return found
