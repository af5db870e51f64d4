"""Python's values as words of 64 bits. Each operation gives Python's exact result, or raises.

A whole number below 2**48 in size is its own word, and so is exact as a float too. Any other word
has its kind in the top 16 bits, and below them a truth value, a text's number or the address of a
`SEQUENCE`. A float is its own bits, moved up past those kinds. NaN has no word.
"""

# ruff: noqa: SIM109

import math
from typing import Any

import numpy as np
from numba import int64

from ..._kernel.machine.compiler import inline, kernel, subroutine
from ..._kernel.machine.memory import record_viewer

INT, NOTHING, BOOL, TEXT, LIST, TUPLE, FLOAT = range(7)
ADD, SUBTRACT, MULTIPLY, FLOOR_DIVIDE, MODULO, POWER, DIVIDE = range(7)
ROUND, FLOOR, SQRT, EXP, LOG = range(7, 12)
IN_PLACE = 16  # added to an operation, as for +=
LIMIT = 1 << 48
NONE = NOTHING * LIMIT
FALSE = BOOL * LIMIT
TRUE = BOOL * LIMIT + 1
FROZEN = -1  # the capacity of a constant, which only Python may change

SEQUENCE = np.dtype([(name, "i8") for name in ("length", "capacity", "items")])
# Sequences take the memory from `free` to `end`. `line` numbers the one that returned or gave up.
DECISION = np.dtype([("rng", "u8"), *((n, "i8") for n in ("state", "free", "end", "line", "move"))])
_HEAD_BYTES = SEQUENCE.itemsize
_sequence_at = record_viewer(SEQUENCE)
_word_at = record_viewer(np.dtype([("word", "i8")]))


@inline
def kind_of(word: int) -> int:
    return INT if -LIMIT <= word < LIMIT else min(word >> 48 & 0xFFFF, FLOAT)


@inline
def from_float(number: float) -> Any:
    if number != number:
        raise ValueError
    return np.float64(number).view(np.int64) + FLOAT * LIMIT


@inline
def _number(word: int) -> float:
    """NaN for a word that is no number."""
    if kind_of(word) == FLOAT:
        return np.int64(word - FLOAT * LIMIT).view(np.float64)
    return float(word) if kind_of(word) == INT else word & 1 if kind_of(word) == BOOL else math.nan


@inline
def _sequence(word: int) -> Any:
    return _sequence_at(word & LIMIT - 1)


@inline
def item_of(word: int, index: int) -> Any:
    return _word_at(_sequence(word).items + 8 * index)


@kernel
def new_sequence(decision: Any, kind: int, length: int, capacity: int) -> int:
    """Its items are not set yet."""
    address = decision.free
    decision.free += _HEAD_BYTES + 8 * capacity
    if decision.free > decision.end:
        raise MemoryError
    made = _sequence_at(address)
    made.length = length
    made.capacity = capacity
    made.items = address + _HEAD_BYTES
    return kind * LIMIT + address


@kernel
def reserve(decision: Any, word: int, more: int, _: int) -> int:
    """Make room for so many more items."""
    target = _sequence(word)
    if target.capacity == FROZEN:
        raise TypeError
    if target.length + more > target.capacity:
        room = new_sequence(decision, LIST, 0, 2 * (target.length + more))
        for index in range(target.length):
            item_of(room, index).word = item_of(word, index).word
        target.capacity = _sequence(room).capacity
        target.items = _sequence(room).items
    return word


@subroutine
def _extend(decision: Any, word: int, more: int) -> int:
    start = _sequence(word).length
    count = _sequence(more).length
    reserve(decision, word, count, 0)
    for index in range(count):
        item_of(word, start + index).word = item_of(more, index).word
    _sequence(word).length += count
    return word


@subroutine
def _join(decision: Any, operation: int, first: int, second: int) -> int:
    made = new_sequence(decision, kind_of(first), 0, 0)
    if operation % IN_PLACE == ADD and kind_of(second) == kind_of(first):
        is_changed = operation >= IN_PLACE and kind_of(first) == LIST
        return _extend(decision, first if is_changed else _extend(decision, made, first), second)
    if operation != MULTIPLY or kind_of(second) != INT:
        raise TypeError
    for _ in range(second if _sequence(first).length else 0):
        _extend(decision, made, first)
    return made


@inline
def _on_numbers(operation: int, first: float, second: float) -> float:
    if operation == ADD or operation == SUBTRACT:
        return first + second if operation == ADD else first - second
    if operation == MULTIPLY or operation == DIVIDE:
        return first * second if operation == MULTIPLY else first / second if second else math.nan
    if operation == FLOOR_DIVIDE or operation == MODULO:
        result = first // second if operation == FLOOR_DIVIDE else first % second
    elif operation == ROUND or operation == FLOOR:
        result = np.rint(first) if operation == ROUND else np.floor(first)
    elif operation == SQRT or operation == EXP:
        result = math.sqrt(first) if operation == SQRT else math.exp(first)
    else:
        result = first**second if operation == POWER else math.log(first)
    return result if math.isfinite(result + first + second) else math.nan


@kernel
def calculate(decision: Any, operation: int, first: int, second: int) -> int:
    if LIST <= kind_of(first) <= TUPLE:
        return _join(decision, operation, first, second)
    operation %= IN_PLACE
    result = _on_numbers(operation, _number(first), _number(second))
    keeps_wholes = operation < POWER or (operation == POWER and second >= 0)
    is_whole = keeps_wholes and kind_of(first) != FLOAT and kind_of(second) != FLOAT
    if not (is_whole or operation == ROUND or operation == FLOOR):
        return from_float(result)
    if not abs(result) < LIMIT:
        raise OverflowError
    return int64(np.rint(result))


@kernel
def is_true(_decision: Any, word: int, _second: int, _third: int) -> int:
    if LIST <= kind_of(word) <= TUPLE:
        return int64(_sequence(word).length > 0)
    return int64(_number(word) != 0 if kind_of(word) == FLOAT else word & LIMIT - 1 != 0)


@inline
def _compare_items(needs_order: int, first: int, second: int) -> int:
    left = _number(first)
    right = _number(second)
    if left == left and right == right:
        return int64(left > right) - (left < right)
    if needs_order or (kind_of(first) == kind_of(second) >= LIST):
        raise TypeError
    return int64(first != second)


@kernel
def compare(_decision: Any, needs_order: int, first: int, second: int) -> int:
    """0 for equal values. With `needs_order`, it is negative if the first is the lesser."""
    if kind_of(first) != kind_of(second) or not LIST <= kind_of(first) <= TUPLE:
        return _compare_items(needs_order, first, second)
    for index in range(min(_sequence(first).length, _sequence(second).length)):
        left = item_of(first, index).word
        right = item_of(second, index).word
        if _compare_items(0, left, right):
            return _compare_items(needs_order, left, right)
    return _sequence(first).length - _sequence(second).length
