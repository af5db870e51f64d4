"""Asking compiled policies about a batch of games, and playing by any policy's probabilities."""

from typing import Any

from .machine.compiler import kernel
from .machine.rng import derive, fraction_of, random_fraction
from .rules.playout import policy_action
from .rules.state import seat_of, state_in

_TOLERANCE = 1e-3
_SUM_TOLERANCE = 1e-2  # bfloat16 has under three digits


@kernel
def ask_policy(rows: Any, indices: Any, policy: int, parameters: int, actions: Any) -> bool:
    """The policy's move in each of these games. Returns at once, with False, if it uses chance."""
    for entry in range(len(indices)):
        state = state_in(rows, indices[entry])
        seat = seat_of(state, state.current_player)
        before = seat.rng
        actions[entry] = policy_action(state, policy, parameters)
        if seat.rng != before:
            seat.rng = before
            return False
    return True


@kernel
def normalise(probabilities: Any, masks: Any) -> bool:
    """Remove rounding errors from ``[batch, actions]`` probabilities. False if they are none."""
    for row in range(len(masks)):
        legal = illegal = lowest = 0.0
        for action in range(masks.shape[1]):
            value = probabilities[row, action]
            lowest = min(lowest, value)
            legal += value if masks[row, action] else 0.0
            illegal += 0.0 if masks[row, action] else value
        if not (lowest >= 0 and abs(legal - 1) <= _SUM_TOLERANCE and illegal <= _TOLERANCE):
            return False
        scale = 1 / legal
        for action in range(masks.shape[1]):
            probabilities[row, action] *= scale if masks[row, action] else 0.0
    return True


@kernel
def find_drawn_actions(probabilities: Any, fractions: Any, actions: Any) -> None:
    """For each row, the action at which its probabilities add up to more than its fraction."""
    for row in range(len(actions)):
        left = fractions[row]
        for action in range(probabilities.shape[1]):
            if probabilities[row, action] > 0:
                actions[row] = action
                left -= probabilities[row, action]
                if left < 0:
                    break


@kernel
def draw_fractions(rows: Any, indices: Any, fractions: Any) -> None:
    """A random number for each of these games, from the generator of its seat on turn."""
    for entry in range(len(indices)):
        state = state_in(rows, indices[entry])
        fractions[entry] = random_fraction(seat_of(state, state.current_player))


@kernel
def derive_fractions(seeds: Any, purposes: Any, fractions: Any) -> None:
    for entry in range(len(fractions)):
        fractions[entry] = fraction_of(derive(seeds[entry], purposes[entry]))
