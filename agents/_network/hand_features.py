"""Features of a hand that stay the same when the suits are renamed."""

from typing import Any

import numpy as np
from numba import float32, int64

from onecard_env._kernel.machine.bits import count_bits
from onecard_env._kernel.machine.compiler import inline, subroutine
from onecard_env._kernel.machine.simd import load, only, total
from onecard_env._kernel.rules.card_sets import (
    DEFENCES,
    ONE_RANK,
    WILDS,
    cards_of_suit,
    ranks_among,
    suits_among,
)
from onecard_env._kernel.rules.effects import ATTACKING, CANCELLING, REVERSING, SKIPPING
from onecard_env._kernel.rules.state import LANES


def floats(*fields: str | tuple[str, np.dtype]) -> np.dtype:
    """A record of float32 features, some of them grouped in records of their own."""
    return np.dtype([(field, "f4") if isinstance(field, str) else field for field in fields])


HAND = floats(
    "inverse_hand_size",  # 1 / the number of cards
    "one_left",
    "two_left",
    "size",
    "cover",  # the share of unseen cards that the hand can follow
    "guard",  # the share of unseen attacks that it can answer
    "suits",
    "in_suit",  # cards of the suit in force
    "attacks",
    "rescues",  # 7s, or wilds
    "skips",
    "reverses",
)


@inline
def share(part: Any, whole: Any) -> Any:
    return float32(part) / max(float32(whole), float32(1e-3))


@inline
def scaled_count(cards: int) -> Any:
    """How many cards the set has, as a feature near unit size."""
    return float32(min(count_bits(cards), 6)) * float32(0.5)


@inline
def sum_over(counts: Any, cards: int) -> Any:
    """The sum of a per-card array field over a set of cards."""
    return total(only(load(counts, LANES), cards))


@inline
def followed_by(held: int) -> int:
    """The top cards on which one of the `held` cards fits, wilds aside."""
    return suits_among(held) | ranks_among(held) * ONE_RANK


@subroutine
def describe_hand(hand: Any, held: int, size: int, suit: int, unseen: Any, is_uno: bool) -> None:
    """Fill a `HAND` from the set of cards held; `unseen` counts the cards that may come."""
    game = int64(is_uno)
    attacks = ATTACKING[game]
    answered = ranks_among(held & attacks) * ONE_RANK | held & WILDS
    if not is_uno:
        answered |= suits_among(held & DEFENCES)
    hand.inverse_hand_size = share(1, max(size, 1))
    hand.one_left = size == 1
    hand.two_left = size == 2
    hand.size = float32(min(size, 24)) * float32(0.125)
    hand.cover = share(sum_over(unseen, followed_by(held)), sum_over(unseen, -1))
    hand.guard = share(sum_over(unseen, attacks & answered), sum_over(unseen, attacks))
    hand.suits = float32(count_bits(suits_among(held))) * float32(1 / 39)
    hand.in_suit = scaled_count(held & cards_of_suit(suit))
    hand.attacks = scaled_count(held & attacks)
    hand.rescues = scaled_count(held & (CANCELLING[game] | WILDS))
    hand.skips = scaled_count(held & SKIPPING[game])
    hand.reverses = scaled_count(held & REVERSING[game])


SHAPE = floats(
    "longest_suit",
    "rank_pairs",  # cards beyond the first of their rank
    "copies",  # cards beyond the first of their kind
    "lone_specials",  # cards with an effect and no other card of their suit
    "special_in_suit",  # an effect, other than an attack, in the suit in force
    "attack_in_suit",
    "big_attacks",  # 3s, or wild draw fours
    "guarded_suits",  # suits with an effect other than an attack
)


@subroutine
def describe_shape(shape: Any, held: int, size: int, suit: int, is_uno: bool) -> None:
    """Fill a `SHAPE`: more detail, for the hand of the seat on turn."""
    game = int64(is_uno)
    guards = held & (CANCELLING[game] | SKIPPING[game] | REVERSING[game])
    attacks = held & ATTACKING[game]
    longest = bare = 0
    for each in range(4):
        cards = held & cards_of_suit(each)
        longest = max(longest, count_bits(cards))
        bare |= cards if count_bits(cards) == 1 else 0
    shape.longest_suit = share(longest, max(size, 1))
    shape.rank_pairs = (
        float32(min(count_bits(held & ~WILDS) - count_bits(ranks_among(held)), 4)) / 2
    )
    shape.copies = float32(min(size - count_bits(held), 4)) / 2
    shape.lone_specials = scaled_count(bare & (guards | attacks))
    shape.special_in_suit = scaled_count(guards & cards_of_suit(suit))
    shape.attack_in_suit = scaled_count(attacks & cards_of_suit(suit))
    shape.big_attacks = scaled_count(attacks & (WILDS if is_uno else ONE_RANK << 1))
    shape.guarded_suits = float32(count_bits(suits_among(guards))) * float32(1 / 26)
