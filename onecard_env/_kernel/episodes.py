"""The environments' step: games in which a caller plays a seat, with rewards and new deals."""

from typing import Any

from numba import int64, uint64

from ..cards import DRAW
from .batch import PLAYING, READY, advance, draw_opponents
from .machine.bits import either, lowest_bit, without_lowest
from .machine.compiler import inline, kernel, subroutine
from .machine.memory import address_of, call_encoder, keep_out_of_line, prefetch, row_address
from .machine.rng import derive, scale_word
from .observations.frame import NO_FRAME, inverse, map_action, map_actions
from .observations.vector_encoder import encode_mask
from .rules.card_sets import LIKENESS
from .rules.moves import log_move, step
from .rules.playout import is_among, policy_action
from .rules.rounds import (
    LEARNER_PURPOSE,
    NEXT_GAME_PURPOSE,
    SUGGESTION_PURPOSE,
    seed_agents,
    start_game,
    win_share,
)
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

WIN, SCORE, MARGIN = 0, 1, 2
FORFEIT, RAISE, PLAY_FIRST, PLAY_NEAREST = range(4)
CHECK_AND_STEP, STEP, RESUME, RESTART_ENDED, RESET_CHOSEN = range(5)
_SETTLE = 5  # the command for a game whose move is made, and ended a round
_OBSERVE, _PAUSED, _ILLEGAL = 1, 2, 4
REFUSED = -1
_BLOCK = 8  # games whose states and observations fit the fastest cache together
_AHEAD = 4  # games that are played in the time that memory takes to answer
_STATE_BYTES, _SEAT_BYTES, _SHOWN_BYTES = STATE.itemsize, SEAT.itemsize, SHOWN.itemsize
_HELD, _COUNTS = offset_of(SEAT, "held"), offset_of(SEAT, "counts")


@subroutine
def _start_next(state: State, index: int, plan: Any, episode: Any) -> None:
    """Deal the next game, or take up the position that Python has put in the row."""
    keep_out_of_line()
    seed = episode.next_seed
    episode.from_position, episode.has_position = episode.has_position, False
    if episode.from_position:
        seed_agents(state, seed)
        seat = int64(state.current_player)
    else:
        start_game(state, seed)
        seat = scale_word(derive(seed, LEARNER_PURPOSE), state.players)
    episode.learner = seat if plan.seat == NONE else plan.seat
    if plan.pool_size:
        draw_opponents(state, plan, index, seed)
    episode.next_seed = derive(seed, NEXT_GAME_PURPOSE)
    episode.asked = 0


@subroutine
def _pay(state: State, plan: Any, rewards: Any, index: int) -> None:
    """Set each seat's reward for the rounds that have ended since the last payment."""
    keep_out_of_line()
    all_points = 0
    for other in range(state.players):
        all_points += seat_of(state, other).score - seat_of(state, other).paid
    for other in range(state.players):
        seat = seat_of(state, other)
        points = seat.score - seat.paid
        seat.paid = seat.score
        if plan.reward == WIN:
            rewards[index, other] = win_share(state, other)
        elif plan.reward == SCORE:
            rewards[index, other] = points
        else:
            rewards[index, other] = points - (all_points - points) / (state.players - 1)


@inline
def _callers_actions(state: State, episode: Any) -> int:
    return either(episode.terminated | state.is_over, 1 << DRAW, state.legal)


@inline
def _first_refused(rows: Any, plan: Any, episodes: Any, actions: Any, num_actions: int) -> int:
    """The first game whose action must raise, or NONE. Ended games' actions are not looked at."""
    must_be_legal = plan.illegal_action == RAISE
    for index in range(len(actions)):
        action, episode = actions[index], episodes[index]
        if uint64(action) < uint64(num_actions) and (
            not must_be_legal or is_among(_callers_actions(state_in(rows, index), episode), action)
        ):
            continue
        if not (episode.terminated or episode.truncated):
            return index
    return NONE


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
def _prefetch_mover(state: State, action: int, players: int) -> None:
    """The seat on turn, and the stock's start if it draws. This reads the turn."""
    prefetch(address_of(seat_of(state, state.current_player)), HOT_SEAT_BYTES)
    prefetch(address_of(state) + (action == DRAW) * (_STATE_BYTES + _SEAT_BYTES * players), 128)


