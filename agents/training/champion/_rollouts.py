"""Lessons for the champion: positions in which every legal move was tried on the same deal."""

from typing import Any

import numpy as np
from numba import int64

from onecard_env._engine.kernel import (
    State,
    copy_into,
    count_bits,
    inline,
    kernel,
    lowest_bit,
    nth_bit,
    play_until,
    random_below,
    random_fraction,
    random_word,
    row_address,
    stack_game_buffer,
    start_game,
    state_in,
    win_share,
    without_lowest,
)

from ..._network.features import describe_context, describe_move, features_at
from ..._network.inference import play_network, read_turn
from ..._network.situation import new_situation
from ._critic import describe_position, position_at, winning_chance

HORIZON = 3  # a move is followed for so many of the learner's turns
TRACE = 0.7  # the weight of later turns against the critic's estimate at each
EXPLORATION = 0.1  # the share of the learner's moves that are random
FORCED_SHARE = 0.3  # of turns without a choice, those that the critic learns from

SETUP = np.dtype(
    [
        ("rng", "u8"),
        ("network", "i8"),  # addresses
        ("critic", "i8"),
        ("opponent_policy", "i8"),
        ("opponent_parameters", "i8"),
        ("opponents", "i8"),  # their kind, for the critic
        ("positions", "i8"),  # rows written so far
        ("moves", "i8"),
    ]
)


@inline
def _reach_learner(state: State, setup: Any, learner: int, action: int) -> None:
    """Play the action, and then the opponents' moves."""
    play_until(state, action, setup.opponent_policy, setup.opponent_parameters, learner)


@inline
def _best_action(state: State, setup: Any) -> int:
    if without_lowest(state.legal):
        return play_network(state, setup.network)
    return lowest_bit(state.legal)


@kernel
def _value_of(start: State, setup: Any, action: int) -> float:
    """The λ-return of the action. Copies share the stock's order and the opponents' luck."""
    state, learner = copy_into(stack_game_buffer(), start), int64(start.current_player)
    value, weight = 0.0, 1.0
    for turn in range(HORIZON):
        _reach_learner(state, setup, learner, _best_action(state, setup) if turn else action)
        if state.is_over:
            return value + weight * win_share(state, learner)
        part = weight if turn == HORIZON - 1 else weight * (1 - TRACE)
        value += part * winning_chance(state, setup.critic, setup.opponents)
        weight -= part
    return value


@kernel
def _try_moves(state: State, setup: Any, best: int, moves: Any, values: Any, owners: Any) -> float:
    """Write a row for each legal move. Returns the value of the move `best`."""
    situation, actions, best_value = new_situation(), state.legal, 0.0
    read_turn(situation, state)
    while actions:
        action, features = lowest_bit(actions), features_at(row_address(moves, setup.moves))
        describe_context(features.context, situation)
        describe_move(features.move, situation, action)
        values[setup.moves] = value = _value_of(state, setup, action)
        owners[setup.moves] = setup.positions
        best_value = value if action == best else best_value
        setup.moves += 1
        actions = without_lowest(actions)
    return best_value


@kernel
def collect(
    rows: Any,
    setups: Any,
    until: int,
    positions: Any,
    outcomes: Any,
    moves: Any,
    values: Any,
    owners: Any,
) -> None:
    """Play games in ``rows[0]`` until `until` positions are written, or `moves` is full.

    The critic learns `outcomes` from `positions`; the policy learns from `moves` and their
    `values`, and `owners` says which position each belongs to.
    """
    state, setup = state_in(rows, 0), setups[0]
    while True:
        start_game(state, random_word(setup))
        learner = random_below(setup, state.players)
        if state.current_player != learner:
            _reach_learner(state, setup, learner, _best_action(state, setup))
        while not state.is_over:
            choices, action = count_bits(state.legal), _best_action(state, setup)
            if setup.positions >= until or setup.moves + choices > len(values):
                return
            if choices > 1 or random_fraction(setup) < FORCED_SHARE:
                row = setup.positions
                describe_position(position_at(row_address(positions, row)), state, setup.opponents)
                if choices > 1:
                    outcomes[row] = _try_moves(state, setup, action, moves, values, owners)
                else:
                    outcomes[row] = _value_of(state, setup, action)
                setup.positions += 1
            if random_fraction(setup) < EXPLORATION:
                action = nth_bit(state.legal, random_below(setup, choices))
            _reach_learner(state, setup, learner, action)
