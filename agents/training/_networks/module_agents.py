"""The agent of a user's network. It knows its code and its game, so it can be sent elsewhere."""

from typing import Any

import numpy as np
from torch import nn

from onecard_env._players.recurrent_policy import RecurrentPolicy, is_recurrent
from onecard_env._players.torch_policy import TorchPolicy

from ..._network.tensor_file import Tensors
from .factory import NetworkFactory
from .spaces import require_layout
from .state import arrays_of


class TrainedAgent:
    """What the agent of a run adds to the policy of any module."""

    factory: NetworkFactory
    network: nn.Module
    temperature: float
    _rng: np.random.Generator

    def _require_game(self, masks: Any) -> None:
        require_layout(f"the network {self.factory.name}", self.factory.layout, masks)

    def __copy__(self) -> Any:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            agent_of,
            (self.factory, arrays_of(self.network), self.temperature),
            {"_rng": self._rng},
        )


class ModuleAgent(TrainedAgent, TorchPolicy):
    """That of a module without a state."""

    def logits(self, observations: Any, masks: Any) -> Any:
        self._require_game(masks)
        return super().logits(observations, masks)


class RecurrentAgent(TrainedAgent, RecurrentPolicy):
    """The same for a module with a state."""

    def act_batch(self, observations: Any, masks: np.ndarray, info: Any) -> Any:
        self._require_game(masks)
        return super().act_batch(observations, masks, info)


def agent_of(
    factory: NetworkFactory,
    source: nn.Module | Tensors,
    temperature: float,
    seed: int | None = 0,
    kind: type[ModuleAgent] = ModuleAgent,
) -> Any:
    """The agent that plays a module, or a copy of it with these weights."""
    module = source if isinstance(source, nn.Module) else factory.copy(source)
    agent: Any
    if is_recurrent(module):
        agent = RecurrentAgent(module, temperature, seed)
    else:
        TorchPolicy.__init__(agent := object.__new__(kind), module, temperature, seed)
    agent.factory = factory
    agent.__name__ = factory.name
    agent.observation_options = dict(factory.options)
    return agent
