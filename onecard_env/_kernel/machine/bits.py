"""Sets of cards or actions, held as the bits of one int64."""

from typing import Any

from llvmlite import ir
from numba import boolean, int64

from .compiler import inline
from .instructions import Call, instruction


@instruction(int64(int64))
def count_bits(call: Call, bits: Any) -> Any:
    return call.builder.ctpop(bits)


@instruction(int64(int64))
def lowest_bit(call: Call, bits: Any) -> Any:
    """The smallest member; 64 for the empty set."""
    return call.builder.cttz(bits, ir.IntType(1)(0))


@instruction(boolean(int64, int64))
def has_bit(call: Call, bits: Any, member: Any) -> Any:
    return call.builder.trunc(call.builder.lshr(bits, member), ir.IntType(1))


@instruction(int64(int64))
def without_lowest(call: Call, bits: Any) -> Any:
    return call.builder.and_(bits, call.builder.sub(bits, bits.type(1)))


@instruction(int64(boolean, int64, int64))
def either(call: Call, condition: Any, first: Any, second: Any) -> Any:
    """``first if condition else second`` without a branch, for conditions that luck decides."""
    choice = call.builder.select(condition, first, second)
    choice.set_metadata("unpredictable", call.builder.module.add_metadata([]))
    return choice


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
