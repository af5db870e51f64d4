"""A round as one seat saw it, with the other seats' cards left open.

The public course of a round does not depend on which hidden cards were dealt. So it is played
through once, and the position before each decision of an opponent is kept. Each card that an
opponent was dealt or drew is a *slot*. A deal puts a card in every slot, and the rest in the stock.
To test a deal, an opponent's hands are written into its positions and its policy is asked again.

A replay starts at the deal or, if there was one, at the last reshuffle.
"""

from typing import Any

import numpy as np
from numba import int64

from ...cards import CHALLENGE, DRAW, KEEP
from ..machine.bits import count_bits, has_bit, lowest_bit
from ..machine.compiler import inline, subroutine
from ..machine.memory import clear, record_maker
from ..machine.rng import random_word
from ..machine.simd import copy_field
from ..rules.card_sets import ALL_CARDS, CARD_OF_ACTION, cards_of_suit
from ..rules.legal import find_legal_actions, playable_from_hand
from ..rules.moves import step
from ..rules.piles import add_to_hand, cards_left, take_from_hand
from ..rules.playout import policy_action
from ..rules.state import (
    LANES,
    MAX_PACK,
    MAX_PLAYERS,
    NONE,
    SEAT,
    State,
    copy_into,
    seat_before,
    seat_of,
    state_at,
    stock_of,
)

Replay = Any
MAX_DECISIONS = 1024
WITNESSES = 3  # a reshuffle, and a challenge of each neighbour

# In place of a decision's action: a fact about the newest card of the hand, or about the hand.
PLAYABLE, UNPLAYABLE, HOLDS_COLOUR, LACKS_COLOUR = range(64, 68)
# A decision's outcome is its number of legal actions, plus MISS if the policy made another move.
IMPOSSIBLE = 0
FORCED = 1
MISS = 64

DECISION = np.dtype(
    [
        ("seed", "u8"),  # the policy's random numbers, which are hidden like the cards
        ("true_seed", "u8"),
        ("slots", "i2"),  # how many slots were filled before it
        ("seat", "i1"),
        ("action", "i1"),
        ("card", "i1"),  # that left the hand, or NONE
        ("outcome", "u1"),
        ("proposed_outcome", "u1"),
    ],
    align=True,
)
SLOT = np.dtype(
    [
        ("allowed", "i8"),  # the set of cards that it may hold
        ("seat", "i1"),  # NONE in the stock
        ("card", "i1"),
        ("true_card", "i1"),
        ("witnesses", "u1"),  # the set of those that it was part of
    ],
    align=True,
)
REPLAY = np.dtype(
    [
        # Set by Python.
        ("policies", "i8", MAX_PLAYERS),  # by seat
        ("parameters", "i8", MAX_PLAYERS),
        ("positions", "i8"),  # the address of a row for each decision
        ("row_bytes", "i8"),
        ("capacity", "i8"),  # in decisions
        ("noise", "f8"),
        ("chain_length", "i8"),  # in deals
        ("dealt", "i8"),
        ("has_missed", "?"),  # whether a plain deal has had to stand in for one of the chain
        # The round.
        ("viewer", "i8"),
        ("decision_count", "i8"),
        ("slot_count", "i8"),
        ("decisions", DECISION, MAX_DECISIONS),
        ("slots", SLOT, MAX_PACK),  # oldest first; the stock follows them
        # A witness is a set of slots whose cards the viewer has learnt. By witness and card:
        ("fewest", "i2", (WITNESSES, LANES)),
        ("most", "i2", (WITNESSES, LANES)),
        ("witnessed", "i2", (WITNESSES, LANES)),
        ("room", "i2", WITNESSES),  # for the first deal: slots that no known card needs
        # The chain.
        ("rng", "u8"),
        ("pool_size", "i8"),  # the slots and the stock
        ("uses_chance", "?"),  # whether the chain also proposes other random numbers
        ("hands", "u1", (MAX_PLAYERS, LANES)),  # as they are after the last decision
        ("log_chance", "f8", 2 * MISS),  # by outcome
    ],
    align=True,
)
_new_hand = record_maker(SEAT)


@inline
def position_of(replay: Replay, decision: int) -> State:
    return state_at(replay.positions + decision * replay.row_bytes)


@inline
def add_slots(replay: Replay, seat: int, count: int) -> None:
    for index in range(replay.slot_count, replay.slot_count + count):
        slot = replay.slots[index]
        slot.allowed = ALL_CARDS
        slot.seat = seat
        slot.witnesses = 0
    replay.slot_count += count


@subroutine
def begin(replay: Replay, state: State) -> None:
    """Start the replay here, with a slot for each card in the opponents' hands."""
    replay.decision_count = replay.slot_count = 0
    for seat in range(state.players):
        if seat != replay.viewer:
            add_slots(replay, seat, int64(seat_of(state, seat).size))


@subroutine
def add_decision(replay: Replay, state: State, seat: int, action: int) -> None:
    if seat == replay.viewer:
        return
    if replay.decision_count >= replay.capacity:
        raise IndexError("the replay is full")
    copy_into(position_of(replay, replay.decision_count), state)
    decision = replay.decisions[replay.decision_count]
    decision.seat = seat
    decision.action = action
    decision.slots = replay.slot_count
    plays = action < KEEP and not state.naming_colour
    decision.card = CARD_OF_ACTION[action] if plays else NONE
    decision.seed = random_word(replay)
    replay.decision_count += 1


