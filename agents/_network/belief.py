"""A small network that predicts a neighbour's hand from its recent moves, in UNO.

The four colours share its weights. Each colour sums a row of `belief_first` for each recent move,
for the hand size at that move, and for each of a few facts. The second layer sees that colour and
the mean of all four. It is trained on the true hands, and reads only public moves.
"""

import math
from typing import Any

import numpy as np
from numba import float32, int64

from onecard_env._kernel.knowledge.evidence import SUIT_LANE
from onecard_env._kernel.knowledge.recent_moves import (
    JUST_DRAWN,
    RECENT_MOVES,
    UNDER_ATTACK,
    recent_move,
)
from onecard_env._kernel.machine.bits import has_bit
from onecard_env._kernel.machine.compiler import inline, subroutine
from onecard_env._kernel.machine.memory import record_maker
from onecard_env._kernel.machine.simd import load_at, maximum, multiply_add, store_row, total
from onecard_env._kernel.observations.vector_layout import NEIGHBOURS
from onecard_env._kernel.rules.card_sets import (
    CARD_OF_ACTION,
    RANK_OF_CARD,
    SKIP,
    SUIT_OF_ACTION,
    WILDS,
    cards_of_suit,
)
from onecard_env._kernel.rules.state import NONE, State, seat_after, seat_before, seat_of
from onecard_env.cards import DRAW, WILD, WILD_DRAW_FOUR

from .card_belief import (
    CARD_OUTPUTS,
    CARD_QUESTION,
    COLOUR_FACTS,
    update_belief,
    write_card_question,
)
from .hand_features import share
from .move_features import card_probability, hand_size_at, lack_probability
from .situation import UNINFORMED, belief_row

# What it predicts for a colour: the probability that the hand has none of it, its share of the
# hand, the probability that the hand has no wild either, and that it could go out in one turn.
LACKS, SHARE, STUCK, GOES_OUT = range(4)
OUTPUTS = 4

# The types of move. The two draws are followed by their twins for `free_draw`.
_NUMBER, _ACTION_CARD, _CHANGE, _WILD, _WILD_FOUR, _DRAWN_CARD, _DRAWN_WILD, _ANSWER = range(8)
_DRAW_AND_PASS = 8
_DRAW_AND_PLAY = 9
_TYPES = 12
_RELATIONS = 4  # whether the colour was in force before the move, and whether it is after it
_SIZES = 8  # 0 to 6 cards or more, and no move
_FIRST_SIZE_ROW = RECENT_MOVES * _TYPES * _RELATIONS
FIRST_FACT_ROW = _FIRST_SIZE_ROW + RECENT_MOVES * _SIZES
_FACTS = 16
BELIEF_HIDDEN = 32
BELIEF_TENSORS = {
    "belief_first": (FIRST_FACT_ROW + _FACTS, BELIEF_HIDDEN),
    "belief_second": (2 * BELIEF_HIDDEN + 1, BELIEF_HIDDEN),  # the colour, the mean, and the bias
    "belief_last": (OUTPUTS, BELIEF_HIDDEN),
}
CARD_TENSORS = {
    "belief_cards_first": (COLOUR_FACTS, BELIEF_HIDDEN),
    "belief_cards_last": (CARD_OUTPUTS, BELIEF_HIDDEN),
}

QUESTION = np.dtype(
    [
        ("move_rows", "i4", (4, RECENT_MOVES)),
        ("move_weights", "f4", RECENT_MOVES),
        ("size_rows", "i4", RECENT_MOVES),
        ("facts", "f4", (4, _FACTS)),
        ("cards", CARD_QUESTION),
    ]
)
_new_question = record_maker(QUESTION)
_new_hidden = record_maker(  # the last row of units is their mean
    np.dtype([("units", "f4", (5, BELIEF_HIDDEN)), ("card_outputs", "f4", (4, CARD_OUTPUTS))])
)
# One decision's predictions. Those for a neighbour are computed once, and `answered` marks them.
new_predictions = record_maker(
    np.dtype([("answered", "i8"), ("answers", [("of", "f4", (4, OUTPUTS))], (NEIGHBOURS,))])
)


@inline
def seat_at(state: State, place: int) -> Any:
    """The seat 1 or 2 places after the one on turn, or else the seat before it."""
    following = seat_after(state, state.current_player)
    if place <= 2:
        return seat_of(state, following if place == 1 else seat_after(state, following))
    return seat_of(state, seat_before(state, state.current_player))


@inline
def _type_of(card: int, changes_suit: bool, rank: int, size: int) -> int:
    """The type of any move but a draw of one's own accord."""
    if rank == UNDER_ATTACK:
        return _ANSWER
    if size == JUST_DRAWN:
        return _DRAWN_WILD if card >= WILD else _DRAWN_CARD
    if card >= WILD:
        return _WILD_FOUR if card == WILD_DRAW_FOUR else _WILD
    if changes_suit:
        return _CHANGE
    return _ACTION_CARD if RANK_OF_CARD[card] >= SKIP else _NUMBER


