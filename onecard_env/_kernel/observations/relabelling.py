"""Turning what the encoders wrote into a canonical frame, in place.

Values that are listed by card, suit or rank move to their places in the frame. A value that is
itself a card or a suit is mapped by `places`, the frame's inverse.
"""

from typing import Any

import numpy as np
from numba import int64

from ...cards import DRAW, WILD
from ..machine.compiler import inline, kernel, subroutine
from ..machine.memory import record_viewer, stack_copy
from ..rules.state import State
from .compact_layout import COMPACT, NO_SUIT
from .extended_layout import EXTENSION, MOVES
from .frame import RANKS, SUITS, map_action, map_card, map_rank, map_suit
from .history_encoder import CUT, RESHUFFLE, TURN_UP
from .vector_encoder import challenge_observation_at, one_card_observation_at, uno_observation_at
from .vector_layout import OBSERVATION, OPPONENTS

_compact_one_card_at = record_viewer(COMPACT["onecard"])
_compact_uno_at = record_viewer(COMPACT["uno"])
_compact_challenge_at = record_viewer(COMPACT["uno-challenge"])
_cards_at = record_viewer(np.dtype([("counts", "u1", WILD)]))
_uno_mask_at = record_viewer(np.dtype([("allowed", "u1", DRAW + 1 + 2 * SUITS)]))
_event_at = record_viewer(np.dtype([(name, "u1") for name in ("kind", "seat", "action", "cards")]))


@inline
def _move_cards(out: Any, usual: Any, frame: int) -> None:
    for suit in range(SUITS):
        first = RANKS * map_suit(frame, suit)
        for rank in range(RANKS):
            out[RANKS * suit + rank] = usual[first + map_rank(frame, rank)]


@inline
def _move_suits(out: Any, usual: Any, frame: int) -> None:
    for suit in range(SUITS):
        out[suit] = usual[map_suit(frame, suit)]


@inline
def _move_ranks(out: Any, usual: Any, frame: int) -> None:
    for rank in range(RANKS):
        out[rank] = usual[map_rank(frame, rank)]


@inline
def _move_wild_actions(out: Any, usual: Any, frame: int) -> None:
    for first in (DRAW + 1, DRAW + 1 + SUITS):
        for colour in range(SUITS):
            out[first + colour] = usual[first + map_suit(frame, colour)]


@inline
def _relabel_vector(out: Any, usual: Any, state: State, frame: int) -> None:
    _move_cards(out.hand, usual.hand, frame)
    _move_cards(out.unseen, usual.unseen, frame)
    _move_cards(out.legal, usual.legal, frame)
    _move_suits(out.suit, usual.suit, frame)
    _move_ranks(out.top_rank, usual.top_rank, frame)
    for row in range(min(state.players - 1, OPPONENTS)):
        _move_suits(out.lacks_suit[row], usual.lacks_suit[row], frame)
    for row in range(len(out.lacks_rank)):
        _move_ranks(out.lacks_rank[row], usual.lacks_rank[row], frame)


@kernel
def vector_one_card(state: State, frame: int, _places: int, address: int) -> None:
    out = one_card_observation_at(address)
    _relabel_vector(out, stack_copy(out), state, frame)


@kernel
def vector_uno(state: State, frame: int, _places: int, address: int) -> None:
    out = uno_observation_at(address)
    usual = stack_copy(out)
    _relabel_vector(out, usual, state, frame)
    _move_wild_actions(out.legal, usual.legal, frame)


@kernel
def vector_challenge(state: State, frame: int, _places: int, address: int) -> None:
    out = challenge_observation_at(address)
    usual = stack_copy(out)
    _relabel_vector(out, usual, state, frame)
    _move_wild_actions(out.legal, usual.legal, frame)
    _move_suits(out.colour_before, usual.colour_before, frame)
    for row in range(2 if state.was_challenged else 0):
        _move_suits(out.proved_colours[row], usual.proved_colours[row], frame)
        _move_cards(out.shown_hands[row], usual.shown_hands[row], frame)


