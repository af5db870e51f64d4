"""Writing the extended observation. All that it adds is public."""

from typing import Any

from numba import float32, int64

from ...cards import CHALLENGE, DRAW
from ..knowledge.recent_moves import JUST_DRAWN, UNDER_ATTACK, recent_move
from ..machine.compiler import inline, kernel
from ..machine.memory import clear, record_viewer
from ..machine.simd import store
from ..rules.card_sets import CARD_OF_ACTION, RANK_OF_CARD, SUIT_OF_ACTION
from ..rules.state import Seat, State, seat_after, seat_before, seat_of
from .extended_layout import (
    CHALLENGING,
    DRAWING,
    EXTENSION,
    NEXT_MOVES,
    OWN_MOVES,
    PLAY,
    PLAY_OF_DRAWN,
    PREVIOUS_MOVES,
)
from .vector_encoder import lacking_ranks, lacking_suits
from .vector_layout import CARD_UNIT, OBSERVATION


@inline
def _encode_moves(out: Any, first_row: int, count: int, seat: Seat) -> None:
    for age in range(count):
        action, suit, rank, size = recent_move(seat, age)
        if action < 0:
            return
        row = first_row + age
        if action == DRAW:
            out.move_kind[row, DRAWING] = 1
        elif action == CHALLENGE:
            out.move_kind[row, CHALLENGING] = 1
        else:
            out.move_kind[row, PLAY_OF_DRAWN if size == JUST_DRAWN else PLAY] = 1
            out.move_suit[row, SUIT_OF_ACTION[action]] = 1
            out.move_rank[row, RANK_OF_CARD[CARD_OF_ACTION[action]]] = 1
        out.suit_met[row, suit] = 1
        if rank != UNDER_ATTACK:
            out.rank_met[row, rank] = 1
        out.cards_held[row] = float32(size) / float32(CARD_UNIT)


@inline
def _encode_extension(out: Any, state: State, viewer: int) -> None:
    own = seat_of(state, viewer)
    clear(out)
    out.direction = state.direction > 0
    store(out.own_lacks_suit, lacking_suits(own))
    store(out.own_lacks_rank, lacking_ranks(own))
    following = seat_of(state, seat_after(state, viewer))
    _encode_moves(out, int64(0), int64(NEXT_MOVES), following)
    if state.players > 2:
        previous = seat_of(state, seat_before(state, viewer))
        _encode_moves(out, int64(NEXT_MOVES), int64(PREVIOUS_MOVES), previous)
    _encode_moves(out, int64(NEXT_MOVES + PREVIOUS_MOVES), int64(OWN_MOVES), own)


def extended_encoder(encode_vector: Any, layout: str) -> Any:
    """The kernel for this layout, from that of its vector observation."""
    extension_at = record_viewer(EXTENSION[layout])
    start = OBSERVATION[layout].itemsize

    @kernel
    def encode_extended(state: State, viewer: int, legal: int, address: int) -> None:
        encode_vector(state, viewer, legal, address)
        _encode_extension(extension_at(address + start), state, viewer)

    return encode_extended
