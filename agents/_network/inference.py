"""The small network that scores one move, and the compiled policy that plays by its scores."""

from typing import Any

import numpy as np
from numba import float32, int64

from onecard_env._kernel.machine.bits import has_bit, lowest_bit, without_lowest
from onecard_env._kernel.machine.compiler import inline, kernel, subroutine
from onecard_env._kernel.machine.memory import address_of, record_maker, record_viewer
from onecard_env._kernel.machine.simd import (
    above,
    load,
    load_at,
    maximum,
    multiply_add,
    store_row,
    total,
)
from onecard_env._kernel.observations.vector_encoder import encode, encode_challenge
from onecard_env._kernel.observations.vector_layout import SIZE
from onecard_env._kernel.rules.card_sets import cards_of_suit
from onecard_env._kernel.rules.state import LANES, State, seat_of
from onecard_env._state.rows import aligned_zeros
from onecard_env.cards import CHALLENGE, WILD_DRAW_FOUR, action_card

from .belief import BELIEF_TENSORS, CARD_TENSORS, begin_predictions, new_predictions
from .card_features import CARD_FEATURES, CARD_WIDTH
from .challenge_features import CHALLENGE_FEATURES, CHALLENGE_WIDTH, describe_challenge
from .hand_features import floats
from .history_features import HISTORY, HISTORY_WIDTH, describe_history
from .move_features import CONTEXT, CONTEXT_WIDTH, MOVE, WIDTH, describe_context, describe_move
from .scores import choose, new_scores, scores_at
from .situation import ONE_CARD, UNO, UNO_CHALLENGE, new_situation, read_observation

HIDDEN = 96
NARROW = 32
_PLAYS_FOUR = sum(
    1 << action for action in range(CHALLENGE) if action_card(action) == WILD_DRAW_FOUR
)

# Every network reads the first two parts. The others are optional.
INPUTS = floats(
    ("context", CONTEXT),
    ("move", MOVE),
    ("challenge", CHALLENGE_FEATURES),
    ("history", HISTORY),
    ("cards", CARD_FEATURES),
)
HISTORY_START = WIDTH + CHALLENGE_WIDTH
FULL_WIDTH = INPUTS.itemsize // 4
CARD_START = HISTORY_START + HISTORY_WIDTH
inputs_at = record_viewer(INPUTS)

# score = relu(relu(features @ first + first_bias) @ second + second_bias) @ last + last_bias
NETWORK = np.dtype(
    [
        ("first", "f4", (WIDTH, HIDDEN)),
        ("first_bias", "f4", (HIDDEN,)),
        ("second", "f4", (HIDDEN, NARROW)),
        ("second_bias", "f4", (NARROW,)),
        ("last", "f4", (NARROW,)),
        ("first_challenge", "f4", (CHALLENGE_WIDTH, HIDDEN)),  # more rows of `first`
        ("first_history", "f4", (HISTORY_WIDTH, HIDDEN)),
        ("first_cards", "f4", (CARD_WIDTH, HIDDEN)),
        *((name, "f4", shape) for name, shape in (BELIEF_TENSORS | CARD_TENSORS).items()),
        ("last_bias", "f4", (1,)),
        # For the softmax over scores: in ordinary decisions between two players, and where a bluff
        # or a challenge is legal. At 0, and in all other decisions, it plays its best move.
        ("temperatures", "f4", (2,)),
        ("reads_challenge", "?"),
        ("reads_history", "?"),
        ("reads_cards", "?"),
        ("explores", "?"),  # in training and after mmd, the first temperature holds at any table
        ("padding", "u1", (48,)),  # keeps each network of an array on a cache line
    ]
)
TENSORS = ["first", "first_bias", "second", "second_bias", "last", "last_bias"]  # of every network
network_at = record_viewer(NETWORK)

# The kernels below load these widths as whole vectors.
if (CONTEXT_WIDTH, WIDTH - CONTEXT_WIDTH, HIDDEN, NARROW) != (32, LANES, 96, 32):
    raise AssertionError("the compiled network needs 32 context and 64 move features, 96 by 32")

new_activations = record_maker(
    np.dtype([("inputs", "f4", FULL_WIDTH), ("context", "f4", (3, 32)), ("hidden", "f4", (3, 32))])
)
_new_observation = record_maker(np.dtype([("values", "f4", max(SIZE.values()))]))


def blank_networks(count: int = 1) -> np.ndarray:
    return aligned_zeros((count,), NETWORK)


@inline
def _add_inputs(
    sums: Any, start: Any, weights: Any, first_row: int, inputs: Any, first: int, active: int
) -> None:
    """``sums = start + inputs[first:] @ weights[first_row:]``, over the `active` inputs.

    About half of the inputs are zero, and are skipped. The layer is computed in thirds, because
    LLVM keeps a vector in registers only if its length is a power of two.
    """
    low = load_at(start, 0, 32)
    middle = load_at(start, 32, 32)
    high = load_at(start, 64, 32)
    while active:
        index = lowest_bit(active)
        row = (first_row + index) * HIDDEN
        value = inputs[first + index]
        low = multiply_add(load_at(weights, row, 32), value, low)
        middle = multiply_add(load_at(weights, row + 32, 32), value, middle)
        high = multiply_add(load_at(weights, row + 64, 32), value, high)
        active = without_lowest(active)
    store_row(sums, 0, low)
    store_row(sums, 1, middle)
    store_row(sums, 2, high)


