"""The part of the belief network that predicts single cards, where the rest predicts colours.

It takes further facts, and gives each colour a weight for each of `RANK_FACTS` facts about a rank.
Their sum says how much more likely a card is than the observation alone makes it. The result
replaces the situation's belief, so every feature that reads that belief gains from it.
Saved weights depend on every value here: a change needs a new version of their format.
"""

from typing import Any

import numpy as np
from numba import float32, int64

from onecard_env._kernel.knowledge.recent_moves import RECENT_MOVES, recent_move
from onecard_env._kernel.machine.bits import has_bit
from onecard_env._kernel.machine.compiler import inline, subroutine
from onecard_env._kernel.machine.memory import clear, record_maker
from onecard_env._kernel.machine.simd import (
    load,
    load_at,
    maximum,
    multiply_add,
    store,
    store_row,
    total,
)
from onecard_env._kernel.rules.card_sets import (
    CARD_OF_ACTION,
    DRAW_TWO,
    ONE_RANK,
    RANK_OF_CARD,
    SKIP,
    WILDS,
    cards_of_suit,
)
from onecard_env._kernel.rules.state import LANES, NONE, Seat, State, seat_of
from onecard_env.cards import WILD, WILD_DRAW_FOUR

from .hand_features import share, sum_over
from .move_features import card_probability
from .runs import DRAW_TWOS, TEMPO
from .situation import belief_row

COLOUR_FACTS = 16
RANK_FACTS = 8
CARD_OUTPUTS = RANK_FACTS + 2  # the last two are for the wilds, and are summed over the colours
CARD_QUESTION = np.dtype(
    [
        ("colours", "f4", (4, COLOUR_FACTS)),
        ("ranks", "f4", (RANK_FACTS, 16)),
        ("prior", "f4", LANES),  # the observation's belief
        ("shown", "f4", LANES),  # the share of the hand that a challenge showed to be each card
    ]
)
# (1 + x / POWER) ** POWER stands for exp(x). Unlike that, it is the same on every processor.
POWER = 8
LEAST_BASE = 0.05
_UNSEEN, _LACKED, _LACKED_BY_VIEWER, _PLAYED, _MET = range(3, RANK_FACTS)
_USUAL_UNSEEN = 1.25  # copies of a card
_FADING = 0.75  # what a move counts for, against the next newer one
_new_scratch = record_maker(np.dtype([("logits", "f4", (5, 13))]))  # by colour, and then the wilds


@inline
def _write_ranks(ranks: Any, situation: Any, seat: Seat, own: Seat, move_weights: Any) -> None:
    """The first three rows mark the numbers, Skip and Reverse, and Draw Two."""
    per_card = share(1, seat.size)
    per_own_card = share(1, own.size)
    for rank in range(13):
        ranks[int64(rank >= SKIP) + int64(rank == DRAW_TWO), rank] = 1
        ranks[_UNSEEN, rank] = sum_over(situation.unseen, ONE_RANK << rank) / 4 - _USUAL_UNSEEN
        ranks[_LACKED, rank] = min(seat.lacks_rank[rank] * per_card, float32(1))
        ranks[_LACKED_BY_VIEWER, rank] = min(own.lacks_rank[rank] * per_own_card, float32(1))
    fading = float32(1)
    for age in range(RECENT_MOVES):
        action, _, rank_met, _ = recent_move(seat, age)
        card = CARD_OF_ACTION[action] if action != NONE else NONE
        if 0 <= card < WILD:
            ranks[_PLAYED, RANK_OF_CARD[card]] += fading * move_weights[age]
        ranks[_MET, rank_met] += fading * move_weights[age]
        fading *= float32(_FADING)


@subroutine
def write_card_question(
    question: Any, state: State, situation: Any, seat: Seat, place: int, move_weights: Any
) -> None:
    """Fill a `CARD_QUESTION` about the neighbour `seat`, which is at `place`."""
    own = seat_of(state, state.current_player)
    row = belief_row(situation, place)
    proved = 0
    clear(question)
    store(question.prior, maximum(load_at(situation.beliefs, row * LANES, LANES), 1e-9))
    if state.challenge and (place == 1 or place == state.players - 1):
        side = int64(place != 1)
        store(question.shown, load_at(situation.shown, side * LANES, LANES) * share(1, seat.size))
        proved = situation.proved_suits >> 4 * side
    _write_ranks(question.ranks, situation, seat, own, move_weights)
    for colour in range(4):
        cards = cards_of_suit(colour)
        shown = sum_over(question.shown, cards)
        facts = (
            float32(8) * card_probability(situation, row, cards & TEMPO & ~DRAW_TWOS),
            float32(16) * card_probability(situation, row, cards & DRAW_TWOS),
            float32(8) * question.prior[WILD_DRAW_FOUR],
            float32(0.04) * sum_over(situation.unseen, cards),
            min(share(seat.lacks_suit[colour], seat.size), float32(1)),
            min(share(own.lacks_suit[colour], own.size), float32(1)),
            float32(colour == state.suit),
            float32((shown > 0) | has_bit(proved, colour)),
            shown,
            sum_over(question.shown, cards & TEMPO),
            sum_over(question.shown, -1),
            float32(sum_over(question.shown, WILDS) > 0),
            float32(seat.size == 3),
            float32(own.size == 1),
            float32(own.size == 2),
            float32(min(own.size, 16)) * float32(0.125),
        )
        for index in range(COLOUR_FACTS):
            question.colours[colour, index] = facts[index]


@subroutine
def update_belief(situation: Any, row: int, question: Any, outputs: Any) -> None:
    """Replace a row of the situation's beliefs. `outputs` has `CARD_OUTPUTS` for each colour."""
    scratch = _new_scratch()
    clear(scratch)
    for colour in range(4):
        logits = load_at(question.ranks, 0, 16) * outputs[colour, 0]
        for fact in range(1, RANK_FACTS):
            logits = multiply_add(
                load_at(question.ranks, 16 * fact, 16), outputs[colour, fact], logits
            )
        store_row(scratch.logits, colour, logits)
        for wild in range(2):
            scratch.logits[4, wild] += outputs[colour, RANK_FACTS + wild]
    factors = maximum(load_at(scratch.logits, 0, LANES) * (1 / POWER) + 1, LEAST_BASE)
    for _ in range(3):  # 2 ** 3 is POWER
        factors = factors * factors
    weights = factors * load(question.prior, LANES)
    shown = load(question.shown, LANES)
    unknown = max(float32(1) - total(shown), float32(0))
    store_row(situation.beliefs, row, multiply_add(weights, unknown / total(weights), shown))
