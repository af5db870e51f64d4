"""The environments' loop over games on the CPU.

A block of games is played and then observed, so that the unpredictable branches of play do not hold
up the writing. A large batch waits for memory. So where a step reads little of a row, only those
cache lines are asked for, a few at a time: a processor drops requests when it has many.
"""

from typing import Any

from numba import int64, uint64

from ..cards import DRAW
from .batch import READY
from .episodes import (
    RAISE,
    apply_command,
    apply_step_limit,
    callers_actions,
    count_step,
    has_ended,
    suggested_action,
)
from .machine.bits import lowest_bit, without_lowest
from .machine.compiler import inline, kernel, subroutine
from .machine.memory import address_of, call_encoder, keep_out_of_line, prefetch, row_address
from .observations.vector_encoder import encode_mask
from .rules.moves import log_move, step
from .rules.playout import is_among
from .rules.state import (
    HOT_SEAT_BYTES,
    HOT_STATE_BYTES,
    NONE,
    SEAT,
    SHOWN,
    STATE,
    State,
    offset_of,
    seat_of,
    shown_of,
    state_in,
)

CHECK_AND_STEP, STEP, RESUME = range(3)  # RESUME is for the games that are not READY
REFUSED = -1
_BLOCK = 8  # games whose states and observations fit the fastest cache together
_AHEAD = 4  # games that are played in the time that memory takes to answer
_STATE_BYTES = STATE.itemsize
_SEAT_BYTES = SEAT.itemsize
_SHOWN_BYTES = SHOWN.itemsize
_HELD = offset_of(SEAT, "held")
_COUNTS = offset_of(SEAT, "counts")


@inline
def _prefetch_game(address: int, players: int, shown: int) -> None:
    """What a usual move reads: the turn, four seats, the stock's start, and any `SHOWN` records."""
    prefetch(address, HOT_STATE_BYTES)
    for seat in range(4):
        if seat < 2 or seat < players:
            prefetch(address + _STATE_BYTES + _SEAT_BYTES * seat, HOT_SEAT_BYTES)
    prefetch(address + _STATE_BYTES + _SEAT_BYTES * players, 128)
    if shown:
        prefetch(address + shown, _SHOWN_BYTES * min(players, 4))


@inline
def _prefetch_movers(rows: Any, actions: Any, index: int, last: int, players: int) -> None:
    """A far game's turn. For a nearer one, whose turn has arrived: its mover, and what it draws."""
    prefetch(row_address(rows, index) + 2 * _AHEAD * rows.strides[0], HOT_STATE_BYTES)
    near = min(index + _AHEAD, last - 1)
    state = state_in(rows, near)
    prefetch(address_of(seat_of(state, state.current_player)), HOT_SEAT_BYTES)
    stock = _STATE_BYTES + _SEAT_BYTES * players
    prefetch(address_of(state) + (actions[near] == DRAW) * stock, 128)


@inline
def _prefetch_onlookers(address: int) -> None:
    """The one cache line that a move and a compact observation read of each of four seats."""
    for seat in range(4):
        prefetch(address + _STATE_BYTES + _SEAT_BYTES * seat + _HELD, 1)


@inline
def _first_refused(rows: Any, config: Any, episodes: Any, actions: Any, num_actions: int) -> int:
    """The first game whose action must raise, or NONE. Ended games' actions are not looked at."""
    must_be_legal = config.illegal_action == RAISE
    for index in range(len(actions)):
        action = actions[index]
        episode = episodes[index]
        if uint64(action) < uint64(num_actions) and (
            not must_be_legal or is_among(callers_actions(state_in(rows, index), episode), action)
        ):
            continue
        if not has_ended(episode):
            return index
    return NONE


@inline
def _can_move_at_once(state: State, logs: Any, episode: Any, action: int) -> bool:
    has_room = logs.shape[1] == 0 or state.logged + 1 < logs.shape[1]
    return has_room and is_among(state.legal, action) and not has_ended(episode)


@inline
def _move_at_once(state: State, logs: Any, index: int, episode: Any, action: int) -> None:
    """The most common step, one legal move, with none of the tests that other steps need."""
    count_step(episode, False)
    step(state, action)
    if logs.shape[1]:
        log_move(state, logs, index)


