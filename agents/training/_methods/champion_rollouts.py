"""Training samples for the champion: positions in which the moves were tried on the same deal."""

from typing import Any

import numpy as np
from numba import int64

from onecard_env._kernel.machine.bits import count_bits, lowest_bit, nth_bit, without_lowest
from onecard_env._kernel.machine.compiler import inline, kernel, subroutine
from onecard_env._kernel.machine.interrupts import check_interrupts
from onecard_env._kernel.machine.memory import row_address
from onecard_env._kernel.machine.rng import random_below, random_fraction, random_word
from onecard_env._kernel.machine.simd import load, store
from onecard_env._kernel.rules.card_sets import CARDLESS_ACTIONS, WILDS, cards_of_suit
from onecard_env._kernel.rules.playout import play_until, policy_action
from onecard_env._kernel.rules.rounds import start_game, win_share
from onecard_env._kernel.rules.state import (
    LANES,
    NONE,
    State,
    copy_into,
    seat_of,
    stack_game_buffer,
    state_in,
)
from onecard_env.cards import DRAW

from ..._network.belief import (
    GOES_OUT,
    LACKS,
    OUTPUTS,
    QUESTION,
    SHARE,
    STUCK,
    begin_predictions,
    new_predictions,
    seat_at,
    write_question,
)
from ..._network.hand_features import share
from ..._network.inference import (
    describe_action,
    inputs_at,
    network_at,
    play_network,
    read_turn,
    score_actions,
)
from ..._network.move_features import describe_context
from ..._network.runs import copies_of, winning_starts
from ..._network.scores import new_scores
from ..._network.situation import new_situation
from .champion_critic import describe_position, position_at, winning_chance

EXPLORATION = 0.1  # the share of the learner's moves that are random
RETRY_SHARE = 0.15  # the share of decisions in which even the moves beyond the margin are tried
BELIEF_SPACING = 4  # the belief network learns from every fourth position
_MAX_GAMES = 1_000_000  # for one call

SETUP = np.dtype(
    [
        ("rng", "u8"),
        ("network", "i8"),  # addresses
        ("critic", "i8"),
        ("opponent_policy", "i8"),
        ("opponent_parameters", "i8"),
        ("opponents", "i8"),  # their kind, for the critic
        ("recent_moves", "i8"),  # whether the policy reads them
        ("horizon", "i8"),  # this and the next four are those of the `Schedule`
        ("trace", "f8"),
        ("forced_share", "f8"),
        ("draw_cost", "f8"),
        ("margin", "f8"),
        ("positions", "i8"),  # rows written so far
        ("moves", "i8"),
        ("games", "i8"),  # finished so far
        ("wins", "f8"),
    ]
)
BELIEF_SAMPLE = np.dtype(
    [("question", QUESTION), ("truth", "f4", (4, OUTPUTS)), ("hand", "f4", LANES)]  # as shares
)


@inline
def _reach_learner(state: State, setup: Any, learner: int, action: int) -> None:
    """Play the action, and then the opponents' moves."""
    play_until(state, action, setup.opponent_policy, setup.opponent_parameters, learner)


@inline
def _policy_action(state: State, setup: Any) -> int:
    if without_lowest(state.legal):
        return play_network(state, setup.network)
    return lowest_bit(state.legal)


@subroutine
def _value_of(start: State, setup: Any, action: int) -> float:
    """The λ-return of the action. Copies share the stock's order and the opponents' luck."""
    state = copy_into(stack_game_buffer(), start)
    learner = int64(start.current_player)
    value = 0.0
    weight = 1.0
    for turn in range(setup.horizon):
        _reach_learner(state, setup, learner, _policy_action(state, setup) if turn else action)
        if state.is_over:
            return value + weight * win_share(state, learner)
        part = weight if turn == setup.horizon - 1 else weight * (1 - setup.trace)
        value += part * winning_chance(state, setup)
        weight -= part
    return value


@subroutine
def _candidates(state: State, setup: Any) -> int:
    """The moves to try. Those with almost no probability would add almost no gradient."""
    actions = state.legal
    if setup.margin == np.inf or not without_lowest(actions):
        return actions
    if random_fraction(setup) < RETRY_SHARE:
        return actions
    scores = new_scores()
    close = 0
    lowest = scores.of[score_actions(state, setup.network, scores)] - setup.margin
    while actions:
        close |= (scores.of[lowest_bit(actions)] >= lowest) << lowest_bit(actions)
        actions = without_lowest(actions)
    return close