@inline
def _prefetch_onlookers(address: int) -> None:
    """The one cache line that a move and a compact observation read of each of four seats."""
    for seat in range(4):
        prefetch(address + _STATE_BYTES + _SEAT_BYTES * seat + _HELD, 1)


@inline
def _play_on(
    state: State, logs: Any, index: int, plan: Any, episode: Any, action: int, rewards: Any
) -> None:
    """Play up to the caller's next turn, the end or a pause, and settle what that step gives."""
    episode.pause = advance(state, logs, index, plan, episode, action)
    if episode.pause != READY:
        return
    # A game that ends before the learner's turn counts too: its one step pays.
    if episode.has_moved and (state.is_over or state.round > 1):
        _pay(state, plan, rewards, index)
        episode.reward = rewards[index, episode.seat]
        episode.win_share = win_share(state, int64(episode.seat))
        # At the turn limit the points are final, so no learner may bootstrap on top of them.
        episode.truncated = state.truncated and plan.reward == WIN
        episode.terminated = state.is_over and not episode.truncated
    episode.seat = state.current_player if plan.plays_all else episode.learner


@inline
def _count_step(episode: Any, is_illegal: bool) -> None:
    episode.reward, episode.has_moved, episode.illegal = 0.0, True, is_illegal
    episode.win_share = 0.0
    episode.steps += 1


@inline
def _can_move_at_once(state: State, logs: Any, episode: Any, action: int) -> bool:
    has_room = logs.shape[1] == 0 or state.logged + 1 < logs.shape[1]
    return has_room and is_among(state.legal, action) and not episode.terminated | episode.truncated


@inline
def _replacement(legal: int, action: int, plan: Any) -> int:
    """The lowest legal action, or the lowest of those that are most like the illegal one."""
    best = lowest_bit(legal)
    while legal and plan.illegal_action == PLAY_NEAREST:
        other, legal = lowest_bit(legal), without_lowest(legal)
        best = either(LIKENESS[action, other] > LIKENESS[action, best], other, best)
    return best


@inline
def _replacement_in_frame(legal: int, action: int, plan: Any, frame: int) -> int:
    """The lowest action is the one that the caller sees as the lowest."""
    if frame == NO_FRAME:
        return _replacement(legal, action, plan)
    places = inverse(frame)
    chosen = _replacement(map_actions(places, legal), map_action(places, action), plan)
    return map_action(frame, chosen)


@inline
def _is_left_alone(command: int, episode: Any) -> bool:
    if command == RESUME:
        return bool(episode.pause == READY)
    return command == RESTART_ENDED and not episode.terminated | episode.truncated


@subroutine
def _carry_out(
    command: int,
    state: State,
    logs: Any,
    index: int,
    plan: Any,
    episode: Any,
    action: int,
    rewards: Any,
) -> int:
    """Carry out the command in one game. Returns a set of `_OBSERVE`, `_PAUSED` and `_ILLEGAL`."""
    keep_out_of_line()
    ended, illegal = episode.terminated | episode.truncated, 0
    if command == STEP and not ended:
        _count_step(episode, not is_among(_callers_actions(state, episode), action))
        illegal = _ILLEGAL * episode.illegal
        if illegal and plan.illegal_action < PLAY_FIRST:
            rewards[index, episode.seat] = episode.reward = plan.forfeit_reward
            episode.terminated = True
            return _OBSERVE | illegal
        if state.is_over:
            action = NONE
        elif illegal:
            action = _replacement_in_frame(state.legal, action, plan, episode.frame)
    elif command == RESET_CHOSEN and not action:
        return _OBSERVE
    elif command != RESUME and command != _SETTLE:
        episode.reward, episode.has_moved, episode.steps = 0.0, False, 0
        episode.terminated = episode.truncated = episode.illegal = False
        _start_next(state, index, plan, episode)
        action = NONE
    _play_on(state, logs, index, plan, episode, action, rewards)
    return illegal | (_OBSERVE if episode.pause == READY else _PAUSED)


