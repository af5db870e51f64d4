"""Dealing a round, scoring it, and ending the game."""

from typing import Any

from numba import int64

from ...cards import WILD, WILD_DRAW_FOUR
from ..machine.bits import count_bits, has_bit, lowest_bit, nth_bit, without_lowest
from ..machine.compiler import inline, subroutine
from ..machine.memory import clear, keep_out_of_line
from ..machine.rng import derive, random_below
from ..machine.simd import copy_field
from .card_sets import RANK_OF_CARD, SKIP, SUIT_OF_ACTION, UNO_POINTS
from .effects import effect_of
from .legal import find_legal_actions
from .piles import (
    add_to_hand,
    fill_stock,
    return_to_stock,
    show_from_stock,
    take_from_stock,
)
from .state import NONE, State, seat_after, seat_of, shown_of

# What a game's seed is used for. Round r is shuffled by purpose r, so that its deal does not
# depend on how the rounds before it were played.
SEAT_PURPOSE = -100
LEARNER_PURPOSE = -1
NEXT_GAME_PURPOSE = -2
SAMPLE_PURPOSE = -3
POOL_PURPOSE = -200  # and upward, one for each place at the table
SUGGESTION_PURPOSE = -1000  # and downward, one for each step of an episode


@subroutine
def seed_game(state: State, seed: Any) -> None:
    """Key the shuffles from here on, and each seat's choices, on `seed`."""
    state.seed = seed
    state.rng = derive(seed, state.round)
    seed_agents(state, seed)


@inline
def seed_agents(state: State, seed: Any) -> None:
    for index in range(state.players):
        seat = seat_of(state, index)
        seat.rng = seat.rng_seed = derive(seed, SEAT_PURPOSE + index)


@subroutine
def start_game(state: State, seed: Any) -> None:
    reset_game(state, seed)
    _deal(state)
    find_legal_actions(state)


@inline
def reset_game(state: State, seed: Any) -> None:
    state.round = 1
    state.is_over = state.truncated = False
    state.winners = state.logged = state.round_start = 0
    clear(state.move)
    for index in range(state.players):
        seat = seat_of(state, index)
        seat.score = seat.paid = seat.round_points = 0
    seed_game(state, seed)


@subroutine
def _deal(state: State) -> None:
    """Set up the round; after round 1, ``starter`` must be chosen already."""
    keep_out_of_line()
    gather_pack(state)
    deal_from_stock(state, int64(NONE))


@inline
def gather_pack(state: State) -> None:
    state.turns = state.stock_size = state.stock_ordered = state.discard_size = 0
    state.pending_draw = 0
    state.attack_rank = state.drawn_card = state.suit_before = NONE
    if state.was_challenged:
        for index in range(state.players):
            clear(shown_of(state, index))
    state.deciding = state.was_reshuffled = state.was_challenged = False
    state.direction = 1
    copy_field(state.hidden, state.copies)
    fill_stock(state, state.copies)


@inline
def deal_from_stock(state: State, starter: int) -> int:
    """Returns the set of seats that may start round 1. Chance picks one if `starter` is NONE."""
    for index in range(state.players):
        seat = seat_of(state, index)
        seat.held = seat.size = seat.absent_at_reshuffle = seat.drawn_since_reshuffle = 0
        seat.cut_card = NONE
        clear(seat.counts)
        clear(seat.recent_moves)
        clear(seat.ruled_out)
        clear(seat.lacks_suit)
        clear(seat.lacks_rank)
        clear(seat.known_elsewhere)
        for _ in range(state.initial_cards):
            add_to_hand(seat, take_from_stock(state))
    starters = (1 << state.players) - 1
    if state.round == 1:
        starters = starters if state.is_uno else _cut(state)
        chosen = nth_bit(starters, random_below(state, count_bits(starters)))
        state.starter = chosen if starter == NONE else starter
    top_card = show_from_stock(state)
    while state.is_uno and not _may_open(state, top_card):
        if state.opening_effects:
            return_to_stock(state, top_card)
        top_card = show_from_stock(state)
    state.discard_size -= 1
    state.top_card = state.first_top_card = top_card
    state.suit = SUIT_OF_ACTION[top_card] if top_card < WILD else 0
    state.naming_colour = top_card == WILD
    state.current_player = state.starter
    if state.opening_effects:
        _apply_opening_effect(state)
    note_opening(state)
    return starters


