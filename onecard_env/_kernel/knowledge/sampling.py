"""Hiding what a seat may not know, and dealing it afresh in agreement with what it does."""

from typing import Any

import numpy as np
from numba import int64

from ...cards import KEEP
from ..machine.bits import has_bit
from ..machine.compiler import inline, subroutine
from ..machine.memory import clear, record_maker
from ..machine.rng import derive, random_below
from ..machine.simd import above, load
from ..rules.card_sets import ALL_CARDS, cards_of_suit
from ..rules.legal import find_legal_actions
from ..rules.piles import add_to_hand, fill_stock
from ..rules.rounds import SAMPLE_PURPOSE, seed_game
from ..rules.state import CARDS, LANES, MAX_PACK, NONE, State, seat_of, shown_of, side_of, stock_of
from .evidence import shown_cards

_PINNED = 64  # added to a card that is known to be in some hand

# The unseen cards in their places: each other hand from oldest to newest, and then the stock.
_new_deal = record_maker(
    np.dtype(
        [
            ("rng", "u8"),
            ("hand_places", "i8"),
            ("places", "i8"),
            ("allowed", "i8", MAX_PACK),  # the set of cards that a place in a hand may hold
            ("cards", "i2", MAX_PACK),
            ("misfit_count", "i8"),
            ("misfits", "i2", MAX_PACK),  # the places whose first card did not fit
            ("queue", "i2", 2 * _PINNED),
            ("came_from", "i2", MAX_PACK),
            ("searched", "u1", 2 * _PINNED),
            ("stock_counts", "i2", LANES),
        ],
        align=True,
    )
)


@inline
def _hide_shown(state: State, holder: int, viewer: int) -> None:
    shown = shown_of(state, holder)
    for side in range(2):
        if side != side_of(state, holder, viewer):
            for card in range(CARDS):
                shown.counts[side, card] = 0


@subroutine
def redact(state: State, viewer: int) -> None:
    """Erase, in place, everything that the viewer may not know."""
    stock = stock_of(state)
    for position in range(len(stock)):
        stock[position] = 0
    state.rng = state.seed = state.stock_ordered = state.logged = state.round_start = 0
    state.keeps_whole_log = False
    state.refused_action = 0
    clear(state.move)
    if viewer != state.current_player:
        state.legal = 0
        state.drawn_card = NONE
    for index in range(state.players):
        seat = seat_of(state, index)
        seat.rng = seat.rng_seed = seat.paid = 0
        if index != viewer:
            seat.held = seat.absent_at_reshuffle = 0
            clear(seat.counts)
            clear(seat.known_elsewhere)
            if state.was_challenged:
                _hide_shown(state, index, viewer)


@inline
def _fits(deal: Any, card: int, place: int) -> bool:
    if place >= deal.hand_places:
        return card < _PINNED
    return has_bit(deal.allowed[place], card % _PINNED)


@inline
def _swap(deal: Any, first: int, second: int) -> None:
    deal.cards[first], deal.cards[second] = deal.cards[second], deal.cards[first]


@inline
def _copies_shown(state: State, viewer: int, card: int) -> int:
    copies = 0
    for holder in range(state.players if state.was_challenged else 0):
        copies += shown_cards(state, holder, viewer, card)
    return copies


@inline
def _size_shown(state: State, holder: int, viewer: int) -> int:
    size = 0
    for card in range(CARDS if state.was_challenged else 0):
        size += shown_cards(state, holder, viewer, card)
    return size


@subroutine
def _lay_out(deal: Any, state: State, viewer: int) -> None:
    """List the unseen cards, and what each place in the other hands may hold.

    Cards that a challenge showed to the viewer are a hand's oldest, and get no place here.
    """
    own = seat_of(state, viewer)
    deal.places = deal.hand_places = 0
    for card in range(CARDS):
        for copy in range(
            _copies_shown(state, viewer, card), int64(state.hidden[card]) - int64(own.counts[card])
        ):
            deal.cards[deal.places] = card + _PINNED * (copy < own.known_elsewhere[card])
            deal.places += 1
    for index in range(state.players):
        if index == viewer:
            continue
        seat = seat_of(state, index)
        ruled_out = load(seat.ruled_out, LANES)
        for age in range(_size_shown(state, index, viewer), seat.size):
            allowed = ALL_CARDS & ~above(ruled_out, age)
            if age < seat.size - seat.drawn_since_reshuffle:
                allowed &= ~own.absent_at_reshuffle
            if state.deciding and index == state.current_player and age == seat.size - 1:
                allowed &= state.playable
            deal.allowed[deal.hand_places] = allowed
            deal.hand_places += 1


