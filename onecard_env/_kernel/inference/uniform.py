"""The chain without a model of the opponents: each deal that fits a replay is equally likely.

A row's evidence takes a played card to be the oldest that it can be, so `resample` is not quite
uniform. Here each play is *marked* on the slot that it came from, and a mark moves with its card.
That tells the copies of a card apart, and judges most swaps without going through the round.
"""

from typing import Any

import numpy as np
from numba import boolean, int64

from ...cards import DRAW, WILD_DRAW_FOUR
from ..knowledge.sampling import agrees_with_verdicts, resample
from ..machine.bits import has_bit
from ..machine.compiler import inline, kernel, subroutine
from ..machine.interrupts import check_interrupts
from ..machine.memory import clear, record_maker, row_address
from ..machine.rng import derive, random_below
from ..rules.card_sets import ALL_CARDS, cards_of_suit
from ..rules.legal import may_draw_freely, playable_from_hand
from ..rules.rounds import seed_game
from ..rules.state import MAX_PACK, MAX_PLAYERS, NONE, State, state_in
from .chain import adopt_outcomes, exchange, is_consistent, newly_broken, start_chain, write_deal
from .from_view import first_deal
from .history import build_replay
from .replay import (
    HOLDS_COLOUR,
    IMPOSSIBLE,
    PLAYABLE,
    UNPLAYABLE,
    Replay,
    is_possible,
    position_of,
    rescore,
)

Marks = Any
_PURPOSE = -5  # of the seed
_SWEEPS = 24
_MAX_REPAIR_SWEEPS = 1000
_DEALS_A_CHAIN = 100  # then it starts afresh, in case it is caught among similar deals
_MAX_DRAWS = 8
_DEALS_A_SWEEP = 4
_MAX_EXTRA_SWEEPS = 3
_NEAR = 5  # slots of a hand
_HELD = MAX_PACK + 1  # the `end` of a card that has not been played

_MARK = np.dtype(
    [
        ("lacking", "i8"),  # the set of cards that this slot cannot hold unless they were played
        ("first", "i2"),  # of the slots that its card can be in
        ("end", "i2"),
    ],
    align=True,
)
_HAND = np.dtype(
    [
        # A few facts are about the whole hand. They lie among these decisions.
        ("watched", "i8"),  # the set of cards that they depend on
        ("first_fact", "i8"),
        ("end_fact", "i8"),
        ("first", "i8"),  # of its slots in `by_hand`
        ("end", "i8"),
    ]
)
new_marks = record_maker(
    np.dtype(
        [("hands", _HAND, MAX_PLAYERS), ("slots", _MARK, MAX_PACK), ("by_hand", "i2", MAX_PACK)],
        align=True,
    )
)


@inline
def _mark_play(replay: Replay, marks: Marks, hand: Any, card: int, is_newest: bool) -> None:
    """Mark a slot that has the card, if possible one that was new enough to hold it."""
    first = 0
    chosen = NONE
    for place in range(hand.first, hand.end):
        index = int64(marks.by_hand[place])
        mark = marks.slots[index]
        if is_newest or has_bit(mark.lacking, card):
            first = index + (not is_newest)
        if replay.slots[index].card == card and mark.end == _HELD and chosen < first:
            chosen = index
    marks.slots[chosen].first = first
    marks.slots[chosen].end = marks.by_hand[hand.end - 1] + 1


@inline
def _watch(hand: Any, number: int, cards: int) -> None:
    hand.first_fact = hand.first_fact if hand.watched else number
    hand.watched = hand.watched | cards
    hand.end_fact = number + 1


