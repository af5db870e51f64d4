"""The rules with chance in the open, for walking a game's tree. It needs a game without reshuffles.

A *move* here is a string of bytes: an action, or `DEAL` plus the starter, and then `CARD` plus each
card that it takes from the stock. How many those are shows only by trying it.
"""

from typing import Any

from numba import int64, uint64

from ...cards import WILD_DRAW_FOUR
from ..machine.compiler import inline, kernel, subroutine
from .legal import find_legal_actions
from .moves import step
from .rounds import deal_from_stock, gather_pack, reset_game
from .state import CARDS, State, copy_into, stack_game_buffer, state_in, stock_of

CARD = 64
DEAL = 128


@inline
def _stack_stock(state: State, move: Any) -> None:
    """Let the move's cards be the next to be drawn."""
    stock = stock_of(state)
    for number in range(1, len(move)):
        place = state.stock_size - number
        card = move[number] - CARD
        for other in range(place):
            if stock[other] == card:
                stock[other] = stock[place]
                stock[place] = card
                break
    state.stock_ordered = len(move) - 1


@subroutine
def try_move(state: State, move: Any) -> int:
    """Make the move. Returns 0 if it needed more cards, and then the game is spoilt.

    A deal returns the set of seats that may start after it.
    """
    if move[0] < DEAL:
        _stack_stock(state, move)
        step(state, int64(move[0]))
        return int64(state.move.drawn < len(move))
    reset_game(state, uint64(0))
    gather_pack(state)
    _stack_stock(state, move)
    starters = deal_from_stock(state, int64(move[0] - DEAL))
    find_legal_actions(state)
    had_enough = state.pack_size - state.stock_size < len(move)
    return starters if had_enough else 0


@subroutine
def count_next_cards(before: State, move: Any, counts: Any) -> None:
    """The copies of each card that may come next, in a move that needs more."""
    is_deal = move[0] >= DEAL
    for card in range(CARDS):
        counts[card] = before.copies[card] if is_deal else 0
    if not is_deal:
        for place in range(before.stock_size):
            counts[stock_of(before)[place]] += 1
    for number in range(1, len(move)):
        counts[move[number] - CARD] -= 1
    is_turning_up = is_deal and len(move) > before.players * before.initial_cards
    if is_turning_up and before.opening_effects:
        counts[WILD_DRAW_FOUR] = 0  # it would go back into the stock


@kernel
def prepare_move(rows: Any, move: Any, counts: Any) -> int:
    """Returns what `try_move` does. A whole deal is made, and a whole action is ready to be
    played. Otherwise the game stays as it is, and `counts` has the cards that may come next.
    """
    state = state_in(rows, 0)
    trial = copy_into(stack_game_buffer(), state)
    starters = try_move(trial, move)
    if not starters:
        count_next_cards(state, move, counts)
    elif move[0] >= DEAL:
        copy_into(state, trial)
    else:
        _stack_stock(state, move)
    return starters
