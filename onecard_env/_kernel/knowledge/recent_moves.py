"""Each seat's last eight public moves of the round, for agents that read an opponent's choices.

They are packed in the two words of ``seat.recent_moves``, newest first, in 16 bits each::

    bits  0-5   the action + 1; 0 where there is no move
    bits  6-7   the suit that was in force
    bits  8-11  the rank of the top card, or UNDER_ATTACK
    bits 12-15  the size of the hand before the move, at most 15, or JUST_DRAWN

A keep is not stored, because other seats cannot see it.
"""

from numba import int64

from ...cards import KEEP
from ..machine.bits import either
from ..machine.compiler import inline
from ..rules.card_sets import RANK_OF_CARD
from ..rules.state import Seat, State

RECENT_MOVES = 8
UNDER_ATTACK = 15
JUST_DRAWN = 0  # the move played the card that the seat had just drawn


@inline
def pack_move(action: int, suit: int, rank: int, size: int) -> int:
    return action + 1 | (suit & 3) << 6 | rank << 8 | min(size, 15) << 12


@inline
def note_move(state: State, seat: Seat, action: int) -> None:
    """Call this before the action changes the game."""
    if state.unobserved or action == KEEP:
        return
    rank = either(state.pending_draw != 0, UNDER_ATTACK, RANK_OF_CARD[state.top_card])
    size = seat.size * (not state.deciding)  # JUST_DRAWN is 0
    newer = seat.recent_moves[0]
    older = seat.recent_moves[1]
    seat.recent_moves[0] = newer << 16 | pack_move(action, int64(state.suit), rank, size)
    seat.recent_moves[1] = older << 16 | newer >> 48 & 0xFFFF


@inline
def recent_move(seat: Seat, age: int) -> tuple[int, int, int, int]:
    """The action (-1 for none), suit, rank and size of the move `age` moves before the newest."""
    move = seat.recent_moves[age >> 2] >> 16 * (age & 3)
    return (move & 63) - 1, move >> 6 & 3, move >> 8 & 15, move >> 12 & 15