@subroutine
def _mark_decision(replay: Replay, marks: Marks, number: int) -> None:
    """Note what it shows about the slots that its seat had by then."""
    decision = replay.decisions[number]
    position = position_of(replay, number)
    hand = marks.hands[decision.seat]
    action = int64(decision.action)
    card = int64(decision.card)
    colour = cards_of_suit(position.suit_before if action >= HOLDS_COLOUR else position.suit)
    if action == HOLDS_COLOUR:
        _watch(hand, number, colour)
    elif PLAYABLE <= action <= UNPLAYABLE:
        fitting = position.playable
        newest = replay.slots[marks.by_hand[hand.end - 1]]
        always = playable_from_hand(position, int64(ALL_CARDS))
        if always != fitting & ALL_CARDS and (position.deciding or may_draw_freely(position)):
            _watch(hand, number, colour | 1 << WILD_DRAW_FOUR)
            fitting = fitting if action == PLAYABLE else always
        newest.allowed &= fitting if action == PLAYABLE else ~fitting
    else:
        cards = held = position.playable if action == DRAW else colour
        if card != NONE:
            _mark_play(replay, marks, hand, card, position.deciding)
            held |= 1 << card
        if not is_possible(position, action, held, max(card, 0)):  # so the hand had none of them
            for place in range(hand.first, hand.end):
                marks.slots[marks.by_hand[place]].lacking |= cards


@subroutine
def _mark(replay: Replay, marks: Marks, players: int) -> None:
    """Go through the round, and add each slot to its hand when it is filled."""
    clear(marks.hands)
    for index in range(replay.pool_size):
        mark = marks.slots[index]
        mark.lacking = 0
        mark.first = 0
        mark.end = _HELD
    for index in range(replay.slot_count):
        marks.hands[replay.slots[index].seat].end += 1
    filled = 0
    for seat in range(players):
        hand = marks.hands[seat]
        slots = hand.end
        hand.first = hand.end = filled
        filled += slots
    number = 0
    for index in range(replay.slot_count):
        hand = marks.hands[replay.slots[index].seat]
        marks.by_hand[hand.end] = index
        hand.end += 1
        while number < replay.decision_count and replay.decisions[number].slots == index + 1:
            _mark_decision(replay, marks, number)
            number += 1


@inline
def _is_misfit(marks: Marks, mark: Any, card: int, index: int) -> int:
    is_lacking = has_bit(marks.slots[index].lacking, card) & (mark.end == _HELD)
    return int64(is_lacking | (index < mark.first))


@subroutine
def _score(replay: Replay, marks: Marks, one: Any, other: Any) -> float:
    """Minus the number of facts about the whole hands of these slots that are broken."""
    total = 0.0
    for seat in (int64(one.seat), int64(NONE if other.seat == one.seat else other.seat)):
        if seat != NONE:
            hand = marks.hands[seat]
            total += rescore(replay, seat, hand.first_fact, hand.end_fact, boolean(False), -np.inf)
    return total


@inline
def _try_swap(replay: Replay, marks: Marks, older: int, newer: int, repairs: bool) -> bool:
    """Swap two cards with their marks, unless that breaks more facts than it mends."""
    one, other = replay.slots[older], replay.slots[newer]
    mark, other_mark = marks.slots[older], marks.slots[newer]
    card, other_card = int64(one.card), int64(other.card)
    is_played = (mark.end != _HELD) | (other_mark.end != _HELD)
    if (older == newer) | (newer >= mark.end) | (is_played & (one.seat != other.seat)):
        return False
    broken = _is_misfit(marks, mark, card, newer) + _is_misfit(marks, other_mark, other_card, older)
    if repairs:
        broken -= _is_misfit(marks, mark, card, older)
        broken -= _is_misfit(marks, other_mark, other_card, newer)
    if broken + (newly_broken(replay, one, other) if card != other_card else 0) > 0:
        return False
    watched = marks.hands[one.seat].watched
    watched |= 0 if other.seat == NONE else marks.hands[other.seat].watched
    is_watched = watched & (1 << card | 1 << other_card) != 0
    floor = _score(replay, marks, one, other) if is_watched and repairs else 0.0
    one.card = other_card
    other.card = card
    if is_watched and _score(replay, marks, one, other) < floor:
        one.card = card
        other.card = other_card
        return False
    mark.first, other_mark.first = other_mark.first, mark.first
    mark.end, other_mark.end = other_mark.end, mark.end
    exchange(replay, one, card)
    exchange(replay, other, other_card)
    return True


