"""The policy around a strategy's machine code, and all that this code may read of the game.

Python makes the decision again when that code gives up or finds no legal move, so that errors are
Python's own. It also makes the first choices of a run again, as a check.
"""

from typing import Any

import numpy as np
from numba import int64, uint64

from ..._kernel.machine.bits import count_bits, either, lowest_bit, without_lowest
from ..._kernel.machine.compiler import compiled, inline, kernel
from ..._kernel.machine.interrupts import call_python, check_interrupts
from ..._kernel.machine.memory import address_of, call_policy, record_maker, record_viewer
from ..._kernel.machine.rng import random_below, random_fraction
from ..._kernel.rules.playout import ON_EVERY_TURN, is_legal
from ..._kernel.rules.state import CARDS, NONE, State, seat_of, state_at
from .values import DECISION, LIST, from_float, item_of, new_sequence

LEGAL, HAND, SIZES, SCORES, UNSEEN, DISCARD = range(6)
MAX_CHOICES = 65_535
# `code` is the machine code's address, or 0 once Python has taken over. `in_python` is the id of a
# function that gets the address of a `DECISION`.
HEADER = np.dtype([(n, "i8") for n in ("code", "constants", "in_python", "checks", "uses_chance")])
_STACK_BYTES, _HEAP_BYTES = 2**15, 2**24  # for the sequences of one decision
_header_at = record_viewer(HEADER)
_new_decision = record_maker(DECISION)
_new_memory = record_maker(np.dtype([("bytes", "u1", _STACK_BYTES)]))


@inline
def _copies(state: State, part: int, card: int) -> int:
    hidden = int64(state.hidden[card])
    if part == UNSEEN:
        return max(hidden - seat_of(state, state.current_player).counts[card], 0)
    return max(state.copies[card] - hidden - (card == state.top_card), 0)


@kernel
def read_list(decision: Any, part: int, _second: int, _third: int) -> int:
    state = state_at(decision.state)
    own = seat_of(state, state.current_player)
    size = int64(state.players)
    if part <= HAND:
        bits = state.legal if part == LEGAL else own.held
        size = count_bits(bits) if part == LEGAL else int64(own.size)
        found = new_sequence(decision, LIST, size, size)
        copies = 0
        for place in range(size):
            item_of(found, place).word = lowest_bit(bits)
            copies = copies + 1
            is_last = (part == LEGAL) | (copies == own.counts[lowest_bit(bits)])
            bits = either(is_last, without_lowest(bits), bits)
            copies = copies * (not is_last)
    elif part <= SCORES:
        found = new_sequence(decision, LIST, size, size)
        for place in range(size):
            seat = seat_of(state, place)
            item_of(found, place).word = seat.size if part == SIZES else seat.score
    else:
        size = 0
        for card in range(CARDS):
            size += _copies(state, part, card)
        found = new_sequence(decision, LIST, size, size)
        place = 0
        for card in range(CARDS):
            for _ in range(_copies(state, part, card)):
                item_of(found, place).word = card
                place = place + 1
    return found


@kernel
def draw_number(decision: Any, stop: int, _second: int, _third: int) -> int:
    """A whole number below `stop`, or for 0 a fraction."""
    return random_below(decision, stop) if stop else from_float(random_fraction(decision))


@kernel
def hear_interrupts(_decision: Any, _first: int, _second: int, _third: int) -> int:
    check_interrupts()
    return int64(0)


@inline
def _attempt(decision: Any, header: Any, rng: Any, memory: int, size: int) -> int:
    decision.rng = rng
    decision.free = memory
    decision.end = memory + size
    return call_policy(header.code, decision, header.constants) if header.code else NONE


@compiled
def _attempt_on_heap(decision: Any, header: Any, rng: Any) -> int:
    memory = np.empty(_HEAP_BYTES, np.uint8)
    move = _attempt(decision, header, rng, int64(memory.ctypes.data), _HEAP_BYTES)
    memory[0] = 0  # keeps it alive until here
    return move


@compiled
def play_strategy(state: State, parameters: int) -> int:
    header = _header_at(parameters - ON_EVERY_TURN)
    decision = _new_decision()
    seat = seat_of(state, state.current_player)
    decision.state = address_of(state)
    decision.line = 0
    if header.uses_chance and seat.rng == seat.rng_seed:
        seat.rng >>= uint64(32)  # the seed that an agent in Python gets for this seat
    decision.move = _attempt(decision, header, seat.rng, address_of(_new_memory()), _STACK_BYTES)
    if decision.free > decision.end:
        decision.move = _attempt_on_heap(decision, header, seat.rng)
    is_checked = header.checks > 0 and without_lowest(state.legal) != 0
    if is_checked or not is_legal(state, decision.move):
        header.checks -= is_checked
        decision.rng = seat.rng
        call_python(header.in_python, address_of(decision))
    seat.rng = decision.rng
    return decision.move
