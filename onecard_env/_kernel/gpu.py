"""What one thread of a GPU does for its game. These kernels run on the CPU just as well.

Every argument is a word or a tuple of words. An array is its address, and has a row for each game.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64

from .batch import (
    ENV_CONFIG,
    EPISODE,
    NEEDS_AGENT,
    NEEDS_DEAL,
    NEEDS_LOG,
    PLACE,
    READY,
    member_on_turn,
)
from .episodes import apply_command, apply_step_limit, callers_actions, has_ended, suggested_action
from .machine.bits import lowest_bit
from .machine.compiler import inline, kernel, subroutine
from .machine.memory import address_of, array_viewer, call_encoder, record_maker, record_viewer
from .machine.simd import copy_field, store_bits
from .machine.wide_copy import copy_out
from .observations.extended_layout import LARGEST_BYTES
from .observations.frame import NO_FRAME, find_frame_at, inverse, map_action
from .observations.history_encoder import encode_history
from .observations.relabelling import list_real_actions, relabel_hand, relabel_history, relabel_mask
from .observations.vector_encoder import mask_bits
from .rules.moves import log_move, step
from .rules.playout import is_legal
from .rules.state import LANES, MOVE, NONE, State, seat_of, state_at, state_in

ABSENT = 0  # in place of the address of an array that is not wanted


class Games(NamedTuple):
    rows: int  # on a cache line, as each row then is
    row_bytes: int
    logs: int
    log_room: int  # moves


class Episodes(NamedTuple):
    config: int  # one ENV_CONFIG
    episodes: int  # an EPISODE for each game


class Encoding(NamedTuple):
    """A form of observation."""

    encoder: int
    relabeller: int
    symmetries: int  # ABSENT without a canonical frame
    observation_bytes: int
    events: int  # in the history
    actions: int
    cards: int


class Shown(NamedTuple):
    """Where to write what a seat is shown."""

    observation: int = ABSENT
    action_mask: int = ABSENT
    history: int = ABSENT  # a multiple of 4
    hands: int = ABSENT
    real_actions: int = ABSENT
    seat: int = ABSENT
    opponents: int = ABSENT


class Results(NamedTuple):
    """Where to write what a step gives."""

    reward: int
    rewards: int
    win_share: int
    terminated: int
    truncated: int
    ended: int
    illegal_action: int


_ANY_LENGTH = 2**40
_config_at = record_viewer(ENV_CONFIG)
_episodes_at = array_viewer(EPISODE, 1)
_logs_at = array_viewer(MOVE, 2)
_lineups_at = array_viewer(PLACE["member"], 2)
_flags_at = array_viewer(np.bool_, 1)
_floats_at = array_viewer(np.float32, 1)
_float_rows_at = array_viewer(np.float32, 2)
_words_at = array_viewer(np.int64, 1)
_word_rows_at = array_viewer(np.int64, 2)
# A thread's own memory is interleaved with its neighbours', so small writes to it are cheap.
# `copy_out` reads up to 16 bytes beyond what it copies.
_new_buffer = record_maker(np.dtype([("bytes", "u1", LARGEST_BYTES + 16)]))
_lanes_at = record_viewer(np.dtype([("bytes", "u1", LANES)]))


@inline
def _state_of(games: Games, index: int) -> State:
    """Clearing an address's low bits tells LLVM its alignment. Without that, a GPU moves bytes."""
    return state_at((games.rows + index * games.row_bytes) & -64)


@inline
def _word(address: int, index: int) -> int:
    return int64(_words_at(address, (_ANY_LENGTH,))[index])


@inline
def _set_word(address: int, index: int, value: int) -> None:
    _words_at(address, (_ANY_LENGTH,))[index] = value


@inline
def _show_hands(state: State, seat: int, frame: int, cards: int, buffer: int, out: int) -> None:
    for place in range(state.players):
        holder = seat + place - state.players * (seat + place >= state.players)
        copy_field(_lanes_at(buffer).bytes, seat_of(state, holder).counts)
        if frame != NO_FRAME:
            relabel_hand(frame, buffer)
        copy_out(out + place * cards, buffer, cards)


@inline
def _show(
    state: State, log: Any, seat: int, legal: int, form: Encoding, out: Shown, row: int
) -> int:
    """Write what the seat is shown into this row of the arrays. Returns its frame."""
    frame = places = NO_FRAME
    if form.symmetries != ABSENT:
        frame = find_frame_at(state, seat, form.symmetries)
        places = inverse(frame)
    buffer = address_of(_new_buffer())
    if out.observation != ABSENT:
        call_encoder(form.encoder, state, seat, legal, buffer)
        if frame != NO_FRAME:
            call_encoder(form.relabeller, state, frame, places, buffer)
        copy_out(out.observation + row * form.observation_bytes, buffer, form.observation_bytes)
    if out.action_mask != ABSENT:
        store_bits(_lanes_at(buffer).bytes, legal)
        if frame != NO_FRAME:
            relabel_mask(state, frame, buffer)
        copy_out(out.action_mask + row * form.actions, buffer, form.actions)
    if out.history != ABSENT:
        history = (out.history + row * 4 * form.events) & -4
        encode_history(state, log, seat, history, form.events)
        if frame != NO_FRAME:
            relabel_history(places, history, form.events)
    if out.hands != ABSENT:
        hands = out.hands + row * state.players * form.cards
        _show_hands(state, seat, frame, form.cards, buffer, hands)
    if out.real_actions != ABSENT:
        list_real_actions(frame, _words_at(buffer, (form.actions,)))
        copy_out(out.real_actions + row * 8 * form.actions, buffer, 8 * form.actions)
    if out.seat != ABSENT:
        _set_word(out.seat, row, seat)
    return frame


