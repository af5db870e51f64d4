"""One turn of either game. `step` trusts its caller to pass a legal action."""

from typing import Any

import numpy as np
from numba import int64

from ...cards import DRAW, KEEP, WILD_DRAW_FOUR
from ..knowledge.evidence import SUIT_LANE, note_lack, note_play, note_play_after_reshuffle
from ..machine.bits import has_bit
from ..machine.compiler import inline, kernel
from ..machine.memory import clear, keep_out_of_line
from .card_sets import (
    CARD_OF_ACTION,
    DRAW_TWO,
    JACK,
    QUEEN,
    RANK_OF_CARD,
    REVERSE,
    SEVEN,
    SKIP,
    SUIT_OF_ACTION,
    THREE,
    TWO,
    WILDS,
    cards_of_suit,
)
from .legal import find_legal_actions, may_draw_freely, playable_from_hand
from .piles import draw_cards, take_from_hand
from .rounds import end_round
from .state import CARDS, NONE, Seat, State, seat_after, seat_of

_EFFECT = np.dtype([("attack", "i1"), ("cancels", "?"), ("skips", "?"), ("reverses", "?")])


def _effects() -> np.ndarray:
    """What each card does, in One Card (row 0) and in UNO (row 1)."""
    one_card, uno = effects = np.zeros((2, CARDS), _EFFECT)
    one_card["attack"][RANK_OF_CARD == TWO] = 2
    one_card["attack"][RANK_OF_CARD == THREE] = 3
    one_card["cancels"][RANK_OF_CARD == SEVEN] = True
    one_card["skips"][RANK_OF_CARD == JACK] = True
    one_card["reverses"][RANK_OF_CARD == QUEEN] = True
    uno["attack"][RANK_OF_CARD == DRAW_TWO] = 2
    uno["attack"][WILD_DRAW_FOUR] = 4
    uno["skips"][RANK_OF_CARD == SKIP] = True
    uno["reverses"][RANK_OF_CARD == REVERSE] = True
    return effects


EFFECTS = _effects()
# The sets of cards with each effect, in One Card and in UNO.
ATTACKING, CANCELLING, SKIPPING, REVERSING = (
    (EFFECTS[name] != 0) @ (1 << np.arange(CARDS)) for name in _EFFECT.names or ()
)


@inline
def effect_of(is_uno: bool, card: int) -> Any:
    return EFFECTS[int64(is_uno), card]


@inline
def skips_next(effect: Any, is_uno: bool, players: int) -> bool:
    return effect.skips | (effect.reverses & is_uno & (players == 2))


@inline
def _fitting(state: State) -> int:
    """The playable cards, and the suit in force if all of it is."""
    return state.playable | (state.pending_draw == 0) << SUIT_LANE + state.suit


@inline
def _play(state: State, seat: Seat, action: int) -> bool:
    """Lay the card down with its effect. Returns whether it skips the next player."""
    card = int64(CARD_OF_ACTION[action])
    take_from_hand(seat, card)
    if not state.deciding:  # a card just drawn is the newest, of which nothing was known
        note_play(state, seat, card, _fitting(state) & ~WILDS)  # players keep wilds back
    if card == WILD_DRAW_FOUR and state.pending_draw == 0:
        note_lack(state, seat, cards_of_suit(state.suit) | 1 << SUIT_LANE + state.suit)
    if state.was_reshuffled:
        note_play_after_reshuffle(state, state.current_player, card)
    state.hidden[card] -= 1
    state.discard_size += 1
    state.top_card = card
    state.suit = SUIT_OF_ACTION[action]

    effect = effect_of(state.is_uno, card)
    attack_rank = RANK_OF_CARD[card] if effect.attack else state.attack_rank
    state.attack_rank = NONE if effect.cancels else attack_rank
    state.pending_draw = 0 if effect.cancels else state.pending_draw + effect.attack
    state.direction = -state.direction if effect.reverses else state.direction
    return skips_next(effect, state.is_uno, state.players)


@inline
def _draw(state: State, drawer: int) -> int:
    """Draw the pending count, or else one card. Returns the last card drawn."""
    count = max(state.pending_draw, 1)
    state.pending_draw = 0
    state.attack_rank = NONE
    return draw_cards(state, drawer, count)


@inline
def _draw_on_turn(state: State, seat: Seat) -> bool:
    """Returns whether the player goes on to play or keep the card, as UNO allows."""
    unattacked = state.pending_draw == 0
    if not may_draw_freely(state):
        note_lack(state, seat, _fitting(state))
    card = _draw(state, state.current_player)
    if state.is_uno and unattacked and state.move.drawn:
        state.deciding = has_bit(playable_from_hand(state, seat.held), card)
        state.drawn_card = card if state.deciding else NONE
    return state.deciding


@kernel
def _finish_round(state: State, mover: int) -> None:
    keep_out_of_line()
    went_out = seat_of(state, mover).size == 0
    if went_out and state.is_uno and state.pending_draw:
        _draw(state, seat_after(state, mover))
    if went_out:
        state.pending_draw = 0
        state.attack_rank = NONE
    end_round(state, mover if went_out else NONE)


@inline
def step(state: State, action: int) -> None:
    mover = int64(state.current_player)
    seat = seat_of(state, mover)
    clear(state.move)
    state.move.seat = mover
    state.move.action = action

    skips = goes_on = False
    if action == DRAW:
        goes_on = _draw_on_turn(state, seat)
    elif action != KEEP:
        skips = _play(state, seat, action)

    if not goes_on:
        state.deciding = False
        state.drawn_card = NONE
        state.turns += 1
        if seat.size == 0 or state.turns >= state.turn_limit:
            _finish_round(state, mover)
        else:
            following = seat_after(state, mover)
            state.current_player = seat_after(state, following) if skips else following
    find_legal_actions(state)


@inline
def log_move(state: State, logs: Any, index: int) -> bool:
    """Add the last move to game `index`'s log. Returns whether that filled the log."""
    logs[index, state.logged] = state.move
    state.logged += 1
    if state.move.ended_round and not state.is_over:
        state.round_start = state.logged = state.logged if state.keeps_whole_log else 0
    return state.logged == logs.shape[1]