@inline
def _write_moves(question: Any, state: State, seat: Any) -> None:
    """A move's weight is about the share of today's hand that the seat held after that move."""
    weight = float32(1)
    later_size = min(int64(seat.size), 15)
    played_drawn_card = False
    for age in range(RECENT_MOVES):
        action, suit, rank, size = recent_move(seat, age)
        is_move = action != NONE
        action = DRAW if action == NONE else action
        card = int64(CARD_OF_ACTION[action])
        named = int64(SUIT_OF_ACTION[action])
        if action == DRAW and rank != UNDER_ATTACK:
            kind = (_DRAW_AND_PLAY if played_drawn_card else _DRAW_AND_PASS) + 2 * state.free_draw
        else:
            kind = _type_of(card, named != suit, rank, size)
        for colour in range(4):
            relation = (colour == suit) + 2 * (colour == named)
            question.move_rows[colour, age] = (age * _TYPES + kind) * _RELATIONS + relation
        question.move_weights[age] = weight * float32(is_move)
        size_class = min(size, _SIZES - 2) if is_move else _SIZES - 1
        question.size_rows[age] = _FIRST_SIZE_ROW + age * _SIZES + size_class
        played_drawn_card = size == JUST_DRAWN
        if not played_drawn_card:
            weight *= min(share(size, later_size), float32(1))
            later_size = size


@subroutine
def write_question(question: Any, network: Any, state: State, situation: Any, place: int) -> None:
    """Fill what the network reads of a `QUESTION` about the neighbour at `place`."""
    size = hand_size_at(situation, place)
    seat = seat_at(state, place)
    neighbour = belief_row(situation, place)
    _write_moves(question, state, seat)
    if network.reads_cards:
        write_card_question(question.cards, state, situation, seat, place, question.move_weights)
    lacks_wild = lack_probability(situation, place, WILDS)
    wild_share = card_probability(situation, neighbour, WILDS)
    for colour in range(4):
        cards = cards_of_suit(colour)
        lacks = lack_probability(situation, place, cards)
        facts = (
            float32(1),
            lacks,
            float32(math.sqrt(lacks)),
            float32(2) * card_probability(situation, neighbour, cards),
            float32(4) * card_probability(situation, UNINFORMED, cards),
            share(seat.ruled_out[SUIT_LANE + colour], size),
            float32(seat.ruled_out[SUIT_LANE + colour] >= size),
            lacks_wild,
            float32(4) * wild_share,
            share(1, size),
            float32(size == 1),
            float32(size == 2),
            float32(min(size, 16)) * float32(0.125),
            share(1, max(situation.sizes[0], 1)),
            float32(state.players == 2),
            min(share(state.turns, 12 * state.players), float32(2)),
        )
        for index in range(_FACTS):
            question.facts[colour, index] = facts[index]


@inline
def _row(weights: Any, row: int) -> Any:
    return load_at(weights, row * BELIEF_HIDDEN, BELIEF_HIDDEN)


@inline
def _add_rows(sums: Any, weights: Any, first_row: int, factors: Any) -> Any:
    """``sums + factors @ weights[first_row:]``. Two running sums keep the processor busy."""
    odd = sums * 0
    for index in range(len(factors)):
        sums, odd = odd, multiply_add(_row(weights, first_row + index), factors[index], sums)
    return sums + odd


@subroutine
def _answer(predictions: Any, network: Any, state: State, situation: Any, place: int) -> None:
    question = _new_question()
    scratch = _new_hidden()
    first = network.belief_first
    units = scratch.units
    card_outputs = scratch.card_outputs
    write_question(question, network, state, situation, place)
    mean = sizes = _row(first, int64(0)) * 0
    for age in range(RECENT_MOVES):
        sizes = sizes + _row(first, int64(question.size_rows[age]))
    for colour in range(4):
        sums = _add_rows(sizes, first, int64(FIRST_FACT_ROW), question.facts[colour])
        if network.reads_cards:
            facts = question.cards.colours[colour]
            sums = _add_rows(sums, network.belief_cards_first, int64(0), facts)
        for age in range(RECENT_MOVES):
            row = _row(first, int64(question.move_rows[colour, age]))
            sums = multiply_add(row, question.move_weights[age], sums)
        store_row(units, colour, maximum(sums, 0))
        mean = multiply_add(maximum(sums, 0), 0.25, mean)
    store_row(units, 4, mean)

    second = network.belief_second
    neighbour = belief_row(situation, place)
    bias = _row(second, int64(2 * BELIEF_HIDDEN))
    shared = _add_rows(bias, second, int64(BELIEF_HIDDEN), units[4])
    for colour in range(4):
        hidden = maximum(_add_rows(shared, second, int64(0), units[colour]), 0)
        for output in range(OUTPUTS):
            logit = total(hidden * _row(network.belief_last, output))
            predictions.answers[neighbour].of[colour, output] = 1 / (1 + math.exp(-logit))
        for output in range(CARD_OUTPUTS * network.reads_cards):
            card_outputs[colour, output] = total(hidden * _row(network.belief_cards_last, output))
    if network.reads_cards:
        update_belief(situation, neighbour, question.cards, card_outputs)
    predictions.answered |= 1 << neighbour


@inline
def begin_predictions(predictions: Any, network: Any, state: State, situation: Any) -> None:
    """Call this before any feature is computed: it may change the situation's beliefs."""
    predictions.answered = 0
    for place in range(1, min(state.players, NEIGHBOURS + 1) * network.reads_cards):
        _answer(predictions, network, state, situation, place if place < 3 else state.players - 1)


@inline
def predict(predictions: Any, network: Any, state: State, situation: Any, place: int) -> Any:
    """The predictions for the neighbour at `place`, as ``of[colour, output]``."""
    if not has_bit(predictions.answered, belief_row(situation, place)):
        _answer(predictions, network, state, situation, place)
    return predictions.answers[belief_row(situation, place)]
