"""One turn of either game. `step` trusts its caller to pass a legal action."""

from typing import Any

from numba import int64

from ...cards import CHALLENGE, DRAW, KEEP, WILD_DRAW_FOUR
from ..knowledge.evidence import (
    SUIT_LANE,
    note_challenge,
    note_free_draw,
    note_lack,
    note_play,
    note_play_after_challenge,
    note_play_after_reshuffle,
    note_suit_lack,
)
from ..knowledge.recent_moves import note_move
from ..machine.bits import either, has_bit
from ..machine.compiler import inline, subroutine
from ..machine.memory import clear, keep_out_of_line
from .card_sets import (
    CARD_OF_ACTION,
    RANK_OF_CARD,
    SUIT_OF_ACTION,
    WILDS,
    cards_of_suit,
)
from .effects import effect_of, skips_next
from .legal import find_legal_actions, may_draw_freely, playable_from_hand
from .piles import cards_left, draw_cards, take_from_hand
from .rounds import end_round, end_without_stock
from .state import NONE, Seat, State, seat_after, seat_ahead, seat_before, seat_of

_FAILED_CHALLENGE_CARDS = 2  # on top of the four


@inline
def _fitting(state: State) -> int:
    """The playable cards, and the suit in force if all of it is."""
    is_whole_suit = state.pending_draw == 0
    return state.playable | (is_whole_suit << (SUIT_LANE + state.suit))


@subroutine
def _note_play_of_known_card(state: State, card: int) -> None:
    keep_out_of_line()
    if state.was_challenged:
        note_play_after_challenge(state, int64(state.current_player), card)
    if state.was_reshuffled:
        note_play_after_reshuffle(state, int64(state.current_player), card)


@inline
def _play(state: State, seat: Seat, action: int) -> bool:
    """Lay the card down with its effect. Returns whether it skips the next player."""
    card = int64(CARD_OF_ACTION[action])
    take_from_hand(seat, card)
    if not state.deciding:  # a card just drawn is the newest, of which nothing was known
        note_play(state, seat, card, _fitting(state) & ~WILDS)  # players keep wilds back
    if card == WILD_DRAW_FOUR and state.pending_draw == 0:
        if state.challenge:
            state.suit_before = state.suit
        elif not state.free_wild_draw_four:
            note_suit_lack(state, seat, int64(state.suit))
    if state.was_challenged | state.was_reshuffled:
        _note_play_of_known_card(state, card)
    state.hidden[card] -= 1
    state.discard_size += 1
    state.top_card = card
    state.suit = SUIT_OF_ACTION[action]

    effect = effect_of(state.is_uno, card)
    attack_rank = either(effect.attack != 0, RANK_OF_CARD[card], state.attack_rank)
    state.attack_rank = either(effect.cancels, NONE, attack_rank)
    state.pending_draw = either(effect.cancels, 0, state.pending_draw + effect.attack)
    state.direction = either(effect.reverses, -state.direction, state.direction)
    return skips_next(effect, state.is_uno, state.players)


@inline
def _draw(state: State, drawer: int) -> int:
    """Draw the pending count, or else one card. Returns the last card drawn."""
    count = max(state.pending_draw, 1)
    state.pending_draw = 0
    state.attack_rank = state.suit_before = NONE
    return draw_cards(state, drawer, count)


@subroutine
def _draw_until_playable(state: State, seat: Seat, card: int, is_forced: bool) -> int:
    """Go on after drawing `card`. Returns the last card drawn."""
    keep_out_of_line()
    drawn = state.move.drawn
    while cards_left(state):
        if has_bit(playable_from_hand(state, seat.held), card):
            break
        if is_forced:
            note_lack(state, seat, _fitting(state))
        card = draw_cards(state, int64(state.current_player), int64(1))
        drawn += 1
    state.move.drawn = drawn
    return card


@inline
def _draw_on_turn(state: State, seat: Seat) -> bool:
    """Returns whether the player goes on to play or keep the card, as UNO allows."""
    unattacked = state.pending_draw == 0
    is_forced = not may_draw_freely(state)
    if is_forced:
        note_lack(state, seat, _fitting(state))
    elif state.challenge and unattacked:
        note_free_draw(state, seat, _fitting(state))
    card = _draw(state, int64(state.current_player))
    if state.draw_until_playable and unattacked:
        card = _draw_until_playable(state, seat, card, is_forced)
    if state.is_uno and not state.draw_ends_turn:
        fits = has_bit(playable_from_hand(state, seat.held), card)
        state.deciding = fits & unattacked & (state.move.drawn > 0)
        state.drawn_card = either(state.deciding, card, NONE)
    return state.deciding


@subroutine
def _challenge(state: State) -> bool:
    """Challenge the wild draw four. Returns whether the turn goes on, as it does after a bluff."""
    keep_out_of_line()
    challenger = int64(state.current_player)
    accused = seat_before(state, challenger)
    was_bluff = seat_of(state, accused).held & cards_of_suit(state.suit_before) != 0
    note_challenge(state, challenger, accused, was_bluff)
    state.pending_draw += 0 if was_bluff else _FAILED_CHALLENGE_CARDS
    _draw(state, accused if was_bluff else challenger)
    return was_bluff and not state.is_over


@inline
def _name_opening_colour(state: State, action: int) -> None:
    state.suit = SUIT_OF_ACTION[action]
    state.naming_colour = False
    state.move.drawer = NONE


@subroutine
def _finish_round(state: State, mover: int) -> None:
    keep_out_of_line()
    if state.is_over:
        end_without_stock(state)
    else:
        went_out = seat_of(state, mover).size == 0
        if went_out and state.is_uno and state.pending_draw:
            _draw(state, seat_after(state, mover))
        if went_out:
            state.pending_draw = 0
            state.attack_rank = NONE
        end_round(state, mover if went_out else NONE)
    find_legal_actions(state)


@subroutine
def step(state: State, action: int) -> None:
    keep_out_of_line()  # within a loop, its vector constants would be copied to the stack
    mover = int64(state.current_player)
    seat = seat_of(state, mover)
    clear(state.move)
    state.move.seat = mover
    state.move.action = action
    note_move(state, seat, action)

    # The turn moves on by so many places: 0 if the player goes on, and 2 after a skip.
    if action == DRAW:
        goes_on = _draw_on_turn(state, seat)
        places = int64(not goes_on)
    elif state.naming_colour:
        _name_opening_colour(state, action)
        places = 0
    elif action == CHALLENGE:
        goes_on = _challenge(state)
        places = int64(not goes_on)
    else:
        skips = False
        if action != KEEP:
            skips = _play(state, seat, action)
        places = 1 + skips
        state.deciding = False
        state.drawn_card = NONE

    state.turns += places > 0
    ends_round = (seat.size == 0) | (state.turns >= state.turn_limit) | state.is_over
    if ends_round and places:
        _finish_round(state, mover)
    else:
        state.current_player = seat_ahead(state, mover, places)
        find_legal_actions(state)


@inline
def log_move(state: State, logs: Any, index: int) -> bool:
    """Add the last move to game `index`'s log. Returns whether that filled the log."""
    if state.logged >= logs.shape[1]:
        raise IndexError("the log of moves is full")
    logs[index, state.logged] = state.move
    state.logged += state.keeps_whole_log | (state.move.action != KEEP)  # only records need keeps
    if state.move.ended_round and not state.is_over:
        if not state.keeps_whole_log:
            state.logged = 0
        state.round_start = state.logged
    return state.logged == logs.shape[1]
