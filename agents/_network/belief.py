"""A small network that predicts a neighbour's hand from its recent moves, in UNO.

It answers for one group of cards at a time: a colour, a rank, or the wilds. Its two outputs correct
the observation's estimates of the probability that the hand has none of the group, and of the
group's share of the hand. It is trained on the true hands, and reads only public moves.
"""

from typing import Any

import numpy as np
from numba import float32, int64

from onecard_env._engine.kernel import (
    CARD_OF_ACTION,
    JUST_DRAWN,
    NEIGHBOURS,
    NONE,
    ONE_RANK,
    RANK_OF_CARD,
    RECENT_MOVES,
    SKIP,
    SUIT_LANE,
    SUIT_OF_ACTION,
    UNDER_ATTACK,
    WILDS,
    State,
    cards_of_suit,
    has_bit,
    inline,
    load_at,
    lowest_bit,
    maximum,
    multiply_add,
    recent_move,
    record_maker,
    seat_after,
    seat_before,
    seat_of,
    subroutine,
    total,
)
from onecard_env.cards import DRAW, WILD, WILD_DRAW_FOUR

from .hand_features import share
from .move_features import card_probability, hand_size_at, lack_probability
from .situation import UNINFORMED, belief_row

# Groups 0 to 3 are the colours, and `FIRST_RANK + r` is rank r.
WILD_GROUP, FIRST_RANK, GROUPS = 4, 5, 18

# The types of move. The two draws are followed by their twins for `free_draw`.
_NUMBER, _ACTION_CARD, _CHANGE, _WILD, _WILD_FOUR, _DRAWN_CARD, _DRAWN_WILD, _ANSWER = range(8)
_DRAW_AND_PASS, _DRAW_AND_PLAY, _TYPES = 8, 9, 12
_AGE_CLASS = np.array([0, 1, 2, 2, 3, 3, 3, 3])
_RELATIONS = 4  # whether the group fitted before the move, and whether it does after it
_MOVE_ROWS, _FACTS = 4 * _TYPES * _RELATIONS, 12

# The input is sparse: `TERMS` rows of an embedding table, each with a weight. Colours, wilds and
# ranks have a third of the table each.
TERMS, EMBEDDINGS, BELIEF_HIDDEN = RECENT_MOVES + _FACTS, 3 * (_MOVE_ROWS + _FACTS), 32
QUESTION = np.dtype([("rows", "i4", TERMS), ("weights", "f4", TERMS), ("prior", "f4", 2)])
_new_question = record_maker(QUESTION)

_SEEN_MOVE = np.dtype(
    [("row", "i4"), ("weight", "f4"), ("groups_before", "i4"), ("groups_after", "i4")]
)
# What one decision has found out about the neighbours. Each part is computed on first use.
new_predictions = record_maker(
    np.dtype(
        [
            ("answered", "i8"),  # a set, of `neighbour * GROUPS + group`
            ("decoded", "i8"),  # the set of neighbours whose `moves` are filled
            ("moves", _SEEN_MOVE, (NEIGHBOURS * RECENT_MOVES,)),
            ("answers", "f4", (NEIGHBOURS * GROUPS, 2)),
        ]
    )
)


@inline
def forget(predictions: Any) -> None:
    predictions.answered = predictions.decoded = 0


@inline
def cards_of_group(group: int) -> int:
    if group < WILD_GROUP:
        return cards_of_suit(group)
    return WILDS if group == WILD_GROUP else ONE_RANK << group - FIRST_RANK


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