@subroutine
def _write_some_masks(rows: Any, episodes: Any, masks: Any, first: int, games: int) -> None:
    """`games` is a set of numbers that count from `first`."""
    keep_out_of_line()  # a loop with vectors would have to clear their registers before each call
    while games:
        index, games = first + lowest_bit(games), without_lowest(games)
        encode_mask(masks, index, _callers_actions(state_in(rows, index), episodes[index]))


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
    reward: Any,
    terminated: Any,
    truncated: Any,
    seats: Any,
) -> tuple[int, int]:
    """Carry out `command` on games first to last - 1.

    Returns how many games paused, and how many were given an illegal action. `CHECK_AND_STEP`
    first checks the actions of all games, and may return `REFUSED` and the game instead.

    A block of games is played and then observed, so that the unpredictable branches of play do not
    hold up the writing. A large batch waits for memory. So where a step reads little of a row, only
    those cache lines are asked for, a few at a time: a processor drops requests when it has many.
    """
    plan = plans[0]
    if command == CHECK_AND_STEP:
        refused = _first_refused(rows, plan, episodes, actions, masks.shape[1])
        if refused != NONE:
            return REFUSED, refused
        command = STEP
    paused = illegal = 0
    like, row_bytes = state_in(rows, 0), rows.strides[0]
    players = int64(like.players)
    shown = address_of(shown_of(like, 0)) - address_of(like) if like.challenge else 0
    is_one_move = (command == STEP) & plan.plays_all & (not plan.skip_forced)
    is_compact = observations.itemsize == 1
    reads_little = is_one_move & is_compact & (players > 2) & (shown == 0)
    if command != RESUME:
        for place in range(first * players, last * players):
            rewards.flat[place] = 0
    for block in range(first, last, _BLOCK):
        ready = 0
        for index in range(block, min(block + _BLOCK, last)):
            state, episode, action = state_in(rows, index), episodes[index], actions[index]
            if reads_little:
                soon = min(index + _AHEAD, last - 1)
                prefetch(address_of(state) + 2 * _AHEAD * row_bytes, HOT_STATE_BYTES)
                _prefetch_mover(state_in(rows, soon), actions[soon], players)
            elif command == STEP:
                _prefetch_game(address_of(state) + 2 * row_bytes, players, shown)
                if not is_compact:
                    prefetch(row_address(observations, index), observations.strides[0])
            elif _is_left_alone(command, episode):
                continue
            own_command = command
            # The most common step is taken here, with none of the tests that other steps need.
            if is_one_move and _can_move_at_once(state, logs, episode, action):
                _count_step(episode, False)
                step(state, action)
                if logs.shape[1]:
                    log_move(state, logs, index)
                if not state.move.ended_round:
                    episode.seat = seat = int64(state.current_player)
                    if reads_little:
                        prefetch(address_of(seat_of(state, seat)) + _COUNTS, 1)
                    ready |= 1 << index - block
                    continue
                own_command, action = _SETTLE, NONE
            result = _carry_out(own_command, state, logs, index, plan, episode, action, rewards)
            paused += result & _PAUSED != 0
            illegal += result & _ILLEGAL != 0
            ready |= (result & _OBSERVE != 0) << index - block

        _write_some_masks(rows, episodes, masks, block, ready)
        while ready:
            index = block + lowest_bit(ready)
            state, episode = state_in(rows, index), episodes[index]
            legal, seat = _callers_actions(state, episode), int64(episode.seat)
            if reads_little:
                _prefetch_onlookers(address_of(state) + _BLOCK * row_bytes)
            episode.truncated |= episode.steps >= plan.max_steps
            reward[index], seats[index] = episode.reward, seat
            terminated[index], truncated[index] = episode.terminated, episode.truncated
            call_encoder(plan.encoder, state, seat, legal, row_address(observations, index))
            ready = without_lowest(ready)
    return paused, illegal


@kernel
def write_masks(rows: Any, episodes: Any, masks: Any) -> None:
    for index in range(len(episodes)):
        state = state_in(rows, index)
        encode_mask(masks, index, _callers_actions(state, episodes[index]))


@kernel
def suggest_actions(rows: Any, episodes: Any, policy: int, parameters: int, actions: Any) -> None:
    """The policy's move in each game. Its chance comes from the position, and uses up no stream."""
    for index in range(len(episodes)):
        state, episode = state_in(rows, index), episodes[index]
        legal = _callers_actions(state, episode)
        if not without_lowest(legal):
            actions[index] = lowest_bit(legal)
            continue
        seat = seat_of(state, state.current_player)
        stream = seat.rng
        seat.rng = derive(episode.next_seed, SUGGESTION_PURPOSE - episode.steps)
        episode.pause = PLAYING
        actions[index] = policy_action(state, policy, parameters)
        episode.pause, seat.rng = READY, stream