@inline
def has_room(replay: Replay, move: Any) -> bool:
    """Whether the move fits, with the keep that may follow it."""
    return replay.decision_count + move.drawn + 3 <= replay.capacity


@inline
def may_keep(state: State, move: Any) -> bool:
    """Whether this move leads to a choice between playing and keeping, if the card fits."""
    offers_choice = state.is_uno and not state.draw_ends_turn
    return offers_choice and move.action == DRAW and state.pending_draw == 0 and move.drawn > 0


@subroutine
def add_move(replay: Replay, state: State, move: Any) -> None:
    """Add the decision and the slots of a move that was made in `state`."""
    seat = int64(move.seat)
    drawer = int64(move.drawer)
    add_decision(replay, state, seat, int64(move.action))
    if move.action == CHALLENGE:
        verdict = LACKS_COLOUR if drawer == seat else HOLDS_COLOUR
        add_decision(replay, state, int64(seat_before(state, seat)), int64(verdict))
    if drawer == replay.viewer:
        return
    for number in range(1, move.drawn + 1):
        add_slots(replay, drawer, int64(1))
        if state.draw_until_playable and may_keep(state, move):
            if number < move.drawn:
                add_decision(replay, state, seat, int64(UNPLAYABLE))
            elif number < cards_left(state):
                add_decision(replay, state, seat, int64(PLAYABLE))


@subroutine
def act_out(state: State, action: int, drawn: int, was_bluff: bool) -> None:
    """Make a move with stand-in cards, so that the public facts come out as they did.

    A card drawn last is always playable. The move must not end the round with an empty hand.
    """
    mover = int64(state.current_player)
    accused = seat_of(state, seat_before(state, mover))
    for hand in (accused, seat_of(state, mover)):
        hand.held = 0
        clear(hand.counts)
    if action == CHALLENGE and was_bluff:
        accused.held = cards_of_suit(state.suit_before)

    # With every card in the stock there is no reshuffle, which stand-ins could not go through.
    discarded = cards_left(state) - state.stock_size
    stock = stock_of(state)
    size = state.stock_size = state.stock_ordered = state.stock_size + discarded
    state.discard_size -= discarded
    for number in range(1, min(drawn, size) + 1):
        fitting = state.playable if number == drawn and state.playable else ~state.playable
        stock[size - number] = lowest_bit(fitting)
    step(state, action)
    state.stock_size -= discarded
    state.discard_size += discarded


@inline
def is_possible(position: State, action: int, held: int, newest: int) -> bool:
    if action >= HOLDS_COLOUR:
        return (held & cards_of_suit(position.suit_before) != 0) == (action == HOLDS_COLOUR)
    if action >= PLAYABLE:
        return has_bit(playable_from_hand(position, held), newest) == (action == PLAYABLE)
    seat_of(position, position.current_player).held = held
    position.drawn_card = newest if position.deciding else NONE
    find_legal_actions(position)
    return has_bit(position.legal, action)


@inline
def model_action(replay: Replay, index: int, seed: Any) -> tuple[int, bool]:
    """The policy's move with the hand that the decision's position holds, and if it used chance."""
    position = position_of(replay, index)
    seat = replay.decisions[index].seat
    seat_of(position, seat).rng = seed
    action = policy_action(position, replay.policies[seat], replay.parameters[seat])
    return action, seat_of(position, seat).rng != seed


@subroutine
def rescore(replay: Replay, seat: int, first: int, last: int, asks: bool, floor: float) -> float:
    """The log-likelihood of the seat's decisions from `first` to before `last`, with this deal.

    Sets their ``proposed_outcome``, and the hands in their positions. Unless it `asks` the policy,
    it takes it to agree.

    It gives up with -inf once the sum is below `floor`, or if the seat plays a card that it lacks.
    """
    hand = _new_hand()
    filled = 0
    newest = 0
    total = 0.0
    hand.held = hand.size = 0
    clear(hand.counts)
    for index in range(last):
        decision = replay.decisions[index]
        if decision.seat != seat:
            continue
        while filled < decision.slots:
            if replay.slots[filled].seat == seat:
                newest = int64(replay.slots[filled].card)
                add_to_hand(hand, newest)
            filled += 1
        if decision.card != NONE and not has_bit(hand.held, int64(decision.card)):
            return -np.inf
        if index >= first:
            position = position_of(replay, index)
            outcome = FORCED
            if not is_possible(position, int64(decision.action), hand.held, newest):
                outcome = IMPOSSIBLE
            elif decision.action < PLAYABLE:
                outcome = count_bits(position.legal)
                copy_field(seat_of(position, seat).counts, hand.counts)
                if asks and outcome > FORCED:
                    action = model_action(replay, index, decision.seed)[0]
                    outcome += MISS * (action != decision.action)
            decision.proposed_outcome = outcome
            total += replay.log_chance[outcome]
            if total < floor:
                return -np.inf
        if decision.card != NONE:
            take_from_hand(hand, int64(decision.card))
    return total
