"""Many deals of one replay, moved by Metropolis steps whose policy is asked outside the kernel.

A *particle* is a card for each slot of the replay. It keeps a *term* for each decision: the
logarithm of the chance that the opponent made that move with that hand.

Terms are kept in a hash table, by decision and hand. A step that needs an unknown term puts the
position into a queue, and waits. Python asks the policy about the whole queue, fills the table,
and calls again.
"""

import math
from typing import Any

import numpy as np
from numba import boolean, int64, uint64

from ..knowledge.sampling import agrees_with_verdicts, resample
from ..machine.compiler import inline, kernel, subroutine
from ..machine.interrupts import check_interrupts
from ..machine.memory import address_of, clear, copy_bytes, record_viewer, row_address
from ..machine.rng import derive, random_fraction, random_word
from ..rules.rounds import seed_game
from ..rules.state import NONE, SEAT, copy_into, offset_of, seat_of, stack_game_buffer, state_in
from .chain import decisions_changed, exchange, may_swap, newly_broken, propose_swap, write_deal
from .replay import FORCED, IMPOSSIBLE, WITNESSES, Replay, position_of, rescore
from .uniform import new_marks, next_uniform_deal, start_uniform_chain

# The queue and the table, as tuples of arrays. See `Queue` and `Particles` in Python.
Queue = Any
Table = Any

WALKER = np.dtype(
    [
        ("steps_left", "i8"),
        ("is_waiting", "?"),  # for the terms of the step below
        ("older", "i8"),
        ("newer", "i8"),
        ("log_luck", "f8"),  # the step is taken if it loses less than this
    ],
    align=True,
)
ENTRY = np.dtype([("key", "u8"), ("term", "f8")])  # NaN while the policy is asked
# What a row of the queue is for: where its term goes, whose move it is, and which move.
QUESTION = np.dtype([("entry", "i8"), ("place", "i8"), ("action", "i8")])

_entry_at = record_viewer(ENTRY)
_hand_at = record_viewer(np.dtype([("words", "u8", 7)]))  # the 54 counts of a hand
_COUNTS = offset_of(SEAT, "counts")
_DEALS_A_CHAIN = 32


@subroutine
def _load(replay: Replay, cards: Any, players: int) -> None:
    """Put a particle's cards into the slots, and count the hands and witnesses that follow."""
    clear(replay.witnessed)
    for seat in range(players):
        replay.hands[seat][:] = 0
    for index in range(replay.pool_size):
        replay.slots[index].card = cards[index]
    for index in range(replay.slot_count):
        slot = replay.slots[index]
        replay.hands[slot.seat, slot.card] += 1
        for witness in range(WITNESSES if slot.witnesses else 0):
            replay.witnessed[witness, slot.card] += (slot.witnesses >> witness) & 1
    for index in range(replay.decision_count):
        decision = replay.decisions[index]
        if decision.card != NONE:
            replay.hands[decision.seat, decision.card] -= 1


@inline
def _store(replay: Replay, cards: Any) -> None:
    for index in range(replay.pool_size):
        cards[index] = replay.slots[index].card


@subroutine
def _follows_rules(replay: Replay, seat: int, first: int, last: int) -> bool:
    """Whether these decisions were possible. It writes the seat's hands into their positions."""
    replay.log_chance[IMPOSSIBLE] = -1
    return first >= last or rescore(replay, seat, first, last, boolean(False), 0.0) == 0


@inline
def _is_choice(replay: Replay, index: int, seat: int) -> bool:
    decision = replay.decisions[index]
    return decision.seat == seat and decision.proposed_outcome > FORCED


@subroutine
def _find(replay: Replay, table: Table, index: int) -> tuple[int, Any]:
    """The place in the table for a decision with the hand in its position, and its key."""
    position = position_of(replay, index)
    hand = _hand_at(address_of(seat_of(position, position.current_player)) + _COUNTS)
    key = derive(index, position.drawn_card)
    for word in range(7):
        key = (key ^ hand.words[word]) * uint64(0x9E3779B97F4A7C15)
        key ^= key >> uint64(29)
    key |= uint64(1) << uint64(63)  # an empty entry has 0
    entries, _ = table
    place = int64(key & uint64(len(entries) - 1))
    while entries[place].key != 0 and entries[place].key != key:
        place = (place + 1) & (len(entries) - 1)
    return place, key


