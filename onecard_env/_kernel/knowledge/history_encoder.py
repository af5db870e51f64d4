"""Writing a round's last public events as rows of four bytes: kind, seat, action and cards.

The rows are the events of `View.history`, one for one, with the newest last.
"""

from typing import Any

import numpy as np
from numba import int64

from ...cards import CHALLENGE, DRAW, KEEP
from ..machine.compiler import inline
from ..machine.memory import record_viewer
from ..rules.state import NONE, State, seat_of

KINDS = (
    *("none", "play", "draw", "cut", "turn_up", "reshuffle"),
    *("name_colour", "challenge_upheld", "challenge_failed"),
)
_PLAY, _DRAW, _CUT, _TURN_UP, _RESHUFFLE, _NAME_COLOUR, _UPHELD, _FAILED = range(1, len(KINDS))
_row_at = record_viewer(np.dtype([("bytes", "<u4")]))


@inline
def _put(address: int, free: int, kind: int, seat: int, action: int, cards: int) -> int:
    """Write an event into the last of `free` rows, if there is one. Returns the rows left."""
    if free <= 0:
        return 0
    _row_at(address + 4 * (free - 1)).bytes = (
        kind | seat << 8 | action << 16 | min(cards, 255) << 24
    )
    return free - 1


@inline
def _relative(state: State, seat: int, viewer: int) -> int:
    return seat - viewer + (state.players if seat < viewer else 0)


@inline
def _put_rare_move(address: int, free: int, state: State, move: Any, viewer: int) -> int:
    """A move that is not just one play or one draw. Its events go in backwards."""
    seat, action = _relative(state, move.seat, viewer), int64(move.action)
    if action in (DRAW, CHALLENGE) or move.drawn:
        free = _put(address, free, _DRAW, _relative(state, move.drawer, viewer), DRAW, move.drawn)
    if move.reshuffled:
        free = _put(address, free, _RESHUFFLE, 0, 0, move.reshuffled)
    if action == DRAW:
        return free
    kind = _NAME_COLOUR if move.drawer == NONE else _PLAY
    if action == CHALLENGE:
        kind = _FAILED if move.drawer == move.seat else _UPHELD
    return _put(address, free, kind, seat, action, 0)


@inline
def encode_history(state: State, log: Any, viewer: int, address: int, rows: int) -> None:
    """Fill `rows` rows at `address`, from the last to the first."""
    free, position = rows, min(state.logged, len(log))
    while free and position > state.round_start:
        position -= 1
        move = log[np.uint64(position)]
        action, seat = int64(move.action), _relative(state, move.seat, viewer)
        is_rare = move.ended_round | (move.reshuffled != 0) | (move.drawer == NONE)
        if is_rare | (action == CHALLENGE) and action != KEEP:
            free = _put_rare_move(address, free, state, move, viewer)
        else:  # the next event overwrites a keep, which is quicker than a branch
            kind = _PLAY + (action == DRAW)
            free = _put(address, free, kind, seat, action, move.drawn) + (action == KEEP)
    free = _put(address, free, _TURN_UP, 0, state.first_top_card, 0)
    for seat in range(state.players - 1, -1, -1):
        card = seat_of(state, seat).cut_card
        if card != NONE:
            free = _put(address, free, _CUT, _relative(state, seat, viewer), card, 0)
    for row in range(free):
        _row_at(address + 4 * row).bytes = 0