@inline
def note_opening(state: State) -> None:
    opening = state.opening
    opening.turns = state.turns
    opening.pending_draw = state.pending_draw
    opening.suit = state.suit
    opening.suit_before = state.suit_before
    opening.attack_rank = state.attack_rank
    opening.direction = state.direction
    opening.current_player = state.current_player
    opening.deciding = state.deciding
    opening.naming_colour = state.naming_colour


@inline
def _may_open(state: State, card: int) -> bool:
    """Whether this UNO card may be a round's first top card."""
    return card != WILD_DRAW_FOUR if state.opening_effects else RANK_OF_CARD[card] < SKIP


@inline
def _apply_opening_effect(state: State) -> None:
    effect = effect_of(state.is_uno, int64(state.top_card))
    if effect.reverses:
        state.direction = -1
    if effect.reverses or effect.skips:  # after a Reverse, that is the dealer
        state.current_player = seat_after(state, int64(state.starter))
    if effect.attack:
        state.pending_draw = effect.attack
        state.attack_rank = RANK_OF_CARD[state.top_card]


@inline
def _with_contender(leaders: int, seat: int, lead: int) -> int:
    """The set of leading seats, after a look at one more, which is ahead of them by `lead`."""
    still_leading = 0 if lead > 0 else leaders
    return still_leading | ((lead >= 0) << seat)


@inline
def _cut(state: State) -> int:
    """Each seat cuts a card. Returns the set of those with the lowest rank."""
    lowest_rank = 13
    tied = 0
    for index in range(state.players):
        card = show_from_stock(state)
        seat_of(state, index).cut_card = card
        rank = RANK_OF_CARD[card]
        tied = _with_contender(tied, index, lowest_rank - rank)
        lowest_rank = min(lowest_rank, rank)
    return tied


@inline
def _uno_points_in_hands(state: State, spared: int) -> int:
    points = 0
    for index in range(state.players):
        seat = seat_of(state, index)
        cards = 0 if has_bit(spared, index) else seat.held
        while cards:
            card = lowest_bit(cards)
            points += int64(seat.counts[card]) * UNO_POINTS[card]
            cards = without_lowest(cards)
    return points


@subroutine
def end_round(state: State, winner: int) -> None:
    """Score the round, then deal the next or end the game. No `winner` means truncation."""
    state.move.ended_round = True
    winnings = _uno_points_in_hands(state, int64(0)) if state.is_uno else 0
    best_score = -(1 << 62)
    leaders = 0
    for index in range(state.players):
        seat = seat_of(state, index)
        seat.round_points = winnings * (index == winner) if state.is_uno else -seat.size
        seat.score += seat.round_points
        leaders = _with_contender(leaders, index, seat.score - best_score)
        best_score = max(best_score, seat.score)

    is_last = state.round == state.rounds
    if state.target_score:
        is_last = best_score >= state.target_score
    if winner == NONE:
        state.is_over = state.truncated = True
    elif is_last:
        state.is_over = True
        breaks_tie = state.is_uno and has_bit(leaders, winner)
        state.winners = (1 << winner) if breaks_tie else leaders
    else:
        state.round += 1
        state.rng = derive(state.seed, state.round)
        state.direction = 1
        state.starter = seat_after(state, state.starter) if state.is_uno else winner
        _deal(state)


@subroutine
def end_without_stock(state: State) -> None:
    """The seats with the fewest cards win. In UNO each of them scores the losers' hands."""
    state.move.ended_round = True
    fewest = int64(state.pack_size)
    winners = 0
    for index in range(state.players):
        size = int64(seat_of(state, index).size)
        winners = _with_contender(winners, index, fewest - size)
        fewest = min(fewest, size)
    state.winners = winners
    winnings = _uno_points_in_hands(state, winners)
    for index in range(state.players):
        seat = seat_of(state, index)
        seat.round_points = winnings * has_bit(winners, index) if state.is_uno else -seat.size
        seat.score += seat.round_points


@inline
def win_share(state: State, seat: int) -> float:
    """1/k for each of k winners, and 0 for the others."""
    return 1.0 / count_bits(state.winners) if has_bit(state.winners, seat) else 0.0
