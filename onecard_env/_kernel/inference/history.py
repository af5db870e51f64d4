"""Building a replay from one seat's view alone."""

from typing import Any

import numpy as np
from numba import boolean, int64

from ...cards import CHALLENGE, KEEP
from ..knowledge.evidence import shown_cards
from ..machine.bits import has_bit
from ..machine.compiler import inline, kernel, subroutine
from ..machine.memory import clear, record_maker
from ..machine.simd import above, copy_field, load
from ..rules.card_sets import CARD_OF_ACTION
from ..rules.legal import find_legal_actions
from ..rules.state import (
    CARDS,
    LANES,
    MAX_PACK,
    NONE,
    State,
    copy_into,
    seat_before,
    seat_of,
    shown_of,
    side_of,
    stack_game_buffer,
    state_in,
)
from .replay import (
    PLAYABLE,
    WITNESSES,
    Replay,
    act_out,
    add_decision,
    add_move,
    begin,
    has_room,
)

_RESHUFFLE = 2  # its witness; those of the challenges are numbered by `side_of`
# By witness and card: the copies that were played from its hands before and after it was made.
_new_plays = record_maker(
    np.dtype(
        [
            ("before", "i2", (WITNESSES, LANES)),
            ("after", "i2", (WITNESSES, LANES)),
            ("is_partial", "u1", WITNESSES),  # its slots may hold cards that the viewer did not see
        ]
    )
)


@inline
def _card_played(move: Any) -> int:
    return NONE if move.drawer == NONE else int64(CARD_OF_ACTION[move.action])


@subroutine
def _rewind(state: State, moves: Any) -> bool:
    """Take the public facts of a view back to the round's start. False if the moves do not fit."""
    opening = state.opening
    in_hands = 0
    for index in range(len(moves)):
        move = moves[index]
        card = _card_played(moves[index])
        if card != NONE:
            seat_of(state, move.seat).size += 1
            state.hidden[card] += 1
            state.discard_size -= 1
        if move.drawn:
            seat_of(state, move.drawer).size -= move.drawn
    for index in range(state.players):
        seat = seat_of(state, index)
        if seat.size < 1:
            return False
        in_hands += seat.size
        seat.drawn_since_reshuffle = seat.absent_at_reshuffle = 0
        clear(seat.ruled_out)
        clear(seat.lacks_suit)
        clear(seat.lacks_rank)
        clear(seat.recent_moves)
        clear(seat.known_elsewhere)
        if state.was_challenged:
            clear(shown_of(state, index))
    # The piles before a reshuffle are unknown, and matter only by their total.
    state.discard_size = 0 if state.was_reshuffled else state.discard_size
    state.stock_size = state.pack_size - 1 - in_hands - state.discard_size
    state.top_card = state.first_top_card
    state.suit = opening.suit
    state.turns = opening.turns
    state.pending_draw = opening.pending_draw
    state.attack_rank = opening.attack_rank
    state.suit_before = opening.suit_before
    state.naming_colour = opening.naming_colour
    state.current_player = opening.current_player
    state.direction = opening.direction
    state.deciding = opening.deciding
    state.drawn_card = 0
    state.is_over = state.truncated = state.was_reshuffled = state.was_challenged = False
    state.winners = 0
    find_legal_actions(state)
    return opening.direction != 0 and state.stock_size >= 0 and state.discard_size >= 0


@inline
def _witness(replay: Replay, plays: Any, witness: int, seat: int, is_whole: bool) -> None:
    """The viewer learns cards in the seat's slots so far: all of them, if `is_whole`."""
    for index in range(replay.slot_count):
        replay.slots[index].witnesses |= (replay.slots[index].seat == seat) << witness
    plays.is_partial[witness] = not is_whole
    for card in range(CARDS):
        plays.before[witness, card] = plays.after[witness, card] = 0
    for index in range(replay.decision_count):
        decision = replay.decisions[index]
        if decision.seat == seat and decision.card != NONE:
            plays.before[witness, decision.card] += 1


@subroutine
def _begin_at(replay: Replay, plays: Any, state: State) -> None:
    """Begin the replay, with what is certain about the hands at that time."""
    begin(replay, state)
    clear(plays)
    index = 0
    for holder in range(state.players):
        if holder == replay.viewer:
            continue
        seat = seat_of(state, holder)
        for age in range(seat.size):
            replay.slots[index].allowed &= ~above(load(seat.ruled_out, LANES), age)
            is_older = state.was_reshuffled and age < seat.size - seat.drawn_since_reshuffle
            replay.slots[index].witnesses = is_older << _RESHUFFLE
            index += 1
        side = side_of(state, replay.viewer, holder)
        if side != NONE:
            _witness(replay, plays, side, holder, boolean(False))