@inline
def _first_misfit_for(deal: Any, card: int, first: int) -> int:
    """The first place that the card fits, among the ``misfits[first:]`` that are left."""
    for index in range(first, deal.misfit_count):
        place = int64(deal.misfits[index])
        if _fits(deal, card, place) and not _fits(deal, deal.cards[place], place):
            return place
    return NONE


@subroutine
def _rehouse(deal: Any, misfit: int) -> None:
    """Move ``misfits[misfit]`` along a shortest chain of places that ends at a misfit's place.

    This is an augmenting path of bipartite matching: the true deal fits, so there always is one.
    Copies of a card reach the same places, so the search takes only the first of each.
    """
    start = last = int64(deal.misfits[misfit])
    clear(deal.searched)
    deal.queue[0] = start
    deal.searched[deal.cards[start]] = True
    queued = 1
    visited = 0
    end = _first_misfit_for(deal, int64(deal.cards[start]), misfit)
    while end == NONE:
        if visited == queued:
            raise ValueError("no deal agrees with this view")
        source = deal.queue[visited]
        visited += 1
        for place in range(deal.places):
            card = int64(deal.cards[place])
            if not deal.searched[card] and _fits(deal, deal.cards[source], place):
                deal.queue[queued] = place
                deal.searched[card] = True
                deal.came_from[place] = source
                queued += 1
                last = place
                end = _first_misfit_for(deal, card, misfit)
                if end != NONE:
                    break
    deal.came_from[end] = last
    place = end
    while deal.came_from[place] != start:
        _swap(deal, place, deal.came_from[place])
        place = deal.came_from[place]
    if end != start:
        _swap(deal, place, start)


@subroutine
def _shuffle(deal: Any) -> None:
    """Put every card in a place that it fits, at random."""
    for place in range(deal.hand_places):
        for _ in range(16):
            _swap(deal, place, place + random_below(deal, deal.places - place))
            if _fits(deal, deal.cards[place], place):
                break
    deal.misfit_count = 0
    for place in range(deal.places):
        deal.misfits[deal.misfit_count] = place
        deal.misfit_count += not _fits(deal, deal.cards[place], place)
    for misfit in range(deal.misfit_count):
        place = deal.misfits[misfit]
        while not _fits(deal, deal.cards[place], place):
            _rehouse(deal, misfit)
    # Filling places in turn favours the early ones. Random swaps even that out.
    for sweep in range(4):
        for place in range(deal.hand_places):
            other = random_below(deal, deal.hand_places if sweep % 2 else deal.places)
            if _fits(deal, deal.cards[place], other) and _fits(deal, deal.cards[other], place):
                _swap(deal, place, other)


@subroutine
def _hand_out(deal: Any, state: State, viewer: int) -> None:
    place = 0
    for index in range(state.players):
        if index == viewer:
            continue
        seat = seat_of(state, index)
        size = seat.size
        seat.held = seat.size = 0
        clear(seat.counts)
        for card in range(CARDS if state.was_challenged else 0):
            for _ in range(shown_cards(state, index, viewer, card)):
                add_to_hand(seat, card)
        while seat.size < size:
            add_to_hand(seat, deal.cards[place] % _PINNED)
            place += 1
        if state.deciding and index == state.current_player:
            state.drawn_card = deal.cards[place - 1] % _PINNED
    clear(deal.stock_counts)
    for place in range(deal.hand_places, deal.places):
        deal.stock_counts[deal.cards[place]] += 1
    fill_stock(state, deal.stock_counts)  # sorted, so a position and a seed fix the whole game
    find_legal_actions(state)


@inline
def agrees_with_verdicts(state: State) -> bool:
    """Whether each hand has the colours that upheld challenges proved it to have."""
    for index in range(state.players if state.was_challenged else 0):
        for suit in range(4):
            is_proved = has_bit(int64(shown_of(state, index).proved_suits), suit)
            if is_proved and not seat_of(state, index).held & cards_of_suit(suit):
                return False
    return True


@subroutine
def resample(state: State, viewer: int, seed: Any) -> None:
    """Turn a redacted state, in place, into a complete game that agrees with it."""
    deal = _new_deal()
    deal.rng = derive(seed, SAMPLE_PURPOSE)
    seed_game(state, seed)
    _lay_out(deal, state, viewer)
    # Two conditions depend on a whole hand, so a deal that breaks one is done again: the verdicts,
    # and that a wild draw four which was just drawn and is being decided on must be playable.
    for _ in range(1000):
        _shuffle(deal)
        _hand_out(deal, state, viewer)
        if state.legal != 1 << KEEP and agrees_with_verdicts(state):
            break
