"""Named ranks, and the sets of cards and actions that the rules speak of."""

import numpy as np
from numba import int64

from ...cards import CHALLENGE, DRAW, KEEP, WILD, WILD_DRAW_FOUR, action_card, action_suit
from ..machine.compiler import inline
from .state import CARDS, NONE

TWO, THREE, SEVEN, JACK, QUEEN = 0, 1, 5, 9, 10  # One Card's rank indices
SKIP, REVERSE, DRAW_TWO = 10, 11, 12  # UNO's

ONE_SUIT = (1 << 13) - 1
ONE_RANK = 1 | 1 << 13 | 1 << 26 | 1 << 39
SUITED_CARDS = (1 << 52) - 1
ALL_CARDS = (1 << CARDS) - 1
WILDS = 1 << WILD | 1 << WILD_DRAW_FOUR
TWOS_AND_THREES = ONE_RANK << TWO | ONE_RANK << THREE
DEFENCES = ONE_RANK << SEVEN | ONE_RANK << JACK | ONE_RANK << QUEEN
DRAW_OR_KEEP = 1 << DRAW | 1 << KEEP
CARDLESS_ACTIONS = DRAW_OR_KEEP | 1 << CHALLENGE


def _table(values: list[int | None]) -> np.ndarray:
    return np.array([NONE if value is None else value for value in values], dtype=np.int8)


CARD_OF_ACTION = _table([action_card(action) for action in range(CHALLENGE + 1)])
SUIT_OF_ACTION = _table([action_suit(action) for action in range(CHALLENGE + 1)])
RANK_OF_CARD = _table([*range(13)] * 4 + [13, 14])  # each wild is a rank of its own
UNO_POINTS = _table([*range(10), 20, 20, 20] * 4 + [50, 50])
_CARDS_LIKE = (RANK_OF_CARD[:, None] == RANK_OF_CARD) @ (1 << np.arange(CARDS))
_ACTIONS_OF_WILDS = np.array([0x00, 0x0F, 0xF0, 0xFF], np.int64) << DRAW + 1  # by set of wilds
_RANK_OF_ACTION = np.where(CARD_OF_ACTION == NONE, NONE, RANK_OF_CARD[CARD_OF_ACTION])
# For each pair of actions, the weights of what they agree in. Each outweighs all that follow it.
_TRAITS = CARD_OF_ACTION == NONE, CARD_OF_ACTION >= WILD, SUIT_OF_ACTION, _RANK_OF_ACTION
LIKENESS = np.stack([trait[:, None] == trait for trait in _TRAITS], axis=2) @ np.array([8, 4, 2, 1])


@inline
def cards_of_suit(suit: int) -> int:
    return ONE_SUIT << 13 * suit


@inline
def cards_like(card: int) -> int:
    """The cards of this card's rank."""
    return int64(_CARDS_LIKE[card])


@inline
def ranks_among(cards: int) -> int:
    """The set of rank indices of the suited cards."""
    return (cards | cards >> 13 | cards >> 26 | cards >> 39) & ONE_SUIT


@inline
def suits_among(cards: int) -> int:
    """Every card of the suits that occur."""
    suits = 0
    for suit in range(4):
        suits |= cards_of_suit(suit) if cards & cards_of_suit(suit) else 0
    return suits


@inline
def actions_for(cards: int) -> int:
    """The actions that play any of these cards: four for each wild."""
    wilds = (cards >> WILD) & 3
    return int64((cards & SUITED_CARDS) | _ACTIONS_OF_WILDS[wilds])