@subroutine
def _sweep(replay: Replay, marks: Marks, players: int, repairs: bool) -> None:
    """Try each held card against any other, and each slot against a near and a far older one."""
    for seat in range(players):
        hand = marks.hands[seat]
        for place in range(hand.first, hand.end):
            index = int64(marks.by_hand[place])
            other = random_below(replay, replay.pool_size)
            if (marks.slots[index].end == _HELD) & (marks.slots[other].end == _HELD):
                _try_swap(replay, marks, min(index, other), max(index, other), repairs)
        for place in range(hand.first + 1, hand.end):
            index = int64(marks.by_hand[place])
            for reach in (int64(_NEAR), int64(MAX_PACK)):
                older = place - 1 - random_below(replay, min(place - hand.first, reach))
                _try_swap(replay, marks, int64(marks.by_hand[older]), index, repairs)


@inline
def _fits(replay: Replay, players: int) -> bool:
    for seat in range(players):
        rescore(replay, seat, int64(0), replay.decision_count, boolean(False), -np.inf)
        adopt_outcomes(replay, seat, int64(0), replay.decision_count)
    return is_consistent(replay)


@subroutine
def start_uniform_chain(replay: Replay, marks: Marks, deal: State) -> bool:
    """Start at a deal from `resample`, and run until that is forgotten. False if no deal fits."""
    players = int64(deal.players)
    check_interrupts()
    replay.rng = derive(deal.seed, _PURPOSE)
    clear(replay.log_chance)
    replay.log_chance[IMPOSSIBLE] = -1
    first_deal(replay, deal)
    start_chain(replay, deal)
    _mark(replay, marks, players)
    for _ in range(_MAX_REPAIR_SWEEPS):
        if _fits(replay, players):
            break
        _sweep(replay, marks, players, boolean(True))
    else:
        return False
    for _ in range(_SWEEPS):
        _sweep(replay, marks, players, boolean(False))
    return True


@subroutine
def next_uniform_deal(replay: Replay, marks: Marks, players: int, number: int) -> None:
    """Move on to a deal that hardly depends on the last one.

    Each held card is drawn again from those in the stock that fit its slot, itself included.
    That does little if the stock is small, so then the hands exchange more cards. The marks matter
    less, and move only when the deal's `number` says so.
    """
    stock = replay.pool_size - replay.slot_count
    held = 0
    for index in range(replay.slot_count):
        if marks.slots[index].end != _HELD:
            continue
        held += 1
        for _ in range(_MAX_DRAWS):
            other = replay.slot_count + random_below(replay, stock + 1)
            if other == replay.pool_size or _try_swap(replay, marks, index, other, boolean(False)):
                break
    sweeps = min(3 * held // (stock + 1), _MAX_EXTRA_SWEEPS) + (number % _DEALS_A_SWEEP == 0)
    for _ in range(sweeps):
        _sweep(replay, marks, players, boolean(False))


@kernel
def deal_uniformly(
    views: Any, logs: Any, viewers: Any, seeds: Any, is_repeat: Any, replays: Any, positions: Any
) -> None:
    """Make each view into a complete game. The last two arguments are memory to work in.

    Equal views in a row take their deals from one chain. A view gets the deal of `resample` if it
    has no replay, or if the chain finds no deal that fits.
    """
    replay = replays[0]
    replay.positions = row_address(positions, 0)
    replay.capacity, replay.row_bytes = positions.shape
    marks = new_marks()
    has_replay = False
    deals_left = 0  # in the running chain
    for index in range(len(seeds)):
        deal = state_in(views, index)
        viewer = viewers[index]
        if not is_repeat[index]:
            deals_left = 0
            has_replay = (
                deal.opening.turns != NONE
                and build_replay(replay, deal, viewer, logs[index][: deal.logged])
                and replay.decision_count > 0
            )
        if deals_left:
            seed_game(deal, seeds[index])
            next_uniform_deal(replay, marks, int64(deal.players), deals_left)
        else:
            resample(deal, viewer, seeds[index])
            if not (has_replay and start_uniform_chain(replay, marks, deal)):
                continue
            deals_left = _DEALS_A_CHAIN
        deals_left -= 1
        write_deal(replay, deal)
        if not agrees_with_verdicts(deal):  # those from before a reshuffle are not in the replay
            resample(deal, viewer, seeds[index])