@subroutine
def _decode_moves(predictions: Any, state: State, place: int, neighbour: int) -> None:
    """A move's weight is about the share of today's hand that the seat held after that move."""
    seat = seat_at(state, place)
    weight, later_size, played_drawn_card = float32(1), min(int64(seat.size), 15), False
    for age in range(RECENT_MOVES):
        action, suit, rank, size = recent_move(seat, age)
        move = predictions.moves[neighbour * RECENT_MOVES + age]
        if action == NONE:
            move.row = move.groups_before = move.groups_after = 0
            move.weight = 0
            continue
        card = int64(CARD_OF_ACTION[action])
        move.groups_before = 1 << suit | 1 << FIRST_RANK + rank | (later_size <= 2) << WILD_GROUP
        move.groups_after = 0
        if card != NONE:
            move.groups_after = 1 << SUIT_OF_ACTION[action] | 1 << FIRST_RANK + RANK_OF_CARD[card]
        if action == DRAW and rank != UNDER_ATTACK:
            kind = (_DRAW_AND_PLAY if played_drawn_card else _DRAW_AND_PASS) + 2 * state.free_draw
        else:
            kind = _type_of(card, SUIT_OF_ACTION[action] != suit, rank, size)
        move.row, move.weight = (_AGE_CLASS[age] * _TYPES + kind) * _RELATIONS, weight
        played_drawn_card = size == JUST_DRAWN
        if not played_drawn_card:
            weight *= min(share(size, later_size), float32(1))
            later_size = size


@inline
def write_question(
    question: Any, predictions: Any, state: State, situation: Any, place: int, group: int
) -> None:
    """Fill a `QUESTION` about the seat at `place`, which must be a neighbour."""
    neighbour, cards = belief_row(situation, place), cards_of_group(group)
    if not has_bit(predictions.decoded, neighbour):
        _decode_moves(predictions, state, place, neighbour)
        predictions.decoded |= 1 << neighbour
    first_row = ((group >= WILD_GROUP) + (group > WILD_GROUP)) * (_MOVE_ROWS + _FACTS)
    for age in range(RECENT_MOVES):
        move = predictions.moves[neighbour * RECENT_MOVES + age]
        relation = (move.groups_before >> group & 1) + 2 * (move.groups_after >> group & 1)
        question.rows[age], question.weights[age] = first_row + move.row + relation, move.weight

    size, seat = hand_size_at(situation, place), seat_at(state, place)
    lane = SUIT_LANE + group if group < WILD_GROUP else lowest_bit(cards)
    question.prior[0] = lack_probability(situation, place, cards)
    question.prior[1] = card_probability(situation, neighbour, cards)
    facts = (
        float32(1),
        question.prior[0],
        float32(2) * question.prior[1],
        float32(4) * card_probability(situation, UNINFORMED, cards),
        share(seat.ruled_out[lane], size),
        share(1, size),
        float32(size == 1),
        float32(size == 2),
        float32(min(size, 16)) * float32(0.125),
        float32(group >= FIRST_RANK + SKIP),
        float32(state.players == 2),
        min(share(state.turns, 12 * state.players), float32(2)),
    )
    for index in range(_FACTS):
        question.rows[RECENT_MOVES + index] = first_row + _MOVE_ROWS + index
        question.weights[RECENT_MOVES + index] = facts[index]


@subroutine
def _answer(
    predictions: Any, network: Any, state: State, situation: Any, place: int, group: int
) -> None:
    question, index = _new_question(), belief_row(situation, place) * GROUPS + group
    write_question(question, predictions, state, situation, place, group)
    even = odd = load_at(network.belief_first, 0, BELIEF_HIDDEN) * 0
    for term in range(TERMS):
        row = load_at(network.belief_first, question.rows[term] * BELIEF_HIDDEN, BELIEF_HIDDEN)
        even, odd = odd, multiply_add(row, question.weights[term], even)
    hidden = maximum(even + odd, 0)
    for output in range(2):
        weights = load_at(network.belief_last, output * BELIEF_HIDDEN, BELIEF_HIDDEN)
        value = question.prior[output] + total(hidden * weights)
        predictions.answers[index, output] = min(max(value, float32(0)), float32(1))
    predictions.answered |= 1 << index


@inline
def predict(
    predictions: Any, network: Any, state: State, situation: Any, place: int, group: int
) -> tuple[Any, Any]:
    """The probability that the neighbour holds none of the group, and the group's share."""
    index = belief_row(situation, place) * GROUPS + group
    if not has_bit(predictions.answered, index):
        _answer(predictions, network, state, situation, place, group)
    return predictions.answers[index, 0], predictions.answers[index, 1]
