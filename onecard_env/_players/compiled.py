"""The base of agents that the batch kernels play without returning to Python."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from .._kernel import policies, single
from .._kernel.machine.memory import policy_address
from .._kernel.rules.state import STATE
from .._state.errors import AgentError, refusal
from .._support.seeding import seed_word
from ..rules import Rules
from .spec import agent_label

if TYPE_CHECKING:
    from ..view import View


class UnknownChance(ValueError):
    """An agent uses chance, and cannot tell its probabilities. The argument is its name."""

    def __str__(self) -> str:
        return f"agent {self.args[0]} uses chance, and has no method `probabilities`"


class CompiledAgent:
    """An agent whose choice is a kernel, ``policy(state, parameters) -> action``.

    The policy is asked only when there is a choice. It may read the public fields and the current
    player's own seat, whose ``rng`` is its source of chance. `parameters` is the address of the
    array from `_parameters`. In a batch the game's seed drives it; in `act`, its own.
    """

    _policy: Callable[..., int]
    _observes = True  # false if the policy reads neither an observation nor the `lacks_` estimates
    _reads_its_seat = False  # whether its play may depend on the number of its seat

    def __init__(self, seed: int | None = None) -> None:
        self._rng = np.random.SeedSequence(int(seed_word(seed))).generate_state(2, np.uint64)

    def _why_python(self) -> str | None:
        """Why this agent must be asked through `act` after all, or None."""
        return None if type(self).act is CompiledAgent.act else "it has an `act` of its own"

    def _parameters(self, rules: Rules) -> np.ndarray:
        """The policy's parameters for these rules, or a ValueError if it cannot play them."""
        return np.zeros(1, np.float32)

    def _address(self, rules: Rules) -> int:
        """Where the compiled policy for these rules is, in this process."""
        return policy_address(type(self)._policy, STATE)

    def _probabilities(self, rules: Rules, rows: np.ndarray, indices: np.ndarray) -> np.ndarray:
        """``[n, actions]`` for these games. An agent that uses chance must give its own."""
        policy, parameters = bind(self, rules)
        actions = np.empty(len(indices), np.int64)
        if not policies.ask_policy(rows, indices, policy, parameters.ctypes.data, actions):
            raise UnknownChance(agent_label(self))
        return np.eye(rules.num_actions)[actions]

    def _preferences(self, rules: Rules, rows: np.ndarray, indices: np.ndarray) -> np.ndarray:
        """What a search starts from. A network gives the softmax of its scores."""
        return self._probabilities(rules, rows, indices)

    def act(self, view: "View") -> int:
        require_turn(view)
        bound: Any = self.__dict__.get("_bound")
        if bound is None or bound[0] is not view.rules:
            policy, parameters = bind(self, view.rules)
            bound = self._bound = (view.rules, policy, parameters.ctypes.data, parameters)
        return self._ask(view, bound[1], bound[2])

    def _ask(self, view: "View", policy: int, parameters: int) -> int:
        action = single.ask_policy(view._rows, policy, parameters, self._rng)
        if action < 0 or not int(view._state["legal"]) >> action & 1:
            raise AgentError(f"agent {agent_label(self)} failed: {refusal(view, action)}")
        return action

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_bound"}


class Parameters(np.ndarray):
    kept: Any  # all that they have the address of


class WatchedParameters(Parameters):
    """Those of a `@strategy`, whose machine code stands for a function that Python may change."""

    begin_run: Callable[[], None]  # the next choices are compared with the function's
    notice_changes: Callable[[], None]  # for when other Python code may have run


def bind(agent: Any, rules: Rules) -> tuple[int, np.ndarray]:
    """A compiled agent's policy address, and its parameters, which the caller must keep alive."""
    parameters = parameters_of(agent, rules)
    return agent._address(rules), parameters


def parameters_of(agent: CompiledAgent, rules: Rules) -> np.ndarray:
    """The agent's parameters for these rules, or a ValueError if it cannot play them."""
    return agent._parameters(rules)


def reads_its_seat(agent: CompiledAgent) -> bool:
    return agent._reads_its_seat


def require_turn(view: "View") -> None:
    if not hasattr(view, "_packed"):
        raise TypeError(f"an agent acts on a View, from game.view(seat), not on {type(view)}")
    if not view._state["legal"]:
        reason = "the game is over" if view.is_over else f"seat {view.seat} is not on turn"
        raise ValueError(f"there is no move to choose: {reason}")


def is_compiled(agent: Any) -> TypeGuard[CompiledAgent]:
    return isinstance(agent, CompiledAgent) and agent._why_python() is None
