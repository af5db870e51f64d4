"""A Metropolis chain over the deals of a replay, whose stationary law is their posterior.

Every order of the pack is equally likely beforehand. So a swap of two hidden cards is accepted by
the ratio of the likelihoods of the opponents' moves.
"""

import math
from typing import Any

from numba import boolean, int64

from ..machine.bits import has_bit
from ..machine.compiler import inline, kernel, subroutine
from ..machine.interrupts import check_interrupts
from ..machine.memory import clear, record_maker
from ..machine.rng import random_below, random_fraction, random_word
from ..rules.legal import find_legal_actions
from ..rules.piles import add_to_stock
from ..rules.state import CARDS, NONE, SEAT, State, seat_of, stock_of
from .replay import IMPOSSIBLE, MISS, PLAYABLE, WITNESSES, Replay, position_of, rescore

# The log-likelihood of each certain fact that a deal breaks. It is finite so that a chain can
# repair its first deal, and so low that no chain ever breaks a fact anew.
BROKEN = -1e4
_MIN_SWAPS, _MAX_SWAPS = 12, 256  # in one sweep
_new_tally = record_maker(SEAT)


@subroutine
def set_noise(replay: Replay, noise: float) -> None:
    """Let this share of the opponents' moves be chosen at random among the legal ones."""
    replay.log_chance[IMPOSSIBLE] = BROKEN
    for choices in range(1, MISS):
        replay.log_chance[choices] = math.log(1 - noise + noise / choices)
        replay.log_chance[MISS + choices] = math.log(noise / choices) if noise else BROKEN


@subroutine
def start_chain(replay: Replay, state: State) -> None:
    """Start at the cards in the slots, which lead to the hands and the stock of `state`."""
    stock = stock_of(state)
    replay.pool_size = replay.slot_count + state.stock_size
    for place in range(state.stock_size):
        slot = replay.slots[replay.slot_count + place]
        slot.allowed = -1
        slot.seat = NONE
        slot.card = stock[place]
        slot.witnesses = 0
    for seat in range(state.players):
        for card in range(CARDS):
            replay.hands[seat, card] = seat_of(state, seat).counts[card]


@inline
def _excess(replay: Replay, witness: int, card: int, change: int) -> int:
    copies = replay.witnessed[witness, card] + change
    return max(0, replay.fewest[witness, card] - copies, copies - replay.most[witness, card])


@inline
def newly_broken(replay: Replay, one: Any, other: Any) -> int:
    """How many more of the facts about slots are broken if these two swap their cards."""
    card, other_card = int64(one.card), int64(other.card)
    count = int64(has_bit(one.allowed, card)) + int64(has_bit(other.allowed, other_card))
    count -= int64(has_bit(one.allowed, other_card)) + int64(has_bit(other.allowed, card))
    for witness in range(WITNESSES if one.witnesses != other.witnesses else 0):
        gain = int64(one.witnesses >> witness & 1) - int64(other.witnesses >> witness & 1)
        count += _excess(replay, witness, other_card, gain) + _excess(replay, witness, card, -gain)
        count -= _excess(replay, witness, other_card, int64(0))
        count -= _excess(replay, witness, card, int64(0))
    return count


@inline
def _first_to_see(replay: Replay, slot: int) -> int:
    """The first decision after the slot was filled."""
    index = 0
    while index < replay.decision_count and replay.decisions[index].slots <= slot:
        index += 1
    return index


@inline
def _past_the_drawn_card(replay: Replay, index: int) -> int:
    end = min(index + 2, replay.decision_count)  # that it is playable, and whether it is played
    while index < end and (
        replay.decisions[index].action >= PLAYABLE or position_of(replay, index).deciding
    ):
        index += 1
    return index


@inline
def _current_score(replay: Replay, seat: int, first: int, last: int) -> float:
    total = 0.0
    for index in range(first, last):
        decision = replay.decisions[index]
        total += replay.log_chance[decision.outcome] if decision.seat == seat else 0.0
    return total


@inline
def adopt_outcomes(replay: Replay, seat: int, first: int, last: int) -> None:
    for index in range(first, last):
        decision = replay.decisions[index]
        decision.outcome = decision.proposed_outcome if decision.seat == seat else decision.outcome


@inline
def exchange(replay: Replay, slot: Any, old: int) -> None:
    """Count the slot's new card in place of `old`."""
    if slot.seat != NONE:
        replay.hands[slot.seat, old] -= 1
        replay.hands[slot.seat, slot.card] += 1
    for witness in range(WITNESSES):
        replay.witnessed[witness, old] -= slot.witnesses >> witness & 1
        replay.witnessed[witness, slot.card] += slot.witnesses >> witness & 1


@inline
def propose_swap(replay: Replay) -> tuple[int, int]:
    """Two slots, the older first. The newer may be in the stock. They never depend on the deal."""
    slots = replay.slot_count
    one = random_below(replay, slots)
    other = random_below(replay, replay.pool_size if random_below(replay, 4) else slots)
    return min(one, other), max(one, other)