@subroutine
def _look_up(
    replay: Replay, table: Table, seat: int, first: int, last: int, terms: Any
) -> tuple[float, int]:
    """Set the seat's `terms` in this range. Returns their sum, and how many are unknown."""
    entries, _ = table
    total = 0.0
    unknown = 0
    for index in range(first, last):
        if replay.decisions[index].seat == seat:
            terms[index] = 0.0
        if _is_choice(replay, index, seat):
            entry = entries[_find(replay, table, index)[0]]
            if entry.key == 0 or math.isnan(entry.term):
                unknown += 1
            else:
                terms[index] = entry.term
                total += entry.term
    return total, unknown


@subroutine
def _enqueue(
    replay: Replay, table: Table, queue: Queue, moves: Any, seat: int, first: int, last: int
) -> None:
    """Ask about the seat's unknown decisions in this range, as far as the queue has room."""
    entries, filled = table
    rows, logs, questions, length = queue
    for index in range(first, last):
        if length[0] == len(questions) or not _is_choice(replay, index, seat):
            continue
        place, key = _find(replay, table, index)
        if entries[place].key != 0:
            continue
        entries[place].key = key
        entries[place].term = math.nan
        filled[0] += 1
        row = length[0]
        length[0] += 1
        position = state_in(rows, row)
        copy_bytes(position, position_of(replay, index), replay.row_bytes)
        newest = min(position.logged, logs.shape[1])  # of the moves before it
        for number in range(newest):
            logs[row, number] = moves[position.logged - newest + number]
        position.logged = newest
        questions[row].entry = row_address(entries, place)
        questions[row].place = (seat - replay.viewer - 1) % position.players
        questions[row].action = replay.decisions[index].action


@inline
def _sum_of(replay: Replay, terms: Any, seat: int, first: int, last: int) -> float:
    total = 0.0
    for index in range(first, last):
        total += terms[index] if replay.decisions[index].seat == seat else 0.0
    return total


@inline
def _adopt(replay: Replay, terms: Any, proposed: Any, seat: int, first: int, last: int) -> None:
    for index in range(first, last):
        if replay.decisions[index].seat == seat:
            terms[index] = proposed[index]


@subroutine
def _try_step(
    replay: Replay, walker: Any, terms: Any, proposed: Any, table: Table, queue: Queue, moves: Any
) -> bool:
    """Take or refuse the walker's step in the loaded particle. False if it must wait."""
    one, other = replay.slots[walker.older], replay.slots[walker.newer]
    if not may_swap(replay, one, other) or newly_broken(replay, one, other) > 0:
        return True
    card, other_card = int64(one.card), int64(other.card)
    seat = int64(one.seat)
    other_seat = int64(other.seat)
    first, last, other_first, other_last = decisions_changed(replay, walker.older, walker.newer)
    one.card = other_card
    other.card = card
    is_taken = must_wait = False
    if _follows_rules(replay, seat, first, last) and _follows_rules(
        replay, other_seat, other_first, other_last
    ):
        floor = walker.log_luck + _sum_of(replay, terms, seat, first, last)
        floor += _sum_of(replay, terms, other_seat, other_first, other_last)
        total, unknown = _look_up(replay, table, seat, first, last, proposed)
        more, others = _look_up(replay, table, other_seat, other_first, other_last, proposed)
        may_pass = total + more >= floor  # no unknown term is above 0
        must_wait = may_pass and unknown + others > 0
        is_taken = may_pass and not must_wait
    if must_wait:
        _enqueue(replay, table, queue, moves, seat, first, last)
        _enqueue(replay, table, queue, moves, other_seat, other_first, other_last)
    if is_taken:
        _adopt(replay, terms, proposed, seat, first, last)
        _adopt(replay, terms, proposed, other_seat, other_first, other_last)
        exchange(replay, one, card)
        exchange(replay, other, other_card)
    else:
        one.card = card
        other.card = other_card
    return not must_wait


