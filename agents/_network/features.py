"""Features and scores for a batch of observations."""

from typing import Any

import numpy as np
from numba import int64

from onecard_env._kernel.machine.bits import count_bits, lowest_bit, without_lowest
from onecard_env._kernel.machine.compiler import inline, kernel
from onecard_env._kernel.machine.memory import address_of, copy_bytes, row_address
from onecard_env._kernel.observations.vector_layout import SIZE
from onecard_env.cards import CHALLENGE, DRAW, KEEP

from .challenge_features import describe_challenge
from .inference import (
    HISTORY_START,
    finish_score,
    inputs_at,
    network_at,
    new_activations,
    take_context,
)
from .move_features import CONTEXT, WIDTH, describe_context, describe_move
from .situation import LAYOUTS, new_situation, read_observation

ACTIONS = {"onecard": DRAW + 1, "uno": KEEP + 1, "uno-challenge": CHALLENGE + 1}
_CONTEXT_BYTES = CONTEXT.itemsize


@inline
def _describe(inputs: Any, situation: Any, action: int) -> None:
    describe_move(inputs.move, situation, action)
    if situation.challenge:
        describe_challenge(inputs.challenge, situation, action)


@kernel
def _describe_batch(
    observations: Any, legal: Any, layout: int, positions: Any, moves: Any, actions: Any
) -> None:
    situation = new_situation()
    row = 0
    for index in range(len(legal)):
        read_observation(situation, row_address(observations, index), layout)
        position = inputs_at(row_address(positions, index))
        describe_context(position.context, situation)
        _describe(position, situation, int64(DRAW))
        remaining = legal[index]
        for _ in range(count_bits(remaining)):
            inputs = inputs_at(row_address(moves, row))
            copy_bytes(inputs, position, _CONTEXT_BYTES)
            actions[row] = lowest_bit(remaining)
            _describe(inputs, situation, actions[row])
            remaining = without_lowest(remaining)
            row += 1


def describe_batch(
    layout: str, observations: np.ndarray, masks: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Features for a batch: ``positions, moves, actions, counts``.

    `positions` has a row for each observation, for a value function. `moves` and `actions` have a
    row for each action that a mask allows, in order. `counts` says how many of them belong to each
    observation.
    """
    observations = np.require(observations, np.float32, ["C", "W"])
    allowed = np.asarray(masks) != 0
    count = len(observations)
    num_actions = ACTIONS[layout]
    if observations.shape != (count, SIZE[layout]) or allowed.shape != (count, num_actions):
        raise ValueError(
            f"{layout} has observations of {SIZE[layout]} values and masks of {num_actions}, "
            f"but these have shapes {observations.shape} and {allowed.shape}"
        )
    packed = np.zeros((count, 8), np.uint8)
    packed[:, : -(-num_actions // 8)] = np.packbits(allowed, axis=1, bitorder="little")
    legal = packed.view("<i8")[:, 0]
    counts = np.bitwise_count(legal).astype(np.int64)
    width = HISTORY_START if layout == "uno-challenge" else WIDTH
    positions = np.empty((count, width), np.float32)
    moves = np.empty((counts.sum(), width), np.float32)
    actions = np.empty(counts.sum(), np.int64)
    _describe_batch(observations, legal, LAYOUTS.index(layout), positions, moves, actions)
    return positions, moves, actions, counts


@kernel
def score_observations(observations: Any, layout: int, parameters: int, scores: Any) -> None:
    """Set ``scores[index, action]`` for the legal actions. The network must not read history."""
    network = network_at(parameters)
    situation = new_situation()
    activations = new_activations()
    inputs = inputs_at(address_of(activations))
    for index in range(len(observations)):
        read_observation(situation, row_address(observations, index), layout)
        describe_context(inputs.context, situation)
        take_context(network, activations)
        actions = situation.legal
        while actions:
            action = lowest_bit(actions)
            describe_move(inputs.move, situation, action)
            describe_challenge(inputs.challenge, situation, action)
            scores[index, action] = finish_score(network, activations)
            actions = without_lowest(actions)
