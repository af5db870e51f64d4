"""Trying moves on sampled deals. Every move meets the same deals and the same order of cards."""

import math
from typing import Any

import numpy as np
from numba import int64

from onecard_env._kernel.inference.playouts import PLAYERS, play_move
from onecard_env._kernel.knowledge.sampling import redact, resample
from onecard_env._kernel.machine.bits import count_bits, lowest_bit, without_lowest
from onecard_env._kernel.machine.compiler import inline, kernel, subroutine
from onecard_env._kernel.machine.memory import call_policy, clear, record_viewer
from onecard_env._kernel.machine.rng import random_word
from onecard_env._kernel.rules.playout import policy_action
from onecard_env._kernel.rules.state import State, copy_into, seat_of, stack_game_buffer

from .._heuristic.scoring import score_move
from .._network.scores import ask_scorer, new_scores

NETWORK, HEURISTIC, OWN_MOVE = range(3)  # what gives a search its prior
TRIAL = np.dtype(
    [
        ("dealer", "i8", 2),  # as from a `Chain`; zero for deals that agree with what is certain
        ("players", PLAYERS),
        ("prior", "i8"),
        ("scorer", "i8"),  # that of a network
        ("base", "i8"),  # the address of the network, or of the heuristic's weights
        ("prior_wins", "f8"),  # what a point of the prior counts for, in simulated wins
        ("simulations", "i8"),
        ("drops_early", "?"),
    ],
    align=True,
)
_trial_at = record_viewer(TRIAL)
_DEALS_BETWEEN_CUTS = 32
_DEVIATION = 0.55  # of the gap between two moves' results on one deal, roughly
_PRIOR_DEALS = 200  # what the prior is worth


@subroutine
def _try_moves(view: State, actions: int, trial: Any, seed: Any, wins: Any) -> None:
    """Deal the hidden cards once, and add what each of these actions then gives to `wins`."""
    deal = copy_into(stack_game_buffer(), view)
    if trial.dealer[0]:
        deal.seed = seed
        call_policy(trial.dealer[0], deal, trial.dealer[1])
    else:
        resample(deal, int64(deal.current_player), seed)
    while actions:
        wins.of[lowest_bit(actions)] += play_move(deal, lowest_bit(actions), trial.players)
        actions = without_lowest(actions)


@inline
def _start_from_prior(wins: Any, view: State, trial: Any) -> None:
    clear(wins)
    if trial.prior == NETWORK:
        ask_scorer(trial.scorer, trial.base, view, wins)
    elif trial.prior == OWN_MOVE:
        wins.of[policy_action(view, trial.players.player[0], trial.players.player[1])] = 1
    actions = view.legal
    while actions:
        action = lowest_bit(actions)
        actions = without_lowest(actions)
        if trial.prior == HEURISTIC:
            wins.of[action] = score_move(view, trial.base, action)
        wins.of[action] *= trial.prior_wins


@subroutine
def _contenders(wins: Any, actions: int, reach: float) -> int:
    """The actions that trail the best by at most `reach`."""
    best = -math.inf
    rest = actions
    close = 0
    while rest:
        best = max(best, wins.of[lowest_bit(rest)])
        rest = without_lowest(rest)
    while actions:
        close |= (wins.of[lowest_bit(actions)] >= best - reach) << lowest_bit(actions)
        actions = without_lowest(actions)
    return close


def reach_after(deals: int) -> float:
    """The wins by which a move may trail and stay in: 1.2 standard errors, or at first 2.4."""
    return (1.2 if deals else 2.4) * _DEVIATION * math.sqrt(deals + _PRIOR_DEALS)


_reach_after = inline(reach_after)


@kernel
def play_searched(state: State, parameters: int) -> int:
    """The move with the most wins, prior and simulated. Moves drop out as they fall behind."""
    trial = _trial_at(parameters)
    mover = int64(state.current_player)
    view = copy_into(stack_game_buffer(), state)
    wins = new_scores()
    seat = seat_of(state, mover)
    redact(view, mover)
    seat_of(view, mover).rng = random_word(seat)
    _start_from_prior(wins, view, trial)
    actions = state.legal
    budget = trial.simulations
    dealt = 0
    while True:
        if trial.drops_early:
            reach = _reach_after(dealt)
        else:  # only when it can hardly catch up
            reach = 2.7 * _DEVIATION * math.sqrt(budget / 2)
        actions = _contenders(wins, actions, reach)
        deals = min(budget // count_bits(actions), _DEALS_BETWEEN_CUTS)
        if deals == 0 or not without_lowest(actions):
            return lowest_bit(_contenders(wins, actions, 0.0))
        budget = budget - deals * count_bits(actions)
        dealt = dealt + deals
        for _ in range(deals):
            _try_moves(view, actions, trial, random_word(seat), wins)
