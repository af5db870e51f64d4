"""The small network that scores one move, and the compiled policy that plays its best."""

from typing import Any

import numpy as np
from numba import float32, int64

from onecard_env._engine.kernel import (
    LANES,
    SIZE,
    State,
    above,
    address_of,
    encode,
    inline,
    kernel,
    load,
    load_at,
    lowest_bit,
    maximum,
    multiply_add,
    record_maker,
    record_viewer,
    store_row,
    total,
    without_lowest,
)
from onecard_env._engine.rows import aligned_zeros

from .features import CONTEXT_WIDTH, WIDTH, describe_context, describe_move, features_at
from .situation import new_situation, read_observation

HIDDEN, NARROW = 96, 32

# score = relu(relu(features @ first + first_bias) @ second + second_bias) @ last + last_bias
NETWORK = np.dtype(
    [
        ("first", "f4", (WIDTH, HIDDEN)),
        ("first_bias", "f4", (HIDDEN,)),
        ("second", "f4", (HIDDEN, NARROW)),
        ("second_bias", "f4", (NARROW,)),
        ("last", "f4", (NARROW,)),
        ("last_bias", "f4", (1,)),
        ("padding", "f4", (15,)),  # keeps each network of an array on a cache line
    ]
)
TENSORS = [name for name in NETWORK.names or () if name != "padding"]
network_at = record_viewer(NETWORK)

new_activations = record_maker(
    np.dtype([("inputs", "f4", WIDTH), ("context", "f4", (3, 32)), ("hidden", "f4", (3, 32))])
)
_new_observation = record_maker(np.dtype([("values", "f4", max(SIZE.values()))]))
new_scores = record_maker(np.dtype([("of", "f4", LANES)]))  # by action


def blank_networks(count: int = 1) -> np.ndarray:
    return aligned_zeros((count,), NETWORK)


@inline
def _add_inputs(sums: Any, start: Any, network: Any, inputs: Any, first: int, active: int) -> None:
    """``sums = start + inputs @ weights``, over the inputs that are not zero: about half.

    The layer goes in thirds, since LLVM keeps lanes in registers only for powers of two.
    """
    low, middle, high = load_at(start, 0, 32), load_at(start, 32, 32), load_at(start, 64, 32)
    while active:
        index = first + lowest_bit(active)
        row, value = index * HIDDEN, inputs[index]
        low = multiply_add(load_at(network.first, row, 32), value, low)
        middle = multiply_add(load_at(network.first, row + 32, 32), value, middle)
        high = multiply_add(load_at(network.first, row + 64, 32), value, high)
        active = without_lowest(active)
    store_row(sums, 0, low)
    store_row(sums, 1, middle)
    store_row(sums, 2, high)


@kernel
def take_context(network: Any, activations: Any) -> None:
    """Do the part of the first layer that all moves of a position share."""
    inputs = activations.inputs
    active = above(load_at(inputs, 0, CONTEXT_WIDTH), 0)
    _add_inputs(activations.context, network.first_bias, network, inputs, int64(0), active)


@kernel
def finish_score(network: Any, activations: Any) -> Any:
    """The network's output, after `take_context`."""
    inputs, hidden = activations.inputs, activations.hidden
    active = above(load_at(inputs, CONTEXT_WIDTH, LANES), 0)
    _add_inputs(hidden, activations.context, network, inputs, int64(CONTEXT_WIDTH), active)
    # Two running sums keep the processor from waiting on one.
    even = load(network.second_bias, NARROW)
    odd = even * 0
    for third in range(3):
        active = above(load_at(hidden, 32 * third, 32), 0)
        while active:
            unit = lowest_bit(active)
            weights = load_at(network.second, (32 * third + unit) * NARROW, NARROW)
            even, odd = odd, multiply_add(weights, hidden[third, unit], even)
            active = without_lowest(active)
    return total(maximum(even + odd, 0) * load(network.last, NARROW)) + network.last_bias[0]


@kernel
def read_turn(situation: Any, state: State) -> None:
    """Fill a situation with what the seat on turn observes."""
    observation = address_of(_new_observation())
    encode(state, int64(state.current_player), state.legal, observation)
    read_observation(situation, observation, state.is_uno)


@kernel
def score_actions(state: State, parameters: int, scores: Any) -> int:
    """Score each legal action with the network at `parameters`. Returns the lowest best one."""
    network, situation, activations = network_at(parameters), new_situation(), new_activations()
    features = features_at(address_of(activations))
    read_turn(situation, state)
    describe_context(features.context, situation)
    take_context(network, activations)
    actions, best_action, best_score = state.legal, lowest_bit(state.legal), float32(-np.inf)
    while actions:
        action = lowest_bit(actions)
        describe_move(features.move, situation, action)
        scores.of[action] = score = finish_score(network, activations)
        best_action = action if score > best_score else best_action
        best_score = max(score, best_score)
        actions = without_lowest(actions)
    return best_action


@kernel
def play_network(state: State, parameters: int) -> int:
    return score_actions(state, parameters, new_scores())
