"""A compiled agent's moves for a whole batch, without playing them."""

from typing import Any

import numpy as np

from .._inference.replays import compiled_agent
from .._kernel.canonical import to_canonical
from .._kernel.episodes import suggest_actions
from .._players.compiled import bind
from .._players.spec import agent_label
from ..agent import agent_names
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
            batch.raise_fault(error, agent_label(agent))
        if batch.frames is not None:
            to_canonical(batch.frames, actions)
    return actions


def _policy_of(batch: Episodes, spec: Any) -> tuple[int, int, np.ndarray]:
    """The addresses of the policy and of its parameters, and the array that holds those."""
    if isinstance(spec, str) and spec in batch.named_policies:
        return batch.named_policies[spec]
    policy, parameters = bind(compiled_agent(spec, "suggest"), batch.rules)
    bound = policy, parameters.ctypes.data, parameters
    if isinstance(spec, str) and spec in agent_names():  # a file may change, so it is read again
        batch.named_policies[spec] = bound
    return bound
