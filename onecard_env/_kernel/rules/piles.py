"""Moving cards between the stock, the hands and the discard pile.

The stock is shuffled lazily: each draw takes a random card from it. The discard pile is not
stored, since it is every card that is neither hidden nor the top card.
"""

from typing import Any

import numpy as np
from numba import int64

from ..knowledge.evidence import note_reshuffle
from ..machine.compiler import inline, subroutine
from ..machine.memory import keep_out_of_line, record_viewer, row_address
from ..machine.rng import random_below
from .state import CARDS, Seat, State, seat_of, stock_of

_eight_cards_at = record_viewer(np.dtype([("cards", "i8")]))


@inline
def _append(stock: Any, size: int, card: int, copies: int) -> int:
    if copies <= 8 and size + 8 <= len(stock):  # eight are written sooner than a few are counted
        _eight_cards_at(row_address(stock, size)).cards = card * 0x0101010101010101
    else:
        for position in range(size, size + copies):
            stock[position] = card
    return size + copies


@inline
def add_to_stock(state: State, card: int, copies: int) -> None:
    state.stock_size = _append(stock_of(state), int64(state.stock_size), card, copies)


@inline
def fill_stock(state: State, counts: Any) -> None:
    """Make the stock hold so many copies of each card, sorted."""
    stock = stock_of(state)
    size = int64(0)
    for card in range(CARDS):
        size = _append(stock, size, card, int64(counts[card]))
    state.stock_size = size


@inline
def take_from_stock(state: State) -> Any:
    stock = stock_of(state)
    last = state.stock_size - 1
    if state.stock_ordered:
        state.stock_ordered -= 1
        position = last
    else:
        position = random_below(state, last + 1)
    card = int64(stock[position])
    stock[position] = stock[last]
    state.stock_size = last
    return card


@inline
def add_to_hand(seat: Seat, card: int) -> None:
    seat.counts[card] += 1
    seat.held |= 1 << card
    seat.size += 1


@inline
def take_from_hand(seat: Seat, card: int) -> None:
    seat.held ^= (seat.counts[card] == 1) << card
    seat.counts[card] -= 1
    seat.size -= 1


@inline
def show_from_stock(state: State) -> int:
    """Turn a card face up onto the discard pile."""
    card = take_from_stock(state)
    state.hidden[card] -= 1
    state.discard_size += 1
    return card


@inline
def return_to_stock(state: State, card: int) -> None:
    """Undo `show_from_stock`."""
    add_to_stock(state, card, int64(1))
    state.hidden[card] += 1
    state.discard_size -= 1


@subroutine
def _reshuffle(state: State) -> None:
    keep_out_of_line()
    note_reshuffle(state)
    for card in range(CARDS):
        discarded = int64(state.copies[card]) - int64(state.hidden[card]) - (card == state.top_card)
        add_to_stock(state, card, discarded)
        state.hidden[card] += discarded
    state.move.reshuffled = state.discard_size
    state.discard_size = 0


@inline
def cards_left(state: State) -> int:
    """How many can still be drawn."""
    return state.stock_size + state.discard_size * state.reshuffle


@inline
def draw_cards(state: State, drawer: int, count: int) -> int:
    """Draw `count` cards, or as many as there are. Returns the last one, if any.

    If there is none and no reshuffle, the game is over, and the caller must score it.
    """
    seat = seat_of(state, drawer)
    if count > state.stock_size:
        count = min(count, cards_left(state))
        state.is_over = count == 0 and not state.reshuffle
    card = 0
    for _ in range(count):
        if state.stock_size == 0:
            _reshuffle(state)
        card = take_from_stock(state)
        add_to_hand(seat, card)
        seat.drawn_since_reshuffle += 1
    state.move.drawer = drawer
    state.move.drawn = count
    return card
