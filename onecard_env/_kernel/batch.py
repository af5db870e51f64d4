"""Many games at once: the loop that plays compiled agents until someone else must move.

A game pauses when it needs Python, for a Python agent's move or a longer log. The caller then
supplies what is missing and runs the batch again with `RESUME`.
"""

from typing import Any

import numpy as np
from numba import int64

from ..cards import DRAW
from .knowledge.vector_encoder import encode_mask
from .knowledge.vector_layout import SIZE
from .machine.bits import has_bit, lowest_bit, without_lowest
from .machine.compiler import inline, kernel
from .machine.memory import call_encoder, prefetch, row_address
from .machine.rng import derive, scale_word
from .rules.moves import log_move, step
from .rules.playout import hear_interrupts, policy_action
from .rules.rounds import LEARNER_PURPOSE, NEXT_GAME_PURPOSE, start_game, win_share
from .rules.state import MAX_PLAYERS, NONE, State, row_dtype, seat_of, state_in

CALLER, PYTHON_AGENT = 0, 1  # in a plan, in place of a compiled policy's address
WIN, SCORE, MARGIN = 0, 1, 2
FORFEIT, RAISE, PLAY_FIRST = 0, 1, 2
READY, NEEDS_AGENT, NEEDS_LOG, NEVER_ON_TURN, PLAYING = range(5)  # an exception leaves PLAYING
STEP, RESUME, RESTART_ENDED, RESET_CHOSEN = 0, 1, 2, 3
MAX_DEALS = 1000
_BLOCK = 8  # games whose states and observations fit the fastest cache together
# What to prefetch. Constant sizes unroll, which beats the exact ones.
_USUAL_GAME_BYTES, _OBSERVATION_BYTES = row_dtype(4, 104).itemsize, SIZE["onecard"]

PLAN = np.dtype(
    [
        ("policies", "i8", MAX_PLAYERS),  # by seat, counted upward from the learner's
        ("parameters", "i8", MAX_PLAYERS),
        ("encoder", "i8"),  # the address of the kernel that writes an observation
        ("forfeit_reward", "f8"),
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
    ],
    align=True,
)


@inline
def _place_of(state: State, episode: Any, seat: int) -> int:
    place = seat - episode.learner
    return place + state.players if place < 0 else place


@kernel
def _advance(state: State, logs: Any, index: int, plan: Any, episode: Any, action: int) -> int:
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
        forced = not without_lowest(state.legal)
        if policy == PYTHON_AGENT:
            return NEEDS_AGENT
        if policy == CALLER and not (forced and skip_forced):
            return READY
        action = policy_action(state, policy, plan.parameters[place])


@kernel
def _deal_next(state: State, plan: Any, episode: Any) -> None:
    seed = episode.next_seed
    start_game(state, seed)
    episode.next_seed = derive(seed, NEXT_GAME_PURPOSE)
    drawn_seat = scale_word(derive(seed, LEARNER_PURPOSE), state.players)
    episode.learner = drawn_seat if plan.seat == NONE else plan.seat
    episode.deals += 1


@kernel
def _pay(state: State, plan: Any, rewards: Any, index: int) -> None:
    """Set each seat's reward for the rounds that have ended since the last payment."""
    table_points = 0
    for other in range(state.players):
        table_points += seat_of(state, other).score - seat_of(state, other).paid
    for other in range(state.players):
        seat = seat_of(state, other)
        points = seat.score - seat.paid
        seat.paid = seat.score
        if plan.reward == WIN:
            rewards[index, other] = win_share(state, other)
        elif plan.reward == SCORE:
            rewards[index, other] = points
        else:
            rewards[index, other] = points - (table_points - points) / (state.players - 1)


@inline
def _accept(state: State, plan: Any, episode: Any, action: int) -> int:
    """The action to play for the caller; NONE if it forfeits."""
    episode.deals = 0
    if has_bit(state.legal, action):
        return action
    episode.illegal = True
    return lowest_bit(state.legal) if plan.illegal_action == PLAY_FIRST else NONE


@inline
def _callers_actions(state: State, episode: Any) -> int:
    return 1 << DRAW if episode.terminated | episode.truncated else state.legal


@kernel
def write_masks(rows: Any, episodes: Any, masks: Any) -> None:
    for index in range(len(episodes)):
        state = state_in(rows, index)
        encode_mask(state, _callers_actions(state, episodes[index]), row_address(masks, index))