@inline
def _cost_of(state: State, setup: Any, action: int) -> float:
    is_voluntary = action == DRAW and state.legal & ~CARDLESS_ACTIONS != 0
    return setup.draw_cost * seat_of(state, state.current_player).size if is_voluntary else 0.0


@subroutine
def _try_moves(
    state: State, setup: Any, actions: int, chosen: int, moves: Any, values: Any, decisions: Any
) -> float:
    """Write a row for each of the actions. Returns the value of the one `chosen`."""
    situation = new_situation()
    predictions = new_predictions()
    chosen_value = 0.0
    network = network_at(setup.network)
    read_turn(situation, state)
    begin_predictions(predictions, network, state, situation)
    while actions:
        action = lowest_bit(actions)
        inputs = inputs_at(row_address(moves, setup.moves))
        describe_context(inputs.context, situation)
        describe_action(inputs, predictions, network, state, situation, action)
        value = _value_of(state, setup, action)
        values[setup.moves] = value - _cost_of(state, setup, action)
        decisions[setup.moves] = setup.positions
        chosen_value = value if action == chosen else chosen_value
        setup.moves += 1
        actions = without_lowest(actions)
    return chosen_value


@subroutine
def _question_neighbour(state: State, setup: Any, beliefs: Any) -> None:
    """Write this position's `BELIEF_SAMPLE`, about a random neighbour's hand."""
    situation = new_situation()
    last = state.players - 1
    read_turn(situation, state)
    place = 1 + random_below(setup, min(last, 3))
    place = last if place == 3 else place
    seat = seat_at(state, place)
    sample = beliefs[setup.positions // BELIEF_SPACING]
    write_question(sample.question, network_at(setup.network), state, situation, place)
    store(sample.hand, load(seat.counts, LANES) * share(1, seat.size))
    starts = winning_starts(seat, int64(NONE), int64(state.players))
    for suit in range(4):
        cards = cards_of_suit(suit)
        truth = sample.truth[suit]
        truth[LACKS] = seat.held & cards == 0
        truth[STUCK] = seat.held & (cards | WILDS) == 0
        truth[SHARE] = copies_of(seat, cards, int64(NONE)) / seat.size
        truth[GOES_OUT] = starts & (cards | WILDS) != 0


@kernel
def collect(
    rows: Any,
    setups: Any,
    until: int,
    positions: Any,
    outcomes: Any,
    moves: Any,
    values: Any,
    decision_index: Any,
    beliefs: Any,
) -> None:
    """Play games in ``rows[0]`` until `until` positions are written, or `moves` is full.

    The critic learns `outcomes` from `positions`. The policy learns from `moves` and their
    `values`, and `decision_index` says which position each belongs to.
    """
    state = state_in(rows, 0)
    setup = setups[0]
    for _ in range(_MAX_GAMES):
        start_game(state, random_word(setup))
        learner = random_below(setup, state.players)
        if state.current_player != learner:
            opening = policy_action(state, setup.opponent_policy, setup.opponent_parameters)
            _reach_learner(state, setup, learner, opening)
        while not state.is_over:
            choices = count_bits(state.legal)
            action = _policy_action(state, setup)
            if setup.positions >= until or setup.moves + choices > len(values):
                return
            tried = _candidates(state, setup) | 1 << action
            if without_lowest(tried) or random_fraction(setup) < setup.forced_share:
                row = setup.positions
                position = position_at(row_address(positions, row))
                describe_position(position, state, setup)
                if without_lowest(tried):
                    outcomes[row] = _try_moves(
                        state, setup, tried, action, moves, values, decision_index
                    )
                else:
                    outcomes[row] = _value_of(state, setup, action)
                if len(beliefs) and row % BELIEF_SPACING == 0:
                    _question_neighbour(state, setup, beliefs)
                setup.positions += 1
            if random_fraction(setup) < EXPLORATION:
                action = nth_bit(state.legal, random_below(setup, choices))
            _reach_learner(state, setup, learner, action)
        setup.games += 1
        setup.wins += win_share(state, learner)
        check_interrupts()
    raise ValueError("with these rules, games end before the learner has a turn")