def extended_relabeller(relabel_vector: Any, layout: str) -> Any:
    """The kernel for this layout, from that of its vector observation."""
    extension_at = record_viewer(EXTENSION[layout])
    start = OBSERVATION[layout].itemsize

    @kernel
    def relabel_extended(state: State, frame: int, places: int, address: int) -> None:
        relabel_vector(state, frame, places, address)
        out = extension_at(address + start)
        usual = stack_copy(out)
        _move_suits(out.own_lacks_suit, usual.own_lacks_suit, frame)
        _move_ranks(out.own_lacks_rank, usual.own_lacks_rank, frame)
        for row in range(MOVES):
            _move_suits(out.move_suit[row], usual.move_suit[row], frame)
            _move_ranks(out.move_rank[row], usual.move_rank[row], frame)
            _move_suits(out.suit_met[row], usual.suit_met[row], frame)
            _move_ranks(out.rank_met[row], usual.rank_met[row], frame)

    return relabel_extended


@inline
def _suit_or_none(places: int, suit: int) -> int:
    return NO_SUIT if suit == NO_SUIT else map_suit(places, suit)


@inline
def _relabel_compact(out: Any, usual: Any, frame: int, places: int) -> None:
    _move_cards(out.hand, usual.hand, frame)
    _move_cards(out.unseen, usual.unseen, frame)
    out.top_card = map_card(places, int64(usual.top_card))
    out.suit = _suit_or_none(places, int64(usual.suit))
    for row in range(len(out.ruled_out)):
        _move_suits(out.ruled_out[row], usual.ruled_out[row], frame)


@inline
def _relabel_compact_uno(out: Any, usual: Any, frame: int, places: int) -> None:
    _relabel_compact(out, usual, frame, places)
    if usual.drawn_card:
        out.drawn_card = 1 + map_card(places, int64(usual.drawn_card) - 1)


@kernel
def compact_one_card(_state: State, frame: int, places: int, address: int) -> None:
    out = _compact_one_card_at(address)
    _relabel_compact(out, stack_copy(out), frame, places)


@kernel
def compact_uno(_state: State, frame: int, places: int, address: int) -> None:
    out = _compact_uno_at(address)
    _relabel_compact_uno(out, stack_copy(out), frame, places)


@kernel
def compact_challenge(state: State, frame: int, places: int, address: int) -> None:
    out = _compact_challenge_at(address)
    usual = stack_copy(out)
    _relabel_compact_uno(out, usual, frame, places)
    out.colour_before = _suit_or_none(places, int64(usual.colour_before))
    if state.was_challenged:
        _move_cards(out.shown_hands, usual.shown_hands, frame)


@subroutine
def relabel_hand(frame: int, address: int) -> None:
    """A byte for each card."""
    out = _cards_at(address)
    _move_cards(out.counts, stack_copy(out).counts, frame)


@inline
def relabel_mask(state: State, frame: int, address: int) -> None:
    """A byte for each action."""
    relabel_hand(frame, address)
    if state.is_uno:
        out = _uno_mask_at(address)
        _move_wild_actions(out.allowed, stack_copy(out).allowed, frame)


@subroutine
def relabel_history(places: int, address: int, rows: int) -> None:
    for row in range(rows):
        event = _event_at(address + 4 * row)
        if event.kind == CUT or event.kind == TURN_UP:
            event.action = map_card(places, int64(event.action))
        elif event.kind and event.kind != RESHUFFLE:
            event.action = map_action(places, int64(event.action))


@inline
def list_real_actions(frame: int, out: Any) -> None:
    """Fill `out`, of shape ``[actions]``, with the real id of each canonical action."""
    for suit in range(SUITS):
        first = RANKS * map_suit(frame, suit)
        for rank in range(RANKS):
            out[RANKS * suit + rank] = first + map_rank(frame, rank)
    for action in range(DRAW, len(out)):
        out[action] = map_action(frame, action)
