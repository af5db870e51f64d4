"""Writing a seat's compact observation. Nothing here reads another seat's cards."""

from typing import Any

import numpy as np

from ..knowledge.evidence import SUIT_LANE
from ..machine.bits import either
from ..machine.compiler import inline, kernel
from ..machine.memory import address_of, clear, record_viewer, row_address
from ..machine.simd import copy_field, load_at, minimum, store, store_difference
from ..rules.state import (
    LANES,
    NONE,
    SEAT,
    Seat,
    State,
    offset_of,
    seat_after,
    seat_before,
    seat_of,
    shown_of,
    side_of,
)
from .compact_layout import COMPACT, MOST, MOST_SHOWN, NO_SUIT
from .vector_encoder import next_listed
from .vector_layout import OPPONENTS

_one_card_at = record_viewer(COMPACT["onecard"])
_uno_at = record_viewer(COMPACT["uno"])
_challenge_at = record_viewer(COMPACT["uno-challenge"])
_suits_at = record_viewer(np.dtype([("counts", "u1", 4)]))
_SUITS_RULED_OUT = offset_of(SEAT, "ruled_out") + SUIT_LANE


@inline
def _store_score(field: Any, score: int) -> None:
    points = min(abs(score), 0xFFFF)
    field[0] = points >> 8
    field[1] = points & 0xFF


@inline
def _store_ruled_out(out: Any, row: int, seat: Seat) -> None:
    source = _suits_at(address_of(seat) + _SUITS_RULED_OUT)
    copy_field(_suits_at(row_address(out.ruled_out, row)).counts, source.counts)


@inline
def _encode_shared(out: Any, state: State, viewer: int) -> None:
    own = seat_of(state, viewer)
    index = seat_after(state, viewer)
    following = seat_of(state, index)
    previous = seat_of(state, seat_before(state, viewer))
    copy_field(out.hand, own.counts)
    store_difference(out.unseen, state.hidden, own.counts)
    out.top_card = state.top_card
    out.suit = NO_SUIT if state.naming_colour else state.suit
    out.pending_draw = min(state.pending_draw, MOST)
    out.stock_size = min(state.stock_size, MOST)
    out.players = state.players
    out.direction = state.direction > 0
    out.rounds_left = min(max(state.rounds - state.round, 0), MOST)

    clear(out.hand_sizes)
    clear(out.ruled_out)
    _store_ruled_out(out, 0, following)
    _store_ruled_out(out, 1, previous)
    best_other = following.score
    out.hand_sizes[0] = min(following.size, MOST)
    if state.players > 2:
        for row in range(1, min(state.players - 1, OPPONENTS)):
            index = next_listed(state, viewer, index, row)
            other = seat_of(state, index)
            best_other = max(best_other, other.score)
            out.hand_sizes[row] = min(other.size, MOST)
            if row == 1 and len(out.ruled_out) > 2:
                _store_ruled_out(out, 2, other)
    if state.players > OPPONENTS + 1:  # some seats are not listed
        index = viewer
        for _ in range(state.players - 1):  # by seat number, it would overflow a GPU's registers
            index = seat_after(state, index)
            best_other = max(best_other, seat_of(state, index).score)
    clear(out.score)
    clear(out.best_other_score)
    if own.score | best_other:
        _store_score(out.score, own.score)
        _store_score(out.best_other_score, best_other)


@inline
def _encode_any_uno(out: Any, state: State, viewer: int) -> None:
    _encode_shared(out, state, viewer)
    out.drawn_card = (state.drawn_card + 1) * (viewer == state.current_player)


@inline
def _shown_in(state: State, holder: int, viewer: int) -> Any:
    start = LANES * side_of(state, holder, viewer)
    return minimum(load_at(shown_of(state, holder).counts, start, LANES), MOST_SHOWN)


@kernel
def encode_one_card(state: State, viewer: int, _legal: int, address: int) -> None:
    out = _one_card_at(address)
    _encode_shared(out, state, viewer)
    out.attack_rank = either(state.attack_rank == NONE, 0, state.attack_rank + 2)


@kernel
def encode_uno(state: State, viewer: int, _legal: int, address: int) -> None:
    _encode_any_uno(_uno_at(address), state, viewer)


@kernel
def encode_challenge(state: State, viewer: int, _legal: int, address: int) -> None:
    out = _challenge_at(address)
    _encode_any_uno(out, state, viewer)
    out.colour_before = NO_SUIT if state.suit_before == NONE else state.suit_before
    if not state.was_challenged:
        clear(out.shown_hands)
        return
    following = _shown_in(state, seat_after(state, viewer), viewer)
    previous = _shown_in(state, seat_before(state, viewer), viewer)
    store(out.shown_hands, following + previous * ((MOST_SHOWN + 1) * (state.players > 2)))
