"""Trying moves on sampled deals. Every move meets the same deals and the same order of cards."""

import math
from typing import Any

import numpy as np
from numba import int64

from onecard_env._kernel.toolkit import (
    ROUND_END,
    State,
    address_of,
    copy_into,
    count_bits,
    inline,
    kernel,
    lowest_bit,
    play_until,
    random_word,
    record_viewer,
    redact,
    resample,
    seat_of,
    stack_game_buffer,
    state_in,
    win_share,
    without_lowest,
)

from .._heuristic.scoring import WEIGHTS, score_move
from .._network.inference import NETWORK, new_scores, score_actions

SEARCH = np.dtype(
    [
        ("network", NETWORK),
        ("policy", "i8"),  # the address of the heuristic, which plays every seat in a simulation
        ("weights", WEIGHTS),  # the heuristic's
        ("prior_wins", "f4"),  # what a point of the base's score counts for, in simulated wins
        ("simulations", "i4"),
        ("has_network", "?"),  # otherwise the heuristic is the base
    ],
    align=True,
)
_search_at = record_viewer(SEARCH)
MAX_SIMULATIONS = 1_000_000
# Simulated wins that one point of the base's score is worth. A network is seldom far wrong.
NETWORK_PRIOR, HEURISTIC_PRIOR = 12.0, 5.0
_DEALS_BETWEEN_CUTS = 16
# Roughly what a point of margin adds to the chance of winning a game of several rounds.
_ONE_CARD_POINT, _UNO_POINT = 1 / 25, 1 / 600


@kernel
def _play_round(deal: State, action: int, policy: int, parameters: int) -> float:
    """The mover's win share, or if more rounds follow, the worth of its margin in this one."""
    state, mover = copy_into(stack_game_buffer(), deal), int64(deal.current_player)
    play_until(state, action, policy, parameters, int64(ROUND_END))
    if deal.target_score == 0 and deal.round == deal.rounds:
        return win_share(state, mover)
    margin = 0
    for other in range(state.players):
        margin += seat_of(state, mover).round_points - seat_of(state, other).round_points
    return margin / (state.players - 1) * (_UNO_POINT if state.is_uno else _ONE_CARD_POINT)


@inline
def _start_from_prior(wins: Any, state: State, search: Any) -> None:
    if search.has_network:
        score_actions(state, address_of(search.network), wins)
    actions = state.legal
    while actions:
        action = lowest_bit(actions)
        if not search.has_network:
            wins.of[action] = score_move(state, address_of(search.weights), action)
        wins.of[action] *= search.prior_wins
        actions = without_lowest(actions)


@kernel
def _contenders(wins: Any, actions: int, reach: float) -> int:
    """The actions that trail the best by at most `reach`."""
    best, rest, close = -math.inf, actions, 0
    while rest:
        best = max(best, wins.of[lowest_bit(rest)])
        rest = without_lowest(rest)
    while actions:
        close |= (wins.of[lowest_bit(actions)] >= best - reach) << lowest_bit(actions)
        actions = without_lowest(actions)
    return close


@kernel
def play_searched(state: State, parameters: int) -> int:
    """The move with the most wins, prior and simulated. Moves that cannot catch up drop out."""
    search, mover = _search_at(parameters), int64(state.current_player)
    view, room, wins = copy_into(stack_game_buffer(), state), stack_game_buffer(), new_scores()
    redact(view, mover)
    _start_from_prior(wins, view, search)
    actions, budget, weights = state.legal, int64(search.simulations), address_of(search.weights)
    while True:
        # One deal moves the gap between two moves by about 0.5; allow three such deviations.
        actions = _contenders(wins, actions, 1.5 * math.sqrt(budget / 2))
        deals = min(budget // count_bits(actions), _DEALS_BETWEEN_CUTS)
        if deals == 0 or not without_lowest(actions):
            return lowest_bit(_contenders(wins, actions, 0.0))
        budget -= deals * count_bits(actions)
        for _ in range(deals):
            deal = copy_into(room, view)
            resample(deal, mover, random_word(seat_of(state, mover)))
            rest = actions
            while rest:
                action = lowest_bit(rest)
                wins.of[action] += _play_round(deal, action, search.policy, weights)
                rest = without_lowest(rest)


@kernel
def add_wins(deals: Any, actions: Any, policy: int, parameters: int, wins: Any) -> None:
    """Add to ``wins[move]`` what the move gives on each deal, with `policy` in every seat."""
    for row in range(len(deals)):
        for move in range(len(actions)):
            wins[move] += _play_round(state_in(deals, row), actions[move], policy, parameters)


@kernel
def write_network_scores(views: Any, network: int, actions: Any, scores: Any) -> None:
    by_action = new_scores()
    score_actions(state_in(views, 0), network, by_action)
    for move in range(len(actions)):
        scores[move] = by_action.of[actions[move]]
