"""Many games at once: the loop that plays compiled agents until someone else must move.

A game pauses when it needs Python, for a Python agent's move or a longer log. The caller then
supplies what is missing and resumes the batch.
"""

from typing import Any

import numpy as np
from numba import int64

from .machine.bits import either, without_lowest
from .machine.compiler import inline, kernel
from .machine.memory import prefetch, row_address
from .rules.moves import log_move, step
from .rules.playout import hear_interrupts, policy_action
from .rules.rounds import start_game, win_share
from .rules.state import MAX_PLAYERS, NONE, State, seat_of, state_in

CALLER, PYTHON_AGENT = 0, 1  # in a plan, in place of a compiled policy's address
READY, NEEDS_AGENT, NEEDS_LOG, NEVER_ON_TURN, PLAYING = range(5)  # an exception leaves PLAYING
MAX_DEALS = 1000  # tries at a deal in which the learner gets a turn

PLAN = np.dtype(
    [
        ("policies", "i8", MAX_PLAYERS),  # by seat, counted upward from the learner's
        ("parameters", "i8", MAX_PLAYERS),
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
        ("deals", "i2"),  # tries at reaching the learner's first turn; 0 once it has moved
        ("next_seed", "u8"),
        ("steps", "i8"),
        ("asked", "u4"),  # the set of seats for which a batched agent has seen this game
        ("has_position", "?"),  # the row holds the position that the next episode starts from
        ("from_position", "?"),
    ],
    align=True,
)


@inline
def _place_of(state: State, episode: Any, seat: int) -> int:
    place = seat - episode.learner
    return either(place < 0, place + state.players, place)


@inline
def advance(state: State, logs: Any, index: int, plan: Any, episode: Any, action: int) -> int:
    """Play `action`, if any, and then every move that needs nobody outside."""
    skip_forced = plan.skip_forced and episode.deals == 0
    episode.pause = PLAYING
    while True:
        if action != NONE:
            step(state, action)
            if logs.shape[1] and log_move(state, logs, index):
                return NEEDS_LOG
            hear_interrupts(state)
        if state.is_over:
            return READY
        place = _place_of(state, episode, int64(state.current_player))
        policy = plan.policies[place]
        if policy == PYTHON_AGENT:
            return NEEDS_AGENT
        if policy == CALLER and (not skip_forced or without_lowest(state.legal)):
            return READY
        action = policy_action(state, policy, plan.parameters[place])


@kernel
def run_matches(
    resume: bool,
    rows: Any,
    logs: Any,
    plans: Any,
    episodes: Any,
    actions: Any,
    wins: Any,
    scores: Any,
) -> int:
    """Play games without a caller to their ends, from ``next_seed``. Returns how many paused.

    There is one plan for all games, or one for each. Results are by place in the plan.
    """
    paused = 0
    for index in range(len(actions)):
        state, episode = state_in(rows, index), episodes[index]
        if not resume:
            start_game(state, episode.next_seed)
            episode.asked = 0
            prefetch(row_address(rows, min(index + 1, len(rows) - 1)), rows.strides[0])
            prefetch(row_address(plans, min(index + 1, len(plans) - 1)), plans.strides[0])
        elif episode.pause == READY:
            continue
        action = actions[index] if resume else NONE
        plan = plans[index if len(plans) > 1 else 0]
        episode.pause = advance(state, logs, index, plan, episode, action)
        paused += episode.pause != READY
        for seat in range(state.players):
            place = _place_of(state, episode, seat)
            wins[index, place] = win_share(state, seat)
            scores[index, place] = seat_of(state, seat).score
    return paused
