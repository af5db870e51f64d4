"""Trying moves on sampled deals. Every move meets the same deals and the same order of cards."""

import math
from typing import Any

import numpy as np
from numba import int64

from onecard_env._kernel.knowledge.sampling import redact, resample
from onecard_env._kernel.machine.bits import count_bits, lowest_bit, without_lowest
from onecard_env._kernel.machine.compiler import inline, kernel, subroutine
from onecard_env._kernel.machine.memory import call_policy, clear, record_viewer
from onecard_env._kernel.machine.rng import random_word
from onecard_env._kernel.rules.playout import GAME_END, ROUND_END, play_until, policy_action
from onecard_env._kernel.rules.rounds import win_share
from onecard_env._kernel.rules.state import State, copy_into, seat_of, stack_game_buffer, state_in

from .._heuristic.scoring import score_move
from .._network.inference import new_scores, score_actions

NETWORK, HEURISTIC, OWN_MOVE = range(3)  # what gives a search its prior
# Each agent is the address of a policy, and that of its parameters.
TRIAL = np.dtype(
    [
        ("dealer", "i8", 2),  # as from a `Sampler`; zero for deals that agree with what is certain
        ("player", "i8", 2),  # plays every seat to the end of the round
        ("finisher", "i8", 2),  # plays the later rounds; if zero, the margin stands for them
        # Only for a search.
        ("prior", "i8"),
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
# Roughly what a point of margin adds to the chance of winning a game of several rounds.
_ONE_CARD_POINT, _UNO_POINT = 1 / 25, 1 / 600


@inline
def _result(deal: State, action: int, trial: Any) -> float:
    """The mover's win share after this move, or the worth of its margin in the round."""
    state, mover = copy_into(stack_game_buffer(), deal), int64(deal.current_player)
    play_until(state, action, trial.player[0], trial.player[1], int64(ROUND_END))
    if trial.finisher[0] and not state.is_over:
        action = policy_action(state, trial.finisher[0], trial.finisher[1])
        play_until(state, action, trial.finisher[0], trial.finisher[1], int64(GAME_END))
    if trial.finisher[0] or (deal.target_score == 0 and deal.round == deal.rounds):
        return win_share(state, mover)
    margin = 0
    for other in range(state.players):
        margin += seat_of(state, mover).round_points - seat_of(state, other).round_points
    return margin / (state.players - 1) * (_UNO_POINT if state.is_uno else _ONE_CARD_POINT)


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
        wins.of[lowest_bit(actions)] += _result(deal, lowest_bit(actions), trial)
        actions = without_lowest(actions)


@kernel
def tabulate(views: Any, actions: Any, trials: Any, seeds: Any, table: Any) -> None:
    """Set ``table[deal, move]`` to the move's result, with a deal for each seed."""
    wins, action_set = new_scores(), 0
    for move in range(len(actions)):
        action_set |= 1 << actions[move]
    for deal in range(len(seeds)):
        clear(wins)
        _try_moves(state_in(views, 0), action_set, trials[0], seeds[deal], wins)
        for move in range(len(actions)):
            table[deal, move] = wins.of[actions[move]]


@inline
def _start_from_prior(wins: Any, view: State, trial: Any) -> None:
    clear(wins)
    if trial.prior == NETWORK:
        score_actions(view, trial.base, wins)
    elif trial.prior == OWN_MOVE:
        wins.of[policy_action(view, trial.player[0], trial.player[1])] = 1
    actions = view.legal
    while actions:
        action, actions = lowest_bit(actions), without_lowest(actions)
        if trial.prior == HEURISTIC:
            wins.of[action] = score_move(view, trial.base, action)
        wins.of[action] *= trial.prior_wins


@subroutine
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
    """The move with the most wins, prior and simulated. Moves drop out as they fall behind."""
    trial, mover = _trial_at(parameters), int64(state.current_player)
    view, wins, seat = copy_into(stack_game_buffer(), state), new_scores(), seat_of(state, mover)
    redact(view, mover)
    seat_of(view, mover).rng = random_word(seat)
    _start_from_prior(wins, view, trial)
    actions, budget, dealt = state.legal, trial.simulations, 0
    while True:
        if trial.drops_early:  # at 1.2 standard errors, or at first 2.4
            reach = (1.2 if dealt else 2.4) * _DEVIATION * math.sqrt(dealt + _PRIOR_DEALS)
        else:  # only when it can hardly catch up
            reach = 2.7 * _DEVIATION * math.sqrt(budget / 2)
        actions = _contenders(wins, actions, reach)
        deals = min(budget // count_bits(actions), _DEALS_BETWEEN_CUTS)
        if deals == 0 or not without_lowest(actions):
            return lowest_bit(_contenders(wins, actions, 0.0))
        budget, dealt = budget - deals * count_bits(actions), dealt + deals
        for _ in range(deals):
            _try_moves(view, actions, trial, random_word(seat), wins)
