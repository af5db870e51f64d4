"""Scores by action, from any compiled network, and playing by them.

A *scorer* is a kernel ``scorer(state, address) -> best action``. It fills the `SCORES` at that
address for the legal actions, by the network whose address it finds there.
"""

import math
from typing import Any

import numpy as np
from numba import float32

from onecard_env._kernel.machine.bits import lowest_bit, without_lowest
from onecard_env._kernel.machine.compiler import inline, kernel, subroutine
from onecard_env._kernel.machine.memory import address_of, call_policy, record_maker, record_viewer
from onecard_env._kernel.machine.rng import random_fraction
from onecard_env._kernel.rules.state import LANES, State, seat_of, state_in

SCORES = np.dtype(
    [
        ("of", "f4", LANES),  # by action
        ("parameters", "i8"),
        ("temperature", "f8"),  # of the softmax that it plays by here; at 0 it plays its best move
    ],
    align=True,
)
new_scores = record_maker(SCORES)
scores_at = record_viewer(SCORES)


@inline
def ask_scorer(scorer: int, parameters: int, state: State, scores: Any) -> int:
    scores.parameters = parameters
    return call_policy(scorer, state, address_of(scores))


@subroutine
def _sample(state: State, scores: Any, best: int) -> int:
    """Draw a legal action from the softmax, with the seat's own random numbers."""
    top = float(scores.of[best])
    whole = 0.0
    actions = state.legal
    while actions:
        action = lowest_bit(actions)
        scores.of[action] = math.exp((scores.of[action] - top) / scores.temperature)
        whole += scores.of[action]
        actions = without_lowest(actions)
    actions = state.legal
    draw = random_fraction(seat_of(state, state.current_player))
    while actions:
        draw -= float32(scores.of[lowest_bit(actions)] / whole)
        if draw < 0:
            return lowest_bit(actions)
        actions = without_lowest(actions)
    return best


@inline
def choose(state: State, scores: Any, best: int) -> int:
    return _sample(state, scores, best) if scores.temperature > 0 else best


@kernel
def weigh_actions(
    rows: Any, indices: Any, scorer: int, parameters: int, least: float, weights: Any
) -> None:
    """Set ``[n, actions]`` weights in proportion to the probabilities with which it plays.

    Its temperature is raised to `least`, wherever it is lower.
    """
    scores = new_scores()
    for entry in range(len(indices)):
        state = state_in(rows, indices[entry])
        best = ask_scorer(scorer, parameters, state, scores)
        weights[entry, best] = 1.0
        temperature = max(scores.temperature, least)
        actions = state.legal if temperature else 0
        while actions:
            action = lowest_bit(actions)
            weights[entry, action] = math.exp((scores.of[action] - scores.of[best]) / temperature)
            actions = without_lowest(actions)


@kernel
def score_view(rows: Any, scorer: int, parameters: int, scores: Any) -> None:
    """Set ``scores[action]`` for the legal actions of the view in ``rows[0]``."""
    state = state_in(rows, 0)
    found = new_scores()
    ask_scorer(scorer, parameters, state, found)
    actions = state.legal
    while actions:
        scores[lowest_bit(actions)] = found.of[lowest_bit(actions)]
        actions = without_lowest(actions)
