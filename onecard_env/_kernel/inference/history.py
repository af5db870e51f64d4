"""Building a replay from one seat's view alone."""

from typing import Any

from numba import boolean, int64

from ...cards import CHALLENGE, KEEP
from ..knowledge.evidence import shown_cards
from ..machine.compiler import inline, kernel, subroutine
from ..machine.memory import clear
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


@inline
def _card_played(move: Any) -> int:
    return NONE if move.drawer == NONE else int64(CARD_OF_ACTION[move.action])


@subroutine
def _rewind(state: State, moves: Any) -> bool:
    """Take the public facts of a view back to the round's start. False if the moves do not fit."""
    opening, in_hands = state.opening, 0
    for index in range(len(moves)):
        move, card = moves[index], _card_played(moves[index])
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
    state.top_card, state.suit, state.turns = state.first_top_card, opening.suit, opening.turns
    state.pending_draw, state.attack_rank = opening.pending_draw, opening.attack_rank
    state.suit_before, state.naming_colour = opening.suit_before, opening.naming_colour
    state.current_player, state.direction = opening.current_player, opening.direction
    state.deciding, state.drawn_card = opening.deciding, 0
    state.is_over = state.truncated = state.was_reshuffled = state.was_challenged = False
    state.winners = 0
    find_legal_actions(state)
    return opening.direction != 0 and state.stock_size >= 0 and state.discard_size >= 0


@inline
def _witness(replay: Replay, witness: int, seat: int, is_whole: bool) -> None:
    """The viewer learns cards in the seat's slots so far: all of them, if `is_whole`."""
    for index in range(replay.slot_count):
        replay.slots[index].witnesses |= (replay.slots[index].seat == seat) << witness
    # Until `_bound_witnesses`, `most` counts the cards played before now, and `fewest` those after.
    for card in range(CARDS):
        replay.fewest[witness, card], replay.most[witness, card] = 0, 0 if is_whole else MAX_PACK
    for index in range(replay.decision_count):
        decision = replay.decisions[index]
        if decision.seat == seat and decision.card != NONE:
            replay.most[witness, decision.card] += 1


@subroutine
def _begin_at(replay: Replay, state: State) -> None:
    """Begin the replay, with what is certain about the hands at that time."""
    begin(replay, state)
    clear(replay.fewest)
    clear(replay.most)
    index = 0
    for holder in range(state.players):
        if holder == replay.viewer:
            continue
        seat, side = seat_of(state, holder), side_of(state, replay.viewer, holder)
        for age in range(seat.size):
            replay.slots[index].allowed &= ~above(load(seat.ruled_out, LANES), age)
            is_older = state.was_reshuffled and age < seat.size - seat.drawn_since_reshuffle
            replay.slots[index].witnesses = is_older << _RESHUFFLE
            index += 1
        if side != NONE:
            _witness(replay, side, holder, boolean(False))


@inline
def _note_reshuffle(state: State, move: Any) -> None:
    state.stock_size += state.discard_size
    state.discard_size, state.was_reshuffled = 0, True
    copy_field(state.hidden, state.copies)
    state.hidden[state.top_card] -= 1
    for index in range(state.players):
        from_new_stock = move.reshuffled - state.stock_size if index == move.drawer else 0
        seat_of(state, index).drawn_since_reshuffle = from_new_stock


@inline
def _keep(replay: Replay, state: State) -> None:
    add_decision(replay, state, int64(state.current_player), int64(KEEP))
    act_out(state, int64(KEEP), int64(0), boolean(False))


@kernel
def build_replay(replays: Any, views: Any, viewer: int, moves: Any) -> bool:
    """Replay the view's history. False if it is not whole, or is too long."""
    replay, view = replays[0], state_in(views, 0)
    state = copy_into(stack_game_buffer(), view)
    replay.viewer = viewer
    if not _rewind(state, moves):
        return False
    _begin_at(replay, state)
    if state.deciding:
        add_decision(replay, state, int64(state.current_player), int64(PLAYABLE))
    overflows = False
    for index in range(len(moves)):
        move, seat, card = moves[index], int64(moves[index].seat), _card_played(moves[index])
        if state.deciding and seat != state.current_player:
            _keep(replay, state)
        empties_hand = card != NONE and seat_of(state, seat).size == 1
        if seat != state.current_player or empties_hand > move.ended_round:
            return False
        if overflows := overflows or not has_room(replay, move):
            replay.decision_count = 0  # a later reshuffle may still begin a replay that fits
        elif not move.reshuffled:
            if move.action == CHALLENGE and seat == viewer:
                accused = int64(seat_before(state, seat))
                _witness(replay, side_of(state, viewer, accused), accused, boolean(True))
            add_move(replay, state, move)
        if card != NONE and seat != viewer:
            replay.fewest[_RESHUFFLE, card] += 1
            if side_of(state, viewer, seat) != NONE:
                replay.fewest[side_of(state, viewer, seat), card] += 1
        if move.ended_round:
            overflows |= move.reshuffled > 0
            state.turns, state.deciding = state.turns + 1, False
            break
        act_out(state, int64(move.action), int64(move.drawn), move.drawer != seat)
        if state.move.drawn != move.drawn or state.is_over:
            return False
        if move.reshuffled:
            _note_reshuffle(state, move)
            _begin_at(replay, state)
            overflows = False
    if state.deciding and view.deciding:
        add_decision(replay, state, int64(state.current_player), int64(PLAYABLE))
    elif state.deciding:
        _keep(replay, state)
    _bound_witnesses(replay, view)
    return not overflows and state.turns == view.turns


@subroutine
def _bound_witnesses(replay: Replay, view: State) -> None:
    """Turn what the viewer still knows, and the plays since, into bounds on what it learnt."""
    own = seat_of(view, replay.viewer)
    for witness in range(WITNESSES):
        holder = (replay.viewer + (1 if witness == 0 else view.players - 1)) % view.players
        for card in range(CARDS):
            played, at_least = replay.fewest[witness, card], 0
            if witness == _RESHUFFLE:
                known = int64(own.known_elsewhere[card])
                at_least = int64(view.was_reshuffled and not own.absent_at_reshuffle >> card & 1)
                played *= at_least
            else:
                is_there = side_of(view, replay.viewer, holder) == witness
                known = shown_cards(view, holder, replay.viewer, card) if is_there else 0
            before = replay.most[witness, card] % MAX_PACK
            replay.fewest[witness, card] = before + (known + played if known else at_least)
            replay.most[witness, card] += known + played