@subroutine
def _write_some_masks(rows: Any, episodes: Any, masks: Any, first: int, games: int) -> None:
    """`games` is a set of numbers that count from `first`."""
    keep_out_of_line()  # a loop with vectors would have to clear their registers before each call
    while games:
        index = first + lowest_bit(games)
        encode_mask(masks, index, callers_actions(state_in(rows, index), episodes[index]))
        games = without_lowest(games)


@kernel
def run_episodes(
    command: int,
    first: int,
    last: int,
    rows: Any,
    logs: Any,
    configs: Any,
    episodes: Any,
    actions: Any,
    observations: Any,
    masks: Any,
    rewards: Any,
    reward: Any,
    terminated: Any,
    truncated: Any,
    seats: Any,
) -> tuple[int, int]:
    """Apply `command` to games first to last - 1. All arrays but `configs` have a row a game.

    Returns how many games paused, and how many were given an illegal action. `CHECK_AND_STEP`
    first checks the actions of all games, and may return `REFUSED` and the game instead.
    """
    config = configs[0]
    if command == CHECK_AND_STEP:
        refused = _first_refused(rows, config, episodes, actions, masks.shape[1])
        if refused != NONE:
            return REFUSED, refused
    is_step = command != RESUME
    if is_step:
        players = rewards.shape[1]
        for place in range(first * players, last * players):
            rewards.flat[place] = 0

    any_game = state_in(rows, 0)
    row_bytes = rows.strides[0]
    players = int64(any_game.players)
    shown = address_of(shown_of(any_game, 0)) - address_of(any_game) if any_game.challenge else 0
    is_one_move = is_step & config.plays_all & (not config.skip_forced)
    is_compact = observations.itemsize == 1
    reads_little = is_one_move & is_compact & (players > 2) & (shown == 0)

    paused = illegal = 0
    for block in range(first, last, _BLOCK):
        ready = 0  # the set of the block's games that are to be observed
        for index in range(block, min(block + _BLOCK, last)):
            state = state_in(rows, index)
            episode = episodes[index]
            action = actions[index]
            if reads_little:
                _prefetch_movers(rows, actions, index, last, players)
            elif is_step:
                _prefetch_game(address_of(state) + 2 * row_bytes, players, shown)
                if not is_compact:
                    prefetch(row_address(observations, index), observations.strides[0])
            elif episode.pause == READY:
                continue

            if is_one_move and _can_move_at_once(state, logs, episode, action):
                _move_at_once(state, logs, index, episode, action)
                if state.move.ended_round:  # which has rewards
                    apply_command(False, state, logs, index, config, episode, NONE, rewards)
                else:
                    episode.seat = state.current_player
                    if reads_little:
                        prefetch(address_of(seat_of(state, episode.seat)) + _COUNTS, 1)
            else:
                apply_command(is_step, state, logs, index, config, episode, action, rewards)
                illegal += is_step & episode.illegal
                if episode.pause != READY:
                    paused += 1
                    continue
            ready |= 1 << (index - block)

        _write_some_masks(rows, episodes, masks, block, ready)
        while ready:
            index = block + lowest_bit(ready)
            state = state_in(rows, index)
            episode = episodes[index]
            if reads_little:
                _prefetch_onlookers(address_of(state) + _BLOCK * row_bytes)
            legal = callers_actions(state, episode)
            seat = int64(episode.seat)
            apply_step_limit(episode, config)
            reward[index] = episode.reward
            seats[index] = seat
            terminated[index] = episode.terminated
            truncated[index] = episode.truncated
            call_encoder(config.encoder, state, seat, legal, row_address(observations, index))
            ready = without_lowest(ready)
    return paused, illegal


@kernel
def write_masks(rows: Any, episodes: Any, masks: Any) -> None:
    for index in range(len(episodes)):
        encode_mask(masks, index, callers_actions(state_in(rows, index), episodes[index]))


@kernel
def suggest_actions(rows: Any, episodes: Any, policy: int, parameters: int, actions: Any) -> None:
    for index in range(len(episodes)):
        state = state_in(rows, index)
        actions[index] = suggested_action(state, episodes[index], policy, parameters)