@inline
def _show_opponents(state: State, config: Any, names: int, out: Shown, index: int) -> None:
    """`names` has, for each member of a pool, its index among the pool's names."""
    lineup = _lineups_at(config.lineups, (_ANY_LENGTH, int64(state.players)))[index]
    opponents = _word_rows_at(out.opponents, (_ANY_LENGTH, state.players - 1))[index]
    for place in range(1, state.players):
        opponents[place - 1] = _word(names, int64(lineup[place]))


@inline
def _write_results(episode: Any, results: Results, index: int) -> None:
    shape = (_ANY_LENGTH,)
    _floats_at(results.reward, shape)[index] = episode.reward
    _floats_at(results.win_share, shape)[index] = episode.win_share
    _flags_at(results.terminated, shape)[index] = episode.terminated
    _flags_at(results.truncated, shape)[index] = episode.truncated
    _flags_at(results.ended, shape)[index] = has_ended(episode)
    _flags_at(results.illegal_action, shape)[index] = episode.illegal


@subroutine
def _forget_old_moves(state: State, log: Any, kept: int) -> None:
    """A log cannot grow without the host. So a long round keeps only its newest moves."""
    for number in range(kept):
        log[number] = log[state.logged - kept + number]
    state.logged = kept
    state.opening.turns = NONE


@kernel
def fit_logs(rows: Any, logs: Any, room: int) -> None:
    """For the host: let each game's moves fit a log with this room, and leave room for one more."""
    for index in range(len(rows)):
        state = state_in(rows, index)
        if state.logged >= room:
            _forget_old_moves(state, logs[index], room // 2)


@kernel
def step_episode(
    index: int,
    games: Games,
    env: Episodes,
    is_step: int,
    actions: int,
    asked_members: int,
    names: int,
    form: Encoding,
    shown: Shown,
    final: Shown,
    results: Results,
) -> None:
    """Take a step, and deal again if it ends the episode. Without `is_step`, go on after a pause.

    A game pauses for an opponent in Python, whose number it puts into `asked_members`.
    """
    state = _state_of(games, index)
    logs = _logs_at(games.logs & -8, (_ANY_LENGTH, games.log_room))
    config = _config_at(env.config)
    episode = _episodes_at(env.episodes, (_ANY_LENGTH,))[index]
    rewards = _float_rows_at(results.rewards, (_ANY_LENGTH, int64(state.players)))
    action = _word(actions, index)
    is_callers = is_step != 0
    if is_callers:
        for seat in range(state.players):
            rewards[index, seat] = 0
        if episode.frame != NO_FRAME:
            action = map_action(episode.frame, action)
    elif episode.pause == READY:
        return
    elif not is_legal(state, action):
        action = lowest_bit(state.legal)

    while True:
        apply_command(is_callers, state, logs, index, config, episode, action, rewards)
        is_callers = False
        action = NONE
        if episode.pause == NEEDS_LOG:
            _forget_old_moves(state, logs[index], games.log_room // 2)
            continue
        if asked_members != ABSENT:
            is_paused = episode.pause == NEEDS_AGENT
            member = member_on_turn(state, config, episode, index) if is_paused else NONE
            _set_word(asked_members, index, member)
            if is_paused:
                return
        apply_step_limit(episode, config)
        if episode.has_moved:  # or else this is the new deal
            _write_results(episode, results, index)
        out = final if has_ended(episode) else shown
        legal = callers_actions(state, episode)
        episode.frame = _show(state, logs[index], int64(episode.seat), legal, form, out, index)
        if out.opponents != ABSENT:
            _show_opponents(state, config, names, out, index)
        if not has_ended(episode):
            return
        episode.pause = NEEDS_DEAL


@kernel
def suggest_action(
    index: int, games: Games, env: Episodes, policy: int, parameters: int, actions: int
) -> None:
    episode = _episodes_at(env.episodes, (_ANY_LENGTH,))[index]
    action = suggested_action(_state_of(games, index), episode, policy, parameters)
    if episode.frame != NO_FRAME:
        action = map_action(inverse(episode.frame), action)
    _set_word(actions, index, action)


@kernel
def observe_game(
    row: int, games: Games, indices: int, seats: int, form: Encoding, shown: Shown
) -> None:
    """Without `indices`, row i is for game i. Without `seats`, it is for the seat on turn."""
    index = row if indices == ABSENT else _word(indices, row)
    state = _state_of(games, index)
    seat = int64(state.current_player) if seats == ABSENT else _word(seats, row)
    logs = _logs_at(games.logs & -8, (_ANY_LENGTH, games.log_room))
    _show(state, logs[index], seat, mask_bits(state, seat), form, shown, row)


@kernel
def step_game(index: int, games: Games, actions: int) -> None:
    """One move, if it is legal. The log must have room for it."""
    state = _state_of(games, index)
    action = _word(actions, index)
    if is_legal(state, action):
        step(state, action)
        log_move(state, _logs_at(games.logs & -8, (_ANY_LENGTH, games.log_room)), index)
