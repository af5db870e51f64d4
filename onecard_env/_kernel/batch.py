"""Many games at once: the loop that plays compiled agents until someone else must move.

A game pauses when it needs Python, for a Python agent's move or a longer log. The caller then
supplies what is missing and resumes the batch.
"""

from typing import Any

import numpy as np
from numba import int64

from .machine.bits import either, without_lowest
from .machine.compiler import inline, kernel
from .machine.memory import prefetch, record_viewer, row_address
from .machine.rng import derive, fraction_of
from .rules.moves import log_move, step
from .rules.playout import hear_interrupts, policy_action
from .rules.rounds import POOL_PURPOSE, start_game, win_share
from .rules.state import NONE, State, seat_of, state_in

CALLER, PYTHON_AGENT = 0, 1  # in place of a compiled policy's address
# What a game waits for. An exception leaves PLAYING. Only environments ask for the last two.
READY, NEEDS_AGENT, NEEDS_LOG, PLAYING, NEEDS_DEAL, NEEDS_OBSERVATION = range(6)

MEMBER = np.dtype(
    [
        ("policy", "i8"),
        ("parameters", "i8"),
        ("edge", "f8"),  # in a pool: the chance of drawing this member or an earlier one
        ("observes", "?"),
        ("skips_forced", "?"),  # a Python agent that need not be asked about a forced move
    ],
    align=True,
)
PLACE = np.dtype([("member", "i2")], align=True)
_MEMBER_BYTES = MEMBER.itemsize
_PLACE_BYTES = PLACE.itemsize
_member_at = record_viewer(MEMBER)
_place_at = record_viewer(PLACE)

ENV_CONFIG = np.dtype(
    [
        ("members", "i8"),  # the address of an array of MEMBER
        ("lineups", "i8"),  # and of a PLACE for each game and seat, upward from the learner's
        ("pool_size", "i8"),  # if above 0, each deal draws the opponents from so many members
        ("encoder", "i8"),  # the address of the kernel that writes an observation
        ("forfeit_reward", "f8"),
        ("max_steps", "i8"),  # of an episode
        ("reward", "i1"),
        ("illegal_action", "i1"),
        ("seat", "i1"),  # the learner's; NONE draws it afresh
        ("skip_forced", "?"),
        ("plays_all", "?"),  # the caller plays every seat
    ],
    align=True,
)

EPISODE = np.dtype(
    [
        ("reward", "f8"),
        ("terminated", "?"),
        ("truncated", "?"),
        ("illegal", "?"),
        ("seat", "i1"),  # whose observation this is
        ("learner", "i1"),
        ("pause", "i1"),
        ("has_moved", "?"),  # the caller, in this episode
        ("has_position", "?"),  # the row holds the position that the next episode starts from
        ("from_position", "?"),
        ("next_seed", "u8"),
        ("steps", "i8"),
        ("frame", "i8"),  # of the caller's last observation, or NO_FRAME
        ("asked", "u4"),  # the set of seats for which a Python agent has seen this game
        ("win_share", "f4"),  # of the seat that the last step paid; a new deal leaves it
    ],
    align=True,
)


@inline
def _place_of(state: State, episode: Any, seat: int) -> int:
    place = seat - episode.learner
    return either(place < 0, place + state.players, place)


@inline
def draw_opponents(state: State, config: Any, index: int, seed: Any) -> None:
    """Fill every place but the learner's from the pool, as the game's seed decides."""
    for place in range(1, state.players):
        point = fraction_of(derive(seed, POOL_PURPOSE + place))
        number = 0
        count = config.pool_size
        while count > 1:  # a binary search for the first edge above the point
            half = count >> 1
            edge = _member_at(config.members + _MEMBER_BYTES * (number + half - 1)).edge
            number += half * (point >= edge)
            count -= half
        _place_at(config.lineups + _PLACE_BYTES * (index * state.players + place)).member = number


@inline
def member_on_turn(state: State, config: Any, episode: Any, index: int) -> int:
    place = index * state.players + _place_of(state, episode, int64(state.current_player))
    return int64(_place_at(config.lineups + _PLACE_BYTES * place).member)


@inline
def advance(state: State, logs: Any, index: int, config: Any, episode: Any, action: int) -> int:
    """Play `action`, if any, and then every move that needs nobody outside."""
    skip_forced = config.skip_forced and episode.has_moved
    episode.pause = PLAYING
    while True:
        if action != NONE:
            step(state, action)
            if logs.shape[1] and log_move(state, logs, index):
                return NEEDS_LOG
            hear_interrupts(state)
        if state.is_over:
            return READY
        number = member_on_turn(state, config, episode, index)
        member = _member_at(config.members + _MEMBER_BYTES * number)
        policy = member.policy
        if policy == PYTHON_AGENT and (not member.skips_forced or without_lowest(state.legal)):
            return NEEDS_AGENT
        if policy == CALLER and (not skip_forced or without_lowest(state.legal)):
            return READY
        action = policy_action(state, policy, member.parameters)


@kernel
def run_matches(
    resume: bool,
    rows: Any,
    logs: Any,
    configs: Any,
    episodes: Any,
    actions: Any,
    wins: Any,
    scores: Any,
) -> int:
    """Play games without a caller to their ends, from ``next_seed``. Returns how many paused.

    Results are by place in the line-up.
    """
    paused = 0
    for index in range(len(actions)):
        state = state_in(rows, index)
        episode = episodes[index]
        if not resume:
            start_game(state, episode.next_seed)
            episode.asked = 0
            prefetch(row_address(rows, min(index + 1, len(rows) - 1)), rows.strides[0])
        elif episode.pause == READY:
            continue
        action = actions[index] if resume else NONE
        episode.pause = advance(state, logs, index, configs[0], episode, action)
        paused += episode.pause != READY
        for seat in range(state.players):
            place = _place_of(state, episode, seat)
            wins[index, place] = win_share(state, seat)
            scores[index, place] = seat_of(state, seat).score
    return paused
