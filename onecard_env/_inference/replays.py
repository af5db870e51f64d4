"""The memory of a replay, with the compiled agents whose moves it explains."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._kernel.inference.replay import MAX_DECISIONS, REPLAY
from .._kernel.rules.playout import IllegalPolicyMove
from .._players.compiled import CompiledAgent, bind, is_compiled
from .._players.making import is_strategy, make_agent
from .._players.spec import agent_label
from .._state.errors import AgentError
from .._state.rows import aligned_zeros, dtype_for
from ..rules import Rules

_MAX_ROUNDS, _MAX_TARGET_SCORE = 100, 5000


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


@contextlib.contextmanager
def faults_of(agent: Any) -> Iterator[None]:
    """Turn a compiled policy's illegal move into an `AgentError`."""
    try:
        yield
    except IllegalPolicyMove as error:
        raise AgentError(f"agent {agent_label(agent)} failed: {error}") from None


def require_short_game(rules: Rules, first_round: int, reason: str) -> None:
    """Refuse a game that takes too long to play out thousands of times."""
    target = getattr(rules, "target_score", None) or 0
    if rules.rounds - first_round >= _MAX_ROUNDS or target > _MAX_TARGET_SCORE:
        raise ValueError(
            f"{reason}, which allows at most {_MAX_ROUNDS} rounds to go "
            f"and a target score of {_MAX_TARGET_SCORE:,}"
        )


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
