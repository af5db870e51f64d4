"""Runs of tempo cards in UNO.

A tempo card is a Skip, Reverse or Draw Two: with two players, its player moves again. So does the
player of a wild draw four. A plain card is a number card. All counts here include duplicates.
"""

from typing import Any

import numpy as np
from numba import float32, int64

from onecard_env._kernel.machine.bits import count_bits, has_bit, lowest_bit, without_lowest
from onecard_env._kernel.machine.compiler import inline, subroutine
from onecard_env._kernel.machine.memory import record_maker
from onecard_env._kernel.rules.card_sets import (
    ONE_RANK,
    WILDS,
    cards_like,
    cards_of_suit,
    ranks_among,
    suits_among,
)
from onecard_env._kernel.rules.effects import ATTACKING, REVERSING, SKIPPING
from onecard_env._kernel.rules.state import NONE, Seat
from onecard_env.cards import WILD, WILD_DRAW_FOUR

from .hand_features import floats, followed_by, share

DRAW_TWOS = int(ATTACKING[1] & ~WILDS)
TEMPO = int((ATTACKING[1] | SKIPPING[1] | REVERSING[1]) & ~WILDS)
_KEEPS_TURN = TEMPO | 1 << WILD_DRAW_FOUR
_LONGEST_RUN = 6
_new_search = record_maker(
    np.dtype(
        [
            ("cards", "i8", _LONGEST_RUN),
            ("followers", "i8", _LONGEST_RUN),  # this and `starts` hold sets of indices of `cards`
            ("starts", "i8", 1 << _LONGEST_RUN),
        ]
    )
)

COUNTS = floats(
    "in_suit",
    "wilds",
    "wild_draw_fours",
    "tempo_cards",
    "no_plain_card",
    "one_plain_card",
    "two_plain_cards",
    "inverse_plain_cards",
    "chain",  # tempo cards that could follow each other from the top card, if the seat is on turn
    "chain_goes_out",  # at most one card is left after them, and it fits one of them
    "supported_tempo_cards",  # those with a plain card of their colour
    "linked_suits",  # other colours of the hand that share a rank with the colour in force
)


@inline
def copies_of(seat: Seat, cards: int, played: int) -> int:
    """How many cards of the set the seat holds after playing the card `played`, or NONE."""
    cards &= seat.held
    count = -(cards >> played & 1) if played != NONE else 0
    while cards:
        count += seat.counts[lowest_bit(cards)]
        cards = without_lowest(cards)
    return count


@inline
def halved(count: int) -> Any:
    return float32(min(count, 6)) * float32(0.5)


@inline
def held_after(seat: Seat, played: int) -> int:
    return seat.held if played == NONE else seat.held ^ (seat.counts[played] == 1) << played


@inline
def chain_from(held: int, fitting: int) -> int:
    """The tempo cards that are linked to one of the `fitting` cards by colours and ranks."""
    chain = held & TEMPO & fitting
    if chain:
        for _ in range(2):
            chain |= held & TEMPO & followed_by(chain)
    return chain


@subroutine
def winning_starts(seat: Seat, played: int, players: int) -> int:
    """The cards with which the hand can start a turn that empties it, after playing `played`.

    It takes a wild draw four to be always allowed, and knows no run of more than six cards.
    """
    held = held_after(seat, played)
    size = seat.size - (played != NONE)
    if size == 1:
        return held
    if players > 2 or size > _LONGEST_RUN or without_lowest(held & ~_KEEPS_TURN):
        return 0
    search = _new_search()
    count = 0
    while held:
        for _ in range(seat.counts[lowest_bit(held)] - (lowest_bit(held) == played)):
            search.cards[count] = lowest_bit(held)
            count += 1
        held = without_lowest(held)
    for index in range(count):
        card = search.cards[index]
        fitting = -1 if card >= WILD else cards_of_suit(card // 13) | cards_like(card) | WILDS
        search.followers[index] = 0
        for other in range(count if has_bit(_KEEPS_TURN, card) else 0):
            search.followers[index] |= has_bit(fitting, search.cards[other]) << other
    search.starts[0] = 0
    for part in range(1, 1 << count):  # the starts of each part of the hand, smaller parts first
        search.starts[part] = 0 if without_lowest(part) else part
        for index in range(count):
            if has_bit(part, index) and search.starts[part ^ 1 << index] & search.followers[index]:
                search.starts[part] |= 1 << index
    starts = 0
    for index in range(count):
        starts |= has_bit(search.starts[(1 << count) - 1], index) << search.cards[index]
    return starts


@subroutine
def count_hand(counts: Any, seat: Seat, played: int, suit: int, fitting: int) -> None:
    """Fill a `COUNTS`. `fitting` has the cards that could start a chain."""
    held = held_after(seat, played)
    size = seat.size - (played != NONE)
    tempo = copies_of(seat, int64(TEMPO), played)
    wilds = copies_of(seat, int64(WILDS), played)
    plain = size - tempo - wilds
    counts.in_suit = halved(copies_of(seat, cards_of_suit(suit), played))
    counts.wilds = halved(wilds)
    counts.tempo_cards = halved(tempo)
    counts.wild_draw_fours = halved(copies_of(seat, 1 << WILD_DRAW_FOUR, played))
    counts.no_plain_card = plain == 0
    counts.one_plain_card = plain == 1
    counts.two_plain_cards = plain == 2
    counts.inverse_plain_cards = share(1, plain + 1)
    chain = chain_from(held, fitting)
    rest = held & ~chain & ~(1 << WILD_DRAW_FOUR)
    counts.chain = halved(copies_of(seat, chain, played))
    counts.chain_goes_out = (
        (fitting != 0)
        & (copies_of(seat, rest, played) <= 1)
        & (rest & ~(fitting | followed_by(chain) | WILDS) == 0 or held >> WILD_DRAW_FOUR != 0)
    )
    counts.supported_tempo_cards = halved(count_bits(held & TEMPO & suits_among(held & ~TEMPO)))
    links = held & ranks_among(held & cards_of_suit(suit)) * ONE_RANK & ~cards_of_suit(suit)
    counts.linked_suits = float32(count_bits(suits_among(links))) * float32(1 / 26)