@inline
def may_swap(replay: Replay, one: Any, other: Any) -> bool:
    """Whether the cards differ, and no played card would leave its player."""
    if one.card == other.card:
        return False
    if one.seat == other.seat:
        return True
    is_other_held = other.seat == NONE or replay.hands[other.seat, other.card] > 0
    return is_other_held and replay.hands[one.seat, one.card] > 0


@inline
def decisions_changed(replay: Replay, older: int, newer: int) -> tuple[int, int, int, int]:
    """The range of decisions that a swap changes for the older slot's seat, and for the other's.

    Within one hand, those are only the decisions between the two slots, and any right after them
    that are about the card just drawn.
    """
    first = _first_to_see(replay, older)
    other_first = _first_to_see(replay, newer)
    if replay.slots[older].seat == replay.slots[newer].seat:
        return first, _past_the_drawn_card(replay, other_first), other_first, other_first
    return first, replay.decision_count, other_first, replay.decision_count


@subroutine
def _try_swap(replay: Replay, older: int, newer: int) -> None:
    one, other = replay.slots[older], replay.slots[newer]
    if not may_swap(replay, one, other):
        return
    broken = newly_broken(replay, one, other)
    if broken > 0:
        return
    card, other_card = one.card, other.card
    seat = int64(one.seat)
    other_seat = int64(other.seat)
    first, last, other_first, other_last = decisions_changed(replay, older, newer)
    floor = math.log(1 - random_fraction(replay)) - broken * BROKEN
    floor += _current_score(replay, seat, first, last)
    floor += _current_score(replay, other_seat, other_first, other_last)
    one.card = other_card
    other.card = card
    # The rules alone refuse most swaps, and far sooner than a policy.
    for asks in range(2 if first < last or other_first < other_last else 0):
        score = rescore(replay, seat, first, last, asks == 1, floor)
        if score >= floor and other_first < other_last:
            score += rescore(replay, other_seat, other_first, other_last, asks == 1, floor - score)
        if score < floor:
            one.card = card
            other.card = other_card
            return
    adopt_outcomes(replay, seat, first, last)
    adopt_outcomes(replay, other_seat, other_first, other_last)
    exchange(replay, one, int64(card))
    exchange(replay, other, int64(other_card))


@inline
def _try_seed(replay: Replay, index: int) -> None:
    """Propose other random numbers for one decision."""
    decision = replay.decisions[index]
    old = decision.seed
    decision.seed = random_word(replay)
    floor = math.log(1 - random_fraction(replay)) + replay.log_chance[decision.outcome]
    if rescore(replay, int64(decision.seat), index, index + 1, boolean(True), floor) >= floor:
        decision.outcome = decision.proposed_outcome
    else:
        decision.seed = old


@subroutine
def sweep(replay: Replay) -> None:
    """Propose about one swap for each slot."""
    check_interrupts()
    slots = replay.slot_count
    for _ in range(min(max(slots, _MIN_SWAPS), _MAX_SWAPS) if slots else 0):
        older, newer = propose_swap(replay)
        _try_swap(replay, older, newer)
    for _ in range(min(replay.decision_count, _MAX_SWAPS) // 2 + 1):
        if replay.uses_chance and replay.decision_count:
            _try_seed(replay, random_below(replay, replay.decision_count))


@kernel
def is_consistent(replay: Replay) -> bool:
    """Whether the deal breaks no certain fact."""
    broken = 0
    for index in range(replay.decision_count):
        broken += replay.decisions[index].outcome == IMPOSSIBLE
    for index in range(replay.slot_count):
        broken += not has_bit(replay.slots[index].allowed, int64(replay.slots[index].card))
    for witness in range(WITNESSES):
        for card in range(CARDS):
            broken += _excess(replay, witness, card, int64(0))
    return broken == 0


@subroutine
def write_deal(replay: Replay, state: State) -> None:
    """Give the opponents' hands and the stock of `state` the cards of the chain's deal."""
    for index in range(state.players):
        if index != replay.viewer:
            seat = seat_of(state, index)
            seat.held = 0
            for card in range(CARDS):
                seat.counts[card] = replay.hands[index, card]
                seat.held |= (seat.counts[card] > 0) << card
    for index in range(replay.slot_count if state.deciding else 0):
        if replay.slots[index].seat == state.current_player:
            state.drawn_card = replay.slots[index].card
    tally = _new_tally()
    clear(tally.counts)
    for index in range(replay.slot_count, replay.pool_size):
        tally.counts[replay.slots[index].card] += 1
    state.stock_size = 0
    for card in range(CARDS):  # sorted, so that a position and a seed tell the whole game
        add_to_stock(state, card, int64(tally.counts[card]))
    find_legal_actions(state)