@subroutine
def take_context(network: Any, activations: Any) -> None:
    """Do the part of the first layer that all moves of a position share."""
    inputs = activations.inputs
    active = above(load_at(inputs, 0, CONTEXT_WIDTH), 0)
    start = int64(0)
    _add_inputs(
        activations.context, network.first_bias, network.first, start, inputs, start, active
    )


@subroutine
def finish_score(network: Any, activations: Any) -> Any:
    """The network's output, after `take_context`."""
    inputs = activations.inputs
    hidden = activations.hidden
    active = above(load_at(inputs, CONTEXT_WIDTH, LANES), 0)
    start = int64(CONTEXT_WIDTH)
    _add_inputs(hidden, activations.context, network.first, start, inputs, start, active)
    if network.reads_challenge:
        active = above(load_at(inputs, WIDTH, CHALLENGE_WIDTH), 0)
        _add_inputs(hidden, hidden, network.first_challenge, int64(0), inputs, int64(WIDTH), active)
    if network.reads_history:
        active = above(load_at(inputs, HISTORY_START, HISTORY_WIDTH), 0)
        start = HISTORY_START
        _add_inputs(hidden, hidden, network.first_history, int64(0), inputs, int64(start), active)
    if network.reads_cards:
        active = above(load_at(inputs, CARD_START, CARD_WIDTH), 0)
        start = CARD_START
        _add_inputs(hidden, hidden, network.first_cards, int64(0), inputs, int64(start), active)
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


@subroutine
def read_turn(situation: Any, state: State) -> None:
    """Fill a situation with what the seat on turn observes."""
    observation = address_of(_new_observation())
    if state.challenge:
        encode_challenge(state, int64(state.current_player), state.legal, observation)
    else:
        encode(state, int64(state.current_player), state.legal, observation)
    layout = UNO_CHALLENGE if state.challenge else UNO if state.is_uno else ONE_CARD
    read_observation(situation, observation, layout)


@inline
def describe_action(
    inputs: Any, predictions: Any, network: Any, state: State, situation: Any, action: int
) -> None:
    """Fill the parts of an `INPUTS` that depend on the action, as far as the network reads them.

    If `predictions` is None, Numba leaves out the code for recent moves, which is slow to compile.
    """
    describe_move(inputs.move, situation, action)
    if network.reads_challenge:
        describe_challenge(inputs.challenge, situation, action)
    if predictions is not None and network.reads_history:
        describe_history(inputs, predictions, network, state, situation, action)


@inline
def _score_all(state: State, parameters: int, scores: Any, predictions: Any) -> int:
    network = network_at(parameters)
    situation = new_situation()
    activations = new_activations()
    features = inputs_at(address_of(activations))
    read_turn(situation, state)
    if predictions is not None:
        begin_predictions(predictions, network, state, situation)
    describe_context(features.context, situation)
    take_context(network, activations)
    actions = state.legal
    best_action = lowest_bit(state.legal)
    best_score = float32(-np.inf)
    while actions:
        action = lowest_bit(actions)
        describe_action(features, predictions, network, state, situation, action)
        scores.of[action] = score = finish_score(network, activations)
        best_action = action if score > best_score else best_action
        best_score = max(score, best_score)
        actions = without_lowest(actions)
    return best_action


@subroutine
def score_actions(state: State, parameters: int, scores: Any) -> int:
    """Score each legal action with the network at `parameters`. Returns the lowest best one."""
    return _score_all(state, parameters, scores, new_predictions())


@inline
def temperature_for(network: Any, state: State) -> float:
    holds_suit = seat_of(state, state.current_player).held & cards_of_suit(state.suit) != 0
    may_bluff = state.challenge & holds_suit & (state.legal & _PLAYS_FOUR != 0)
    if may_bluff | has_bit(state.legal, CHALLENGE):
        return float(network.temperatures[1])
    return float(network.temperatures[0]) if (state.players == 2) | network.explores else 0.0


@inline
def _choose(state: State, parameters: int, scores: Any, best: int) -> int:
    scores.temperature = temperature_for(network_at(parameters), state)
    return choose(state, scores, best)


@kernel
def play_network(state: State, parameters: int) -> int:
    scores = new_scores()
    return _choose(state, parameters, scores, score_actions(state, parameters, scores))


@kernel
def play_without_history(state: State, parameters: int) -> int:
    """`play_network` for networks that do not read recent moves. It compiles sooner."""
    scores = new_scores()
    return _choose(state, parameters, scores, _score_all(state, parameters, scores, None))


@kernel
def score_by_network(state: State, address: int) -> int:
    scores = scores_at(address)
    scores.temperature = temperature_for(network_at(scores.parameters), state)
    return score_actions(state, scores.parameters, scores)
