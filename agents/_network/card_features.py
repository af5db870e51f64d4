"""The further inputs of a network that predicts single cards, with `card_belief`. None is negative.

They describe the hand of the first opponent to move after the move.
Saved weights depend on every value here: a change needs a new version of their format.
"""

from typing import Any

from onecard_env._kernel.machine.compiler import subroutine
from onecard_env._kernel.rules.card_sets import (
    ONE_RANK,
    SUITED_CARDS,
    WILDS,
    cards_like,
    cards_of_suit,
    ranks_among,
    suits_among,
)
from onecard_env.cards import WILD, WILD_DRAW_FOUR

from .hand_features import floats, followed_by, share
from .move_features import card_probability, hand_size_at, hold_probability
from .runs import DRAW_TWOS, TEMPO
from .situation import belief_row

# A name with "has" is the probability that the hand holds such a card. A switch is a card of the
# played rank in another colour, and an escape is a switch to a colour that the mover lacks.
CARD_FEATURES = floats(
    "has_escape",
    "has_escape_per_own_card",
    "has_blocking_switch",  # the mover could not follow it
    "has_blocking_reply",
    "has_plain_reply",
    "has_tempo_reply_per_card",
    "has_draw_two_reply",
    "has_wild",
    "has_wild_draw_four",
    "switch_share",
    "tempo_share",
    "tempo_share_in_suit",
    "inverse_plain_cards",
    "shared_ranks",  # the share of the hand that has a rank of the mover's remaining cards
    "later_escapes",  # the same, in colours that the mover lacks
    "accused_has_colour",  # for a challenge
)
CARD_WIDTH = CARD_FEATURES.itemsize // 4


@subroutine
def describe_cards(
    out: Any, situation: Any, place: int, top_card: int, suit: int, held: int, own_size: int
) -> None:
    """Fill a `CARD_FEATURES` but for its last value. The mover is left with the cards `held`."""
    size = hand_size_at(situation, place)
    row = belief_row(situation, place)
    colour = cards_of_suit(suit)
    lacked = ~suits_among(held)
    blocking = ~followed_by(held)
    switches = cards_like(top_card) & ~colour & ~WILDS
    replies = colour | switches
    mates = ranks_among(held & ~WILDS) * ONE_RANK
    out.has_escape = hold_probability(situation, place, switches & lacked)
    out.has_escape_per_own_card = share(out.has_escape, max(own_size, 1))
    out.has_blocking_switch = hold_probability(situation, place, switches & blocking)
    out.has_blocking_reply = hold_probability(situation, place, replies & blocking)
    out.has_plain_reply = hold_probability(situation, place, replies & ~TEMPO)
    out.has_tempo_reply_per_card = share(hold_probability(situation, place, replies & TEMPO), size)
    out.has_draw_two_reply = hold_probability(situation, place, replies & DRAW_TWOS)
    out.has_wild = hold_probability(situation, place, 1 << WILD)
    out.has_wild_draw_four = hold_probability(situation, place, 1 << WILD_DRAW_FOUR)
    out.switch_share = 4 * card_probability(situation, row, switches)
    out.tempo_share = 2 * card_probability(situation, row, TEMPO)
    out.tempo_share_in_suit = 4 * card_probability(situation, row, colour & TEMPO)
    plain_cards = size * card_probability(situation, row, SUITED_CARDS & ~TEMPO)
    out.inverse_plain_cards = share(1, plain_cards + 1)
    out.shared_ranks = 2 * card_probability(situation, row, mates)
    out.later_escapes = 2 * card_probability(situation, row, mates & lacked)
