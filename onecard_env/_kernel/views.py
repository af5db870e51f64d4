"""Packing what a seat may know into one string of bytes, from which Python reads a `View`.

    +------+---------+-----------+-------+------+---------+------------------+--------------+
    | seat | actions | hand size | legal | hand | padding | the redacted row | public moves |
    +------+---------+-----------+-------+------+---------+------------------+--------------+
      1 byte  1 byte   2 bytes     a byte each    to 8      see state.py       a `MOVE` each

The row has the legal actions and the hand too. They are repeated in front, ready to be listed,
because nearly every strategy reads them.
"""

from typing import Any

from ..cards import KEEP
from .knowledge.sampling import redact
from .machine.bits import count_bits, lowest_bit, without_lowest
from .machine.compiler import inline, kernel
from .machine.memory import copy_bytes, record_viewer, row_address
from .rules.state import MOVE, State, seat_of, state_at, state_in

HEADER_BYTES = 4
_MOVE_BYTES = MOVE.itemsize
_move_at = record_viewer(MOVE)


@inline
def _pack_front(state: State, viewer: int, out: Any, at: int) -> int:
    """Write all that comes before the row. Returns where the row begins."""
    seat = seat_of(state, viewer)
    legal = state.legal * (viewer == state.current_player)
    held = seat.held
    out[at] = viewer
    out[at + 1] = count_bits(legal)
    out[at + 2] = seat.size & 0xFF
    out[at + 3] = seat.size >> 8
    at += HEADER_BYTES
    while legal:
        out[at] = lowest_bit(legal)
        at = at + 1
        legal = without_lowest(legal)
    while held:
        for _ in range(seat.counts[lowest_bit(held)]):
            out[at] = lowest_bit(held)
            at = at + 1
        held = without_lowest(held)
    while at % 8:
        out[at] = 0
        at = at + 1
    return at


@kernel
def pack_views(rows: Any, logs: Any, indices: Any, seats: Any, out: Any, ends: Any) -> int:
    """Write these seats' views one after the other, and where each ends.

    Returns 0, or if `out` may be too small, a size that is enough. Then nothing is written.
    """
    needed = 0
    for position in range(len(indices)):
        state = state_in(rows, indices[position])
        needed += 80 + seat_of(state, seats[position]).size + rows.shape[1]
        needed += _MOVE_BYTES * max(state.logged - state.round_start, 0)
    if needed > len(out):
        return needed
    at = 0
    for position in range(len(indices)):
        index = indices[position]
        viewer = seats[position]
        state = state_in(rows, index)
        at = _pack_front(state, viewer, out, at)
        seen = state_at(row_address(out, at))
        copy_bytes(seen, state, rows.shape[1])
        redact(seen, viewer)
        at += rows.shape[1]
        for number in range(state.round_start, min(state.logged, logs.shape[1])):
            copy_bytes(_move_at(row_address(out, at)), logs[index, number], _MOVE_BYTES)
            at += _MOVE_BYTES * (logs[index, number].action != KEEP)  # others cannot see a keep
        ends[position] = at
    return 0
