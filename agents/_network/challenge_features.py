"""The further inputs of a network for UNO with the rule `challenge`.

All come from the observation, none is negative, and all are zero without that rule.
Saved weights depend on every value here: a change needs a new version of their format.
"""

from typing import Any

from numba import float32, int64

from onecard_env._kernel.machine.bits import has_bit
from onecard_env._kernel.machine.compiler import inline, subroutine
from onecard_env._kernel.machine.memory import clear
from onecard_env._kernel.machine.simd import load_at, only, total
from onecard_env._kernel.rules.card_sets import (
    CARD_OF_ACTION,
    CARDLESS_ACTIONS,
    SUIT_OF_ACTION,
    SUITED_CARDS,
    WILDS,
    cards_like,
    cards_of_suit,
)
from onecard_env._kernel.rules.effects import effect_of
from onecard_env._kernel.rules.state import LANES, NONE
from onecard_env.cards import CHALLENGE, DRAW, KEEP, WILD, WILD_DRAW_FOUR

from .hand_features import floats, scaled_count, share
from .move_features import card_probability, hand_size_at, hold_probability
from .situation import UNINFORMED, belief_row

CHALLENGE_FEATURES = floats(
    "accepts",  # draws the four cards
    # For a challenge. The accused is the previous seat. The old colour is the one that it ended.
    "challenges",
    "accused_may_hold",  # the probability, before its choice is considered, of the old colour
    "accused_known_to_hold",
    "accused_share",  # of its hand that is likely to be of the old colour
    "accused_shown_without",  # the share of its hand that was shown, if none has the old colour
    "accused_inverse_hand_size",
    "accused_hand_size",
    "accused_kept_colour",
    "challenger_inverse_hand_size",
    "challenger_can_play",
    # For a wild draw four.
    "plays_four",
    "four_inverse_hand_size",  # of the hand that remains
    "four_hand_size",
    "four_old_colour_unseen",
    "four_keeps_colour",
    "bluffs",
    "bluff_inverse_hand_size",
    "bluff_hand_size",
    "bluff_old_colour_held",
    "bluff_victim_inverse_hand_size",
    # What challenges have shown of the neighbour toward whom play goes on.
    "shown_fits",
    "shown_in_suit",  # the share of its hand that was shown to be of the colour
    "shown_blocked",  # the share that was shown, if no coloured card of it fits
    "shown_stuck",  # and it has no wild either
    "shown_wild",
    "proved_suit",
    # For a draw or a keep while a card could be played.
    "passes_by_choice",
    "pass_saves_wild",  # only wilds could be played
    "pass_inverse_hand_size",
    "pass_next_inverse_hand_size",
    "keeps_wild",
)
CHALLENGE_WIDTH = CHALLENGE_FEATURES.itemsize // 4
_NEXT, _PREVIOUS = 0, 1  # rows of the situation's `shown`


@inline
def _shown(situation: Any, row: int, cards: int) -> Any:
    return total(only(load_at(situation.shown, row * LANES, LANES), cards))


@inline
def _scaled_size(size: int) -> Any:
    return float32(min(size, 16)) * float32(0.25)


@inline
def _describe_challenging(out: Any, situation: Any) -> None:
    accused = situation.players - 1
    old = cards_of_suit(situation.suit_before)
    size = hand_size_at(situation, accused)
    seen = _shown(situation, _PREVIOUS, old) > 0
    is_proved = has_bit(situation.proved_suits, 4 * _PREVIOUS + situation.suit_before)
    out.challenges = 1
    out.accused_may_hold = hold_probability(situation, accused, old)
    out.accused_known_to_hold = seen | is_proved
    out.accused_share = 4 * card_probability(situation, belief_row(situation, accused), old)
    shown_share = min(share(_shown(situation, _PREVIOUS, -1), size), float32(1))
    out.accused_shown_without = shown_share * float32(not seen)
    out.accused_inverse_hand_size = share(1, size)
    out.accused_hand_size = _scaled_size(size)
    out.accused_kept_colour = situation.suit == situation.suit_before
    out.challenger_inverse_hand_size = share(1, max(situation.sizes[0], 1))
    out.challenger_can_play = situation.held & (cards_of_suit(situation.suit) | WILDS) != 0


@inline
def _describe_four(out: Any, situation: Any, suit: int) -> None:
    size = max(int64(situation.sizes[0]) - 1, 0)
    old = cards_of_suit(situation.suit)
    out.plays_four = 1
    out.four_inverse_hand_size = share(1, max(size, 1))
    out.four_hand_size = _scaled_size(size)
    out.four_old_colour_unseen = 4 * card_probability(situation, UNINFORMED, old)
    out.four_keeps_colour = suit == situation.suit
    if situation.held & old:
        out.bluffs = 1
        out.bluff_inverse_hand_size = out.four_inverse_hand_size
        out.bluff_hand_size = out.four_hand_size
        out.bluff_old_colour_held = scaled_count(situation.held & old)
        out.bluff_victim_inverse_hand_size = share(1, hand_size_at(situation, int64(1)))


@inline
def _describe_shown(out: Any, situation: Any, card: int, suit: int, reverses: bool) -> None:
    row = _PREVIOUS if reverses else _NEXT
    size = hand_size_at(situation, situation.players - 1 if reverses else 1)
    fitting = (cards_of_suit(suit) | cards_like(card)) & ~WILDS
    fits = _shown(situation, row, fitting) > 0
    has_wild = _shown(situation, row, WILDS) > 0
    out.shown_fits = fits
    out.shown_wild = has_wild
    out.shown_in_suit = min(share(_shown(situation, row, cards_of_suit(suit)), size), float32(1))
    out.shown_blocked = min(share(_shown(situation, row, -1), size), float32(1)) * float32(not fits)
    out.shown_stuck = out.shown_blocked * float32(not has_wild)
    out.proved_suit = has_bit(situation.proved_suits, 4 * row + suit)


@subroutine
def describe_challenge(out: Any, situation: Any, action: int) -> None:
    """Fill a `CHALLENGE_FEATURES` for the action."""
    clear(out)
    if not situation.challenge:
        return
    if situation.suit_before != NONE:
        out.accepts = action == DRAW
        if action == CHALLENGE:
            _describe_challenging(out, situation)
        return
    card = int64(CARD_OF_ACTION[action])
    suit = int64(SUIT_OF_ACTION[action])
    reverses = False
    if card == NONE:
        card = situation.top_card
        suit = situation.suit
        if situation.legal & ~CARDLESS_ACTIONS:
            out.passes_by_choice = 1
            out.pass_saves_wild = situation.legal & SUITED_CARDS == 0
            out.pass_inverse_hand_size = share(1, max(situation.sizes[0], 1))
            out.pass_next_inverse_hand_size = share(1, hand_size_at(situation, int64(1)))
            out.keeps_wild = out.pass_saves_wild * float32(action == KEEP)
    elif card == WILD_DRAW_FOUR:
        _describe_four(out, situation, suit)
    elif card < WILD:
        reverses = effect_of(True, card).reverses
    if situation.has_shown:
        _describe_shown(out, situation, card, suit, reverses)
