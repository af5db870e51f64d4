"""Writing a seat's observation and mask. Nothing here reads another seat's cards."""

from typing import Any

import numpy as np
from numba import float32

from ...cards import DRAW
from ..machine.bits import either
from ..machine.compiler import inline, kernel
from ..machine.memory import clear, record_viewer, row_address
from ..machine.simd import load, load_at, minimum, store, store_bits, store_row
from ..rules.card_sets import RANK_OF_CARD
from ..rules.state import (
    LANES,
    NONE,
    Seat,
    State,
    seat_after,
    seat_before,
    seat_of,
    shown_of,
    side_of,
)
from .vector_layout import (
    BEHIND,
    CARD_UNIT,
    CLIP,
    OBSERVATION,
    ONE_CARD_POINT_UNIT,
    OPPONENTS,
    PLAYER_UNIT,
    ROUND_UNIT,
    STOCK_UNIT,
    UNO_POINT_UNIT,
)

one_card_observation_at = record_viewer(OBSERVATION["onecard"])
uno_observation_at = record_viewer(OBSERVATION["uno"])
challenge_observation_at = record_viewer(OBSERVATION["uno-challenge"])
_HALF_MASK = 32
_half_mask_at = record_viewer(np.dtype([("allowed", "i1", _HALF_MASK)]))


@inline
def mask_bits(state: State, viewer: int) -> int:
    """The viewer's legal actions; after the end, the draw, so that a mask is never empty."""
    if state.is_over:
        return 1 << DRAW
    return state.legal if viewer == state.current_player else 0


@inline
def _clipped(value: Any) -> Any:
    return min(max(float32(value), float32(-CLIP)), float32(CLIP))


@inline
def _per_card(seat: Seat) -> Any:
    return float32(1) / float32(max(seat.size, 1))


@inline
def lacking_suits(seat: Seat) -> Any:
    """A lane for each suit: the estimated share of the hand that is not of it."""
    return minimum(load(seat.lacks_suit, 4) * _per_card(seat), 1)


@inline
def lacking_ranks(seat: Seat) -> Any:
    return minimum(load(seat.lacks_rank, 16) * _per_card(seat), 1)


@inline
def _encode_shared(out: Any, state: State, viewer: int, legal: int, is_uno: bool) -> None:
    own = seat_of(state, viewer)
    per_point = float32(1 / (UNO_POINT_UNIT if is_uno else ONE_CARD_POINT_UNIT))
    hand = load(own.counts, LANES)
    store(out.hand, hand)
    per_deck = float32(1) / float32(state.decks)
    store(out.unseen, minimum((load(state.hidden, LANES) - hand) * per_deck, 4 if is_uno else 1))
    store_bits(out.legal, legal)
    store_bits(out.suit, (not state.naming_colour) << state.suit)
    store_bits(out.top_rank, 1 << RANK_OF_CARD[state.top_card])
    out.pending_draw = float32(state.pending_draw) / float32(CARD_UNIT)
    out.hand_size = float32(own.size) / float32(CARD_UNIT)
    out.score = _clipped(float32(own.score) * per_point)
    out.rounds_left = _clipped(float32(max(state.rounds - state.round, 0)) / float32(ROUND_UNIT))
    out.turns_used = float32(state.turns) / float32(state.turn_limit)
    out.stock_size = float32(state.stock_size) / float32(STOCK_UNIT)
    out.players = float32(state.players) / float32(PLAYER_UNIT)
    out.decks = float32(state.decks) / float32(2)
    out.free_draw = state.free_draw
    out.stacking = state.stacking

    clear(out.hand_sizes)
    clear(out.score_gaps)
    clear(out.lacks_suit)
    previous = seat_before(state, viewer)
    index = viewer
    for row in range(min(state.players - 1, OPPONENTS)):
        index = next_listed(state, viewer, index, row)
        other = seat_of(state, index)
        out.hand_sizes[row] = float32(other.size) / float32(CARD_UNIT)
        out.score_gaps[row] = _clipped(float32(other.score - own.score) * per_point)
        store_row(out.lacks_suit, row, lacking_suits(other))

    following = seat_after(state, viewer)
    store_row(out.lacks_rank, 0, lacking_ranks(seat_of(state, following)))
    if state.players > 2:
        store_row(out.lacks_rank, 1, lacking_ranks(seat_of(state, seat_after(state, following))))
    else:
        store_row(out.lacks_rank, 1, hand * 0)
    store_row(out.lacks_rank, 2, lacking_ranks(seat_of(state, previous)))


@inline
def next_listed(state: State, viewer: int, seat: int, row: int) -> int:
    """The opponent in this row, after `seat`. At a large table, the last rows are those behind."""
    if row == OPPONENTS - BEHIND and state.players > OPPONENTS + 1:
        return seat_before(state, seat_before(state, viewer))
    return seat_after(state, seat)


@kernel
def encode_one_card(state: State, viewer: int, legal: int, address: int) -> None:
    """Write the viewer's observation, with the set `legal` as its mask, at `address`."""
    out = one_card_observation_at(address)
    _encode_shared(out, state, viewer, legal, False)
    store_bits(out.attack_rank, either(state.attack_rank == NONE, 0, 1 << (state.attack_rank & 1)))


@inline
def _encode_any_uno(out: Any, state: State, viewer: int, legal: int) -> None:
    _encode_shared(out, state, viewer, legal, True)
    short = max(state.target_score - seat_of(state, viewer).score, 0)
    out.target_gap = _clipped(short / UNO_POINT_UNIT)


@kernel
def encode_uno(state: State, viewer: int, legal: int, address: int) -> None:
    _encode_any_uno(uno_observation_at(address), state, viewer, legal)


@kernel
def encode_challenge(state: State, viewer: int, legal: int, address: int) -> None:
    out = challenge_observation_at(address)
    _encode_any_uno(out, state, viewer, legal)
    store_bits(out.colour_before, 0 if state.suit_before == NONE else 1 << state.suit_before)
    if not state.was_challenged:
        clear(out.proved_colours)
        clear(out.shown_hands)
        return
    proved = 0
    for row in range(2):
        holder = seat_before(state, viewer) if row else seat_after(state, viewer)
        shown = shown_of(state, holder)
        counts = load_at(shown.counts, LANES * side_of(state, holder, viewer), LANES)
        store_row(out.shown_hands, row, counts)
        proved |= shown.proved_suits << 4 * row
    store_bits(out.proved_colours, proved)


@inline
def encode(state: State, viewer: int, legal: int, address: int) -> None:
    """The observation in the game's basic layout, which leaves challenges out."""
    if state.is_uno:
        encode_uno(state, viewer, legal, address)
    else:
        encode_one_card(state, viewer, legal, address)


@inline
def encode_mask(masks: Any, row: int, legal: int) -> None:
    """Write a mask of 32 to 64 actions, as two halves that may overlap."""
    address = row_address(masks, row)
    second = masks.shape[1] - _HALF_MASK
    store_bits(_half_mask_at(address).allowed, legal)
    store_bits(_half_mask_at(address + second).allowed, legal >> second)
