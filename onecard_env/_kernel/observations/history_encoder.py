"""Writing a round's last public events as rows of four bytes: kind, seat, action and cards.

The rows are the events of `View.history`, one for one, with the newest last.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64, types
from numba.extending import intrinsic

from ...cards import CHALLENGE, DRAW, KEEP
from ..machine.compiler import inline, subroutine
from ..machine.memory import keep_out_of_line, record_viewer, row_address
from ..machine.simd import repeat
from ..rules.state import MOVE, NONE, State, offset_of, seat_of

KINDS = (
    *("none", "play", "draw", "cut", "turn_up", "reshuffle"),
    *("name_colour", "challenge_upheld", "challenge_failed"),
)
_PLAY, _DRAW, CUT, TURN_UP, RESHUFFLE, _NAME_COLOUR, _UPHELD, _FAILED = range(1, len(KINDS))
_row_at = record_viewer(np.dtype([("bytes", "<u4")]))


# Where the fields of a `MOVE` lie, when it is read as one word.
_ACTION, _DRAWER, _ENDED, _DRAWN, _RESHUFFLED = (
    8 * offset_of(MOVE, name) for name in ("action", "drawer", "ended_round", "drawn", "reshuffled")
)
# Set in a move that names the opening colour, ends the round, draws over 255 cards or reshuffles.
_RARE = 0x80 << _DRAWER | 1 << _ENDED | 0xFF00 << _DRAWN | 0x7FFF << _RESHUFFLED
_AT_ONCE = 8


def _plain_moves_writer(width: int) -> Any:
    """A compiled function that turns `width` moves into rows at once, in vector registers.

    It returns whether each move was one play or one draw. If not, the rows must be written again.
    """
    words, rows = (ir.VectorType(ir.IntType(bits), width) for bits in (64, 32))

    @intrinsic
    def write(_typing: Any, _moves: Any, _rows: Any, _viewer: Any, _players: Any) -> Any:
        def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            moves = builder.load(builder.inttoptr(args[0], words.as_pointer()), align=1)
            viewer, players = (
                repeat(builder, builder.trunc(arg, rows.element), width) for arg in args[2:]
            )
            seat, action, drawn = (
                builder.and_(builder.trunc(builder.lshr(moves, words(bit)), rows), rows(0xFF))
                for bit in (0, _ACTION, _DRAWN)
            )
            seat = builder.sub(seat, viewer)
            seat = builder.add(seat, builder.and_(players, builder.ashr(seat, rows(31))))
            row = builder.select(
                builder.icmp_signed("==", action, rows(DRAW)), rows(_DRAW), rows(_PLAY)
            )
            for column, values in enumerate((seat, action, drawn), 1):
                row = builder.or_(row, builder.shl(values, rows(8 * column)))
            builder.store(row, builder.inttoptr(args[1], rows.as_pointer()), align=1)
            is_rare = builder.or_(
                builder.icmp_signed("!=", builder.and_(moves, words(_RARE)), words(0)),
                builder.icmp_signed(">=", action, rows(KEEP)),
            )
            flags = builder.bitcast(is_rare, ir.IntType(width))
            return builder.icmp_signed("==", flags, flags.type(0))

        return types.boolean(*[types.int64] * 4), emit

    return write


_write_one = _plain_moves_writer(1)
_write_several = _plain_moves_writer(_AT_ONCE)


@inline
def _put(address: int, free: int, kind: Any, seat: int, action: Any, cards: Any) -> int:
    """Write an event into the last of `free` rows, if there is one. Returns the rows left."""
    if free <= 0:
        return 0
    word = kind | seat << 8 | action << 16 | min(cards, 255) << 24
    _row_at(address + 4 * (free - 1)).bytes = word
    return free - 1


@inline
def _relative(seat: int, viewer: int, players: int) -> int:
    return seat - viewer + (players & (seat - viewer) >> 63)


@subroutine
def _put_rare_move(address: int, free: int, move: Any, viewer: int, players: int) -> int:
    """A move that is not just one play or one draw. Its events go in backwards."""
    keep_out_of_line()
    action = int64(move.action)
    none = int64(0)
    if action in (DRAW, CHALLENGE) or move.drawn:
        drawer = _relative(int64(move.drawer), viewer, players)
        free = _put(address, free, int64(_DRAW), drawer, int64(DRAW), int64(move.drawn))
    if move.reshuffled:
        free = _put(address, free, int64(RESHUFFLE), none, none, int64(move.reshuffled))
    if action in (DRAW, KEEP):
        return free
    kind = _NAME_COLOUR if move.drawer == NONE else _PLAY
    if action == CHALLENGE:
        kind = _FAILED if move.drawer == move.seat else _UPHELD
    return _put(address, free, kind, _relative(int64(move.seat), viewer, players), action, none)


@inline
def encode_history(state: State, log: Any, viewer: int, address: int, rows: int) -> None:
    """Fill `rows` rows at `address`, from the last to the first."""
    players = int64(state.players)
    first = state.round_start
    none = int64(0)
    free = rows
    position = min(state.logged, len(log))
    while (free > 0) & (position > first):
        moves_end = row_address(log, position - 1) + 8
        rows_end = address + 4 * free
        if min(free, position - first) >= _AT_ONCE and _write_several(
            moves_end - 8 * _AT_ONCE, rows_end - 4 * _AT_ONCE, viewer, players
        ):
            position -= _AT_ONCE
            free -= _AT_ONCE
        elif _write_one(moves_end - 8, rows_end - 4, viewer, players):
            position -= 1
            free -= 1
        else:
            position -= 1
            free = _put_rare_move(address, free, log[position], viewer, players)
    free = _put(address, free, int64(TURN_UP), none, int64(state.first_top_card), none)
    if free and not state.is_uno and state.round == 1:
        for seat in range(players - 1, -1, -1):
            card = int64(seat_of(state, seat).cut_card)
            if card != NONE:
                free = _put(address, free, int64(CUT), _relative(seat, viewer, players), card, none)
    for row in range(free):
        _row_at(address + 4 * row).bytes = 0
