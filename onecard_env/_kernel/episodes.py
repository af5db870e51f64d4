"""One game's step in an environment: the caller's action, the opponents' moves, rewards and deals.

The loop over games on the CPU and the threads of a GPU both play through `apply_command`.
`rewards` is ``[games, players]``, and `logs` is ``[games, room for moves]``.
"""

from typing import Any

from numba import int64, uint64

from ..cards import DRAW
from .batch import NEEDS_DEAL, NEEDS_OBSERVATION, PLAYING, READY, advance, draw_opponents
from .machine.bits import either, lowest_bit, without_lowest
from .machine.compiler import inline, subroutine
from .machine.memory import keep_out_of_line
from .machine.rng import derive, scale_word
from .observations.frame import NO_FRAME, inverse, map_action, map_actions
from .rules.card_sets import LIKENESS
from .rules.playout import is_among, policy_action
from .rules.rounds import (
    LEARNER_PURPOSE,
    NEXT_GAME_PURPOSE,
    SUGGESTION_PURPOSE,
    seed_agents,
    start_game,
    win_share,
)
from .rules.state import NONE, State, seat_of

WIN, SCORE, MARGIN = range(3)
FORFEIT, RAISE, PLAY_FIRST, PLAY_NEAREST = range(4)


@inline
def has_ended(episode: Any) -> bool:
    return episode.terminated | episode.truncated


@inline
def callers_actions(state: State, episode: Any) -> int:
    """The set that the caller's mask shows. After the end it has the draw, so it is never empty."""
    return either(episode.terminated | state.is_over, 1 << DRAW, state.legal)


@inline
def count_step(episode: Any, is_illegal: bool) -> None:
    episode.steps += 1
    episode.has_moved = True
    episode.illegal = is_illegal
    episode.reward = 0.0
    episode.win_share = 0.0


@inline
def apply_step_limit(episode: Any, config: Any) -> None:
    episode.truncated |= episode.steps >= config.max_steps


@subroutine
def _begin_episode(state: State, index: int, config: Any, episode: Any) -> None:
    """Deal the next game, or take up the position that Python has put in the row."""
    keep_out_of_line()
    episode.steps = episode.asked = 0
    episode.reward = 0.0
    episode.has_moved = episode.terminated = episode.truncated = episode.illegal = False
    episode.from_position = episode.has_position
    episode.has_position = False
    seed = episode.next_seed
    episode.next_seed = derive(seed, NEXT_GAME_PURPOSE)
    if episode.from_position:
        seed_agents(state, seed)
        seat = int64(state.current_player)
    else:
        start_game(state, seed)
        seat = scale_word(derive(seed, LEARNER_PURPOSE), state.players)
    episode.learner = seat if config.seat == NONE else config.seat
    if config.pool_size:
        draw_opponents(state, config, index, seed)


@subroutine
def _assign_rewards(state: State, config: Any, rewards: Any, index: int) -> None:
    """Set each seat's reward for the rounds that have ended since its last one."""
    keep_out_of_line()
    all_points = 0
    for other in range(state.players):
        all_points += seat_of(state, other).score - seat_of(state, other).paid
    for other in range(state.players):
        seat = seat_of(state, other)
        points = seat.score - seat.paid
        seat.paid = seat.score
        if config.reward == WIN:
            rewards[index, other] = win_share(state, other)
        elif config.reward == SCORE:
            rewards[index, other] = points
        else:
            rewards[index, other] = points - (all_points - points) / (state.players - 1)


@inline
def _advance_to_learner(
    state: State, logs: Any, index: int, config: Any, episode: Any, action: int, rewards: Any
) -> None:
    """Play up to the caller's next turn, the end or a pause, and settle what that step gives."""
    episode.pause = advance(state, logs, index, config, episode, action)
    if episode.pause != READY:
        return
    # A game that ends before the learner's turn counts too: its one step pays.
    if episode.has_moved and (state.is_over or state.round > 1):
        _assign_rewards(state, config, rewards, index)
        episode.reward = rewards[index, episode.seat]
        episode.win_share = win_share(state, int64(episode.seat))
        # At the turn limit the points are final, so no learner may bootstrap on top of them.
        episode.truncated = state.truncated and config.reward == WIN
        episode.terminated = state.is_over and not episode.truncated
    episode.seat = state.current_player if config.plays_all else episode.learner


@inline
def _replacement(legal: int, action: int, config: Any) -> int:
    """The lowest legal action, or the lowest of those that are most like the illegal one."""
    best = lowest_bit(legal)
    if config.illegal_action == PLAY_NEAREST and uint64(action) < uint64(len(LIKENESS)):
        while legal:
            other = lowest_bit(legal)
            best = either(LIKENESS[action, other] > LIKENESS[action, best], other, best)
            legal = without_lowest(legal)
    return best


@inline
def _replacement_in_frame(legal: int, action: int, config: Any, frame: int) -> int:
    """The lowest action is the one that the caller sees as the lowest."""
    if frame == NO_FRAME:
        return _replacement(legal, action, config)
    places = inverse(frame)
    chosen = _replacement(map_actions(places, legal), map_action(places, action), config)
    return map_action(frame, chosen)


@subroutine
def apply_command(
    is_step: bool,
    state: State,
    logs: Any,
    index: int,
    config: Any,
    episode: Any,
    action: int,
    rewards: Any,
) -> None:
    """Take the caller's step with `action`, which may be any number. Or else go on after a pause,
    with the legal `action` of the agent that was waited for, or with NONE.

    Afterwards ``episode.pause`` says what the game waits for, or that it is READY to be observed.
    """
    keep_out_of_line()
    if is_step and not has_ended(episode):
        count_step(episode, not is_among(callers_actions(state, episode), action))
        if episode.illegal and config.illegal_action in (FORFEIT, RAISE):
            rewards[index, episode.seat] = episode.reward = config.forfeit_reward
            episode.terminated = True
            return
        if state.is_over:
            action = NONE
        elif episode.illegal:
            action = _replacement_in_frame(state.legal, action, config, episode.frame)
    elif is_step or episode.pause == NEEDS_DEAL:
        _begin_episode(state, index, config, episode)
        action = NONE
    elif episode.pause == NEEDS_OBSERVATION:
        episode.pause = READY
        return
    _advance_to_learner(state, logs, index, config, episode, action, rewards)


@inline
def suggested_action(state: State, episode: Any, policy: int, parameters: int) -> int:
    """The policy's move for the caller. Its chance comes from the step, and uses up no stream."""
    legal = callers_actions(state, episode)
    if not without_lowest(legal):
        return lowest_bit(legal)
    seat = seat_of(state, state.current_player)
    stream = seat.rng
    seat.rng = derive(episode.next_seed, SUGGESTION_PURPOSE - episode.steps)
    episode.pause = PLAYING
    action = policy_action(state, policy, parameters)
    episode.pause = READY
    seat.rng = stream
    return action
