"""A compiled agent's moves for a whole batch, without playing them."""

from typing import Any

import numpy as np

from .._kernel.episodes import suggest_actions
from .._play.compiled_agent import bind, is_compiled
from ..agent import agent_names, make_agent
from ._episodes import Episodes


def suggest(batch: Episodes, agent: Any) -> np.ndarray:
    """The agent's action in each game, and the draw in one that is over."""
    policy, address, _parameters = _policy_of(batch, agent)
    actions = np.empty(len(batch.rows), np.int64)
    with batch.lock:
        batch.require_play()
        try:
            suggest_actions(batch.rows, batch.episodes, policy, address, actions)
        except BaseException as error:
            batch.raise_fault(error, agent)
    return actions


def _policy_of(batch: Episodes, spec: Any) -> tuple[int, int, np.ndarray]:
    """The addresses of the policy and of its parameters, and the array that holds those."""
    if isinstance(spec, str) and spec in batch.named_policies:
        return batch.named_policies[spec]
    if not is_compiled(agent := make_agent(spec, 0)):
        raise ValueError(
            f"suggest needs a compiled agent, and {spec!r} plays in Python; use another bundled "
            "agent, saved weights or a @strategy"
        )
    policy, parameters = bind(agent, batch.rules)
    bound = policy, parameters.ctypes.data, parameters
    if isinstance(spec, str) and spec in agent_names():  # a file may change, so it is read again
        batch.named_policies[spec] = bound
    return bound