@inline
def _note_reshuffle(state: State, move: Any) -> None:
    state.stock_size += state.discard_size
    state.discard_size = 0
    state.was_reshuffled = True
    copy_field(state.hidden, state.copies)
    state.hidden[state.top_card] -= 1
    for index in range(state.players):
        from_new_stock = move.reshuffled - state.stock_size if index == move.drawer else 0
        seat_of(state, index).drawn_since_reshuffle = from_new_stock


@inline
def _keep(replay: Replay, state: State) -> None:
    add_decision(replay, state, int64(state.current_player), int64(KEEP))
    act_out(state, int64(KEEP), int64(0), boolean(False))


@subroutine
def build_replay(replay: Replay, view: State, viewer: int, moves: Any) -> bool:
    """Replay the view's history. False if it is not whole, or is too long.

    In each position, ``logged`` counts the `moves` that came before it.
    """
    state = copy_into(stack_game_buffer(), view)
    plays = _new_plays()
    replay.viewer = viewer
    state.logged = 0
    if not _rewind(state, moves):
        return False
    _begin_at(replay, plays, state)
    if state.deciding:
        add_decision(replay, state, int64(state.current_player), int64(PLAYABLE))
    overflows = False
    for index in range(len(moves)):
        move = moves[index]
        seat = int64(moves[index].seat)
        card = _card_played(moves[index])
        if state.deciding and seat != state.current_player:
            _keep(replay, state)
        empties_hand = card != NONE and seat_of(state, seat).size == 1
        if seat != state.current_player or (empties_hand and not move.ended_round):
            return False
        overflows = overflows or not has_room(replay, move)
        if overflows:
            replay.decision_count = 0  # a later reshuffle may still begin a replay that fits
        elif not move.reshuffled:
            if move.action == CHALLENGE and seat == viewer:
                accused = int64(seat_before(state, seat))
                _witness(replay, plays, side_of(state, viewer, accused), accused, boolean(True))
            add_move(replay, state, move)
        if card != NONE and seat != viewer:
            plays.after[_RESHUFFLE, card] += 1
            if side_of(state, viewer, seat) != NONE:
                plays.after[side_of(state, viewer, seat), card] += 1
        if move.ended_round:
            overflows |= move.reshuffled > 0
            state.turns = state.turns + 1
            state.deciding = False
            break
        act_out(state, int64(move.action), int64(move.drawn), move.drawer != seat)
        state.logged = index + 1
        if state.move.drawn != move.drawn or state.is_over:
            return False
        if move.reshuffled:
            _note_reshuffle(state, move)
            _begin_at(replay, plays, state)
            overflows = False
    if state.deciding and view.deciding:
        add_decision(replay, state, int64(state.current_player), int64(PLAYABLE))
    elif state.deciding:
        _keep(replay, state)
    _bound_witnesses(replay, plays, view)
    return not overflows and state.turns == view.turns


@kernel
def replay_view(replays: Any, views: Any, viewer: int, moves: Any) -> bool:
    """`build_replay` for Python, with an array of one replay and a batch of one view."""
    return build_replay(replays[0], state_in(views, 0), viewer, moves)


@subroutine
def _bound_witnesses(replay: Replay, plays: Any, view: State) -> None:
    """Turn what the viewer still knows, and the plays since, into bounds on what it learnt."""
    own = seat_of(view, replay.viewer)
    for witness in range(WITNESSES):
        holder = (replay.viewer + (1 if witness == 0 else view.players - 1)) % view.players
        is_neighbour = side_of(view, replay.viewer, holder) == witness
        for card in range(CARDS):
            before = int64(plays.before[witness, card])
            after = int64(plays.after[witness, card])
            known = at_least = 0
            if witness == _RESHUFFLE:
                known = int64(own.known_elsewhere[card])
                if view.was_reshuffled and not has_bit(own.absent_at_reshuffle, card):
                    at_least = 1
                else:
                    after = 0
            elif is_neighbour:
                known = shown_cards(view, holder, replay.viewer, card)
            unseen = MAX_PACK if plays.is_partial[witness] else 0
            replay.fewest[witness, card] = before + (known + after if known else at_least)
            replay.most[witness, card] = before + known + after + unseen
