"""The memory of a replay, with the compiled agents whose moves it explains."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._kernel.inference.replay import MAX_DECISIONS, REPLAY
from .._state.rows import aligned_zeros, dtype_for
from ..rules import Rules
from .agent_loading import agent_label
from .agent_making import is_strategy, make_agent
from .compiled_agent import CompiledAgent, bind, is_compiled


def compiled_agent(spec: Any, purpose: str) -> CompiledAgent:
    """The agent for `spec`. If it is not compiled, the error begins with `purpose`."""
    agent: Any = make_agent(spec, 0)
    if not is_compiled(agent):
        cause = f" ({agent._why_python()})" if is_strategy(agent) else ""
        raise ValueError(
            f"{purpose} needs a compiled agent, since it asks for thousands of moves, and "
            f"{agent_label(spec)} runs in Python{cause}; "
            "use a bundled agent, saved weights or a @strategy that compiles"
        )
    return agent


class Replay:
    """`record` is for the kernels. `agents` has one for each seat, or None."""

    def __init__(self, rules: Rules, agents: Sequence[CompiledAgent | None], moves: int) -> None:
        capacity = min(moves, MAX_DECISIONS)
        self._positions = aligned_zeros((capacity, dtype_for(rules).itemsize), np.uint8)
        self._bound = {id(agent): bind(agent, rules) for agent in set(agents) if agent is not None}
        self.record = np.zeros(1, REPLAY)
        fields = self.record[0]
        fields["positions"], fields["capacity"] = self._positions.ctypes.data, capacity
        fields["row_bytes"] = self._positions.shape[1]
        for seat, agent in enumerate(agents):
            if agent is not None:
                fields["policies"][seat], parameters = self._bound[id(agent)]
                fields["parameters"][seat] = parameters.ctypes.data