@kernel
def first_refused(rows: Any, plans: Any, episodes: Any, actions: Any, num_actions: int) -> int:
    """The first game whose action must raise, or NONE. Ended games' actions are not looked at."""
    must_be_legal = plans[0].illegal_action == RAISE
    for index in range(len(actions)):
        action = actions[index]
        if 0 <= action < num_actions and (
            not must_be_legal or has_bit(state_in(rows, index).legal, action)
        ):
            continue
        if not (episodes[index].terminated or episodes[index].truncated):
            return index
    return NONE


@inline
def _prefetch(address: int, count: int) -> None:
    for offset in range(0, count, 64):
        prefetch(address + offset)


@inline
def _play_on(
    state: State, logs: Any, index: int, plan: Any, episode: Any, action: int, rewards: Any
) -> None:
    """Play up to the caller's next turn, the end or a pause, and settle what that step gives."""
    while True:
        episode.pause = _advance(state, logs, index, plan, episode, action)
        if episode.pause != READY:
            return
        if not (episode.deals and state.is_over):
            break
        if episode.deals == MAX_DEALS:
            episode.pause = NEVER_ON_TURN
            return
        _deal_next(state, plan, episode)
        action = NONE
    if episode.deals == 0 and (state.is_over or state.round > 1):
        _pay(state, plan, rewards, index)
        episode.reward = rewards[index, episode.seat]
        episode.truncated = state.truncated
        episode.terminated = state.is_over and not state.truncated
    episode.seat = state.current_player if plan.plays_all else episode.learner


@kernel
def run_episodes(
    command: int,
    first: int,
    last: int,
    rows: Any,
    logs: Any,
    plans: Any,
    episodes: Any,
    actions: Any,
    observations: Any,
    masks: Any,
    rewards: Any,
) -> tuple[int, int]:
    """Carry out `command` on games first to last - 1; `rewards` must come in zeroed.

    Returns how many games paused, and how many were given an illegal action. A block of games is
    played and then observed, so that the unpredictable branches of play do not hold up the writing.
    """
    plan = plans[0]
    paused = illegal = 0
    for block in range(first, last, _BLOCK):
        ready = 0
        for index in range(block, min(block + _BLOCK, last)):
            state, episode, action = state_in(rows, index), episodes[index], actions[index]
            ended = episode.terminated | episode.truncated
            if (command == RESUME and episode.pause == READY) or (
                command == RESTART_ENDED and not ended
            ):
                continue
            _prefetch(row_address(rows, min(index + 2, last - 1)), _USUAL_GAME_BYTES)
            _prefetch(row_address(observations, index), _OBSERVATION_BYTES)

            plays = True
            if command == STEP and not ended:
                episode.reward, episode.illegal = 0.0, False
                action = _accept(state, plan, episode, action)
                illegal += episode.illegal
                if action == NONE:
                    rewards[index, episode.seat] = episode.reward = plan.forfeit_reward
                    episode.terminated, plays = True, False
            elif command == RESET_CHOSEN and not action:
                plays = False
            elif command != RESUME:
                episode.reward, episode.deals = 0.0, 0
                episode.terminated = episode.truncated = episode.illegal = False
                _deal_next(state, plan, episode)
                action = NONE

            if plays:
                _play_on(state, logs, index, plan, episode, action, rewards)
            waits = plays and episode.pause != READY
            paused += waits
            ready |= (not waits) << index - block

        while ready:
            index = block + lowest_bit(ready)
            state, episode = state_in(rows, index), episodes[index]
            legal = _callers_actions(state, episode)
            call_encoder(
                plan.encoder, state, int64(episode.seat), legal, row_address(observations, index)
            )
            encode_mask(state, legal, row_address(masks, index))
            ready = without_lowest(ready)
    return paused, illegal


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

    Results are by place in the plan.
    """
    paused = 0
    for index in range(len(actions)):
        state, episode = state_in(rows, index), episodes[index]
        if not resume:
            start_game(state, episode.next_seed)
        elif episode.pause == READY:
            continue
        action = actions[index] if resume else NONE
        episode.pause = _advance(state, logs, index, plans[0], episode, action)
        paused += episode.pause != READY
        for seat in range(state.players):
            place = _place_of(state, episode, seat)
            wins[index, place] = win_share(state, seat)
            scores[index, place] = seat_of(state, seat).score
    return paused


@kernel
def observe_waiting(rows: Any, encoder: int, indices: Any, observations: Any, masks: Any) -> None:
    """Write the observation and mask of the seat on turn in each of these games."""
    for position in range(len(indices)):
        state = state_in(rows, indices[position])
        call_encoder(
            encoder,
            state,
            int64(state.current_player),
            state.legal,
            row_address(observations, position),
        )
        encode_mask(state, state.legal, row_address(masks, position))
