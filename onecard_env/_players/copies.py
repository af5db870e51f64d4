"""Copies of an agent that was given as an object."""

import copy
import gc
import random
import sys
import types
from typing import Any

import numpy as np

from .compiled import CompiledAgent

_CODE = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType)
_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator, np.random.BitGenerator)


class Prototype:
    """An agent to be copied, with the parts that its copies have in common.

    They share its random generators, or they would all draw the same numbers. They share torch's
    parameters, which are large and may go on learning. And they share each attribute that cannot
    be copied, such as a lock or a connection.
    """

    def __init__(self, agent: Any) -> None:
        self._agent = agent
        self._generators, self._others = _generators_and_parameters(agent)
        behind_act = getattr(agent.act, "__self__", agent.act)  # a method or a callable object
        for owner in (getattr(agent, "wrapped", None), behind_act):
            for attribute in getattr(owner, "__dict__", {}).values():
                try:
                    _copy(attribute, [agent, owner, *self._generators, *self._others])
                except Exception:  # whatever the attribute's own code raises
                    self._others.append(attribute)

    def copy(self) -> Any:
        """For one seat of one game."""
        return _copy(self._agent, self._generators + self._others)

    def isolated(self) -> Any:
        """A copy with generators of its own, so that its play leaves the agent as it is."""
        return _copy(self._agent, self._others)


def _copy(thing: Any, shared: list[Any]) -> Any:
    return copy.deepcopy(thing, {id(part): part for part in shared})


def _generators_and_parameters(agent: Any) -> tuple[list[Any], list[Any]]:
    """All that can be reached from it. The system's generator has no state, and is no generator."""
    torch = sys.modules.get("torch")  # without it, the agent has none of torch's objects
    generator_kinds = (*_GENERATORS, torch.Generator) if torch else _GENERATORS
    other_kinds = (random.SystemRandom, torch.nn.Parameter) if torch else (random.SystemRandom,)
    generators: list[Any] = []
    others: list[Any] = []
    seen = set()
    waiting = [agent]
    while waiting:
        part = waiting.pop()
        if id(part) in seen or isinstance(part, _CODE):
            continue
        seen.add(id(part))
        if isinstance(part, CompiledAgent):
            generators.append(part._rng)
        if isinstance(part, other_kinds):
            others.append(part)
        elif isinstance(part, generator_kinds):
            generators.append(part)
        else:
            waiting += gc.get_referents(part)
    return generators, others
