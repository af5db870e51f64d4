"""The base of agents that the batch kernels play without returning to Python."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._kernel import single
from ._kernel.memory import policy_address
from ._kernel.state import STATE
from ._rows import seed_word
from .rules import Rules
from .view import View


class CompiledAgent:
    """An agent whose choice is a kernel, ``policy(state, parameters) -> action``.

    The policy is asked only when there is a choice. It may read the public fields and the current
    player's own seat, whose ``rng`` is its source of chance. `parameters` is the address of the
    array from `_parameters`. In a batch the game's seed drives it; in `act`, its own.
    """

    _policy: Callable[..., int]
    _observes = True  # false if the policy reads neither an observation nor the `lacks_` estimates

    def __init__(self, seed: int | None = None) -> None:
        self._rng = np.random.SeedSequence(int(seed_word(seed))).generate_state(2, np.uint64)

    def _parameters(self, rules: Rules) -> np.ndarray:
        """The policy's parameters for these rules, or a ValueError if it cannot play them."""
        return np.zeros(1, np.float32)

    def _bind(self, rules: Rules) -> tuple[int, np.ndarray]:
        """The policy's address, and its parameters, which the caller must keep alive."""
        parameters = self._parameters(rules)
        return policy_address(type(self)._policy, STATE), parameters

    def act(self, view: View) -> int:
        require_turn(view)
        bound: Any = self.__dict__.get("_bound")
        if bound is None or bound[0] is not view.rules:
            policy, parameters = self._bind(view.rules)
            bound = self._bound = (view.rules, policy, parameters.ctypes.data, parameters)
        return single.ask_policy(view._rows, bound[1], bound[2], self._rng)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_bound"}


def require_turn(view: View) -> None:
    if not isinstance(view, View):
        raise TypeError(f"an agent acts on a View, from game.view(seat), not on {type(view)}")
    if not view._state["legal"]:
        reason = "the game is over" if view.is_over else f"seat {view.seat} is not on turn"
        raise ValueError(f"there is no move to choose: {reason}")