@kernel
def move_particles(
    replays: Any,
    players: int,
    cards: Any,
    terms: Any,
    walkers: Any,
    power: float,
    table: Table,
    queue: Queue,
    moves: Any,
) -> int:
    """Take each walker's steps, for the likelihood to this `power`. Returns how many must wait.

    `terms` has one more row than there are particles, to work in.
    """
    replay = replays[0]
    waiting = 0
    check_interrupts()
    for particle in range(len(cards)):
        walker = walkers[particle]
        if walker.steps_left == 0:
            continue
        _load(replay, cards[particle], players)
        while walker.steps_left:
            if not walker.is_waiting:
                walker.older, walker.newer = propose_swap(replay)
                walker.log_luck = math.log(1 - random_fraction(replay)) / power
            walker.is_waiting = not _try_step(
                replay, walker, terms[particle], terms[len(cards)], table, queue, moves
            )
            if walker.is_waiting:
                waiting += 1
                break
            walker.steps_left -= 1
        _store(replay, cards[particle])
    return waiting


@kernel
def score_particles(
    replays: Any,
    players: int,
    cards: Any,
    terms: Any,
    is_scored: Any,
    table: Table,
    queue: Queue,
    moves: Any,
) -> int:
    """Find all terms of the particles that lack them. Returns how many must wait."""
    replay = replays[0]
    first, last = int64(0), replay.decision_count
    waiting = 0
    for particle in range(len(cards)):
        if is_scored[particle]:
            continue
        _load(replay, cards[particle], players)
        unknown = 0
        for seat in range(players):
            _follows_rules(replay, seat, first, last)
            unknown += _look_up(replay, table, seat, first, last, terms[particle])[1]
            _enqueue(replay, table, queue, moves, seat, first, last)
        is_scored[particle] = unknown == 0
        waiting += unknown > 0
    return waiting


@kernel
def store_terms(questions: Any, terms: Any) -> None:
    for row in range(len(terms)):
        _entry_at(questions[row].entry).term = terms[row]


@inline
def _log_of_markings(replay: Replay, players: int) -> float:
    """In how many ways the plays can be marked on copies of their cards."""
    total = 0.0
    for seat in range(players):
        _follows_rules(replay, seat, int64(0), replay.decision_count)
    for index in range(replay.decision_count):
        decision = replay.decisions[index]
        position = position_of(replay, index)
        if decision.card != NONE and not position.deciding:
            total += math.log(seat_of(position, decision.seat).counts[decision.card])
    return total


@kernel
def draw_particles(replays: Any, views: Any, seed: Any, cards: Any, log_weights: Any) -> bool:
    """Start from deals that fit all that is certain. False if none is found.

    The uniform chain counts a deal once for each way to mark its plays. The weights undo that.
    """
    replay = replays[0]
    view = state_in(views, 0)
    players = int64(view.players)
    marks = new_marks()
    buffer = stack_game_buffer()
    has_chain = False
    for particle in range(len(cards)):
        if particle % _DEALS_A_CHAIN == 0:
            deal = copy_into(buffer, view)
            resample(deal, replay.viewer, derive(seed, particle))
            has_chain = start_uniform_chain(replay, marks, deal)
            if not has_chain:
                return False
        next_uniform_deal(replay, marks, players, int64(0))
        _store(replay, cards[particle])
        log_weights[particle] = -_log_of_markings(replay, players)
    return has_chain


@kernel
def write_particles(replays: Any, cards: Any, deals: Any) -> int:
    """Make the first rows, which hold the view, into games. Returns how many it made.

    It passes over a particle that breaks a verdict from before the replay's start.
    """
    replay = replays[0]
    written = 0
    for particle in range(len(cards)):
        if written == len(deals):
            break
        deal = state_in(deals, written)
        _load(replay, cards[particle], int64(deal.players))
        seed_game(deal, random_word(replay))
        write_deal(replay, deal)
        written += agrees_with_verdicts(deal)
    return written
