"""What PPO needs of a network, and our own network in that form."""

from typing import Any

import numpy as np
import torch
from torch import nn

from onecard_env._support.files import PathLike

from ..._network.shipped import game_of_layout, network_for
from ..._network.tensor_file import Tensors
from ..._network.weights_file import network_of, save_network, tensors_of
from ...neural import agent_of
from .choices import Choices
from .scorer import Scorer
from .soap import Soap


class Trainee(nn.Module):
    """A policy and a critic. `live` is an agent that plays the weights as of the last `refresh`."""

    observation_options: dict[str, Any]
    sees_hands = False
    live: Any

    def describe(self, observations: Any, masks: np.ndarray, hands: Any) -> Choices:
        """What the other methods read of some decisions. It is made once, and kept."""
        raise NotImplementedError

    def forward(self, choices: Choices) -> tuple[torch.Tensor, torch.Tensor]:
        """A score for each legal move, and a value for each decision."""
        raise NotImplementedError

    def auxiliary_loss(self, choices: Choices) -> torch.Tensor | None:
        """It is asked for right after `forward`."""
        return None

    def optimiser(self, learning_rate: float) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), learning_rate, eps=1e-5, fused=True)

    def refresh(self) -> None:
        """Bring `live` up to date."""

    def snapshot(self) -> Tensors:
        """A copy of the weights that an agent needs."""
        raise NotImplementedError

    def agent_from(self, snapshot: Tensors) -> Any:
        raise NotImplementedError

    def save_agent(self, path: PathLike) -> None:
        raise NotImplementedError

    def load_agent(self, source: PathLike) -> None:
        raise NotImplementedError

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


class OurNetwork(Trainee):
    """One small network scores each legal move from its features, and another is the critic."""

    def __init__(self, layout: str, mixes: bool = False) -> None:
        super().__init__()
        self._layout, self._game, self.observation_options = layout, game_of_layout(layout), {}
        challenge = layout == "uno-challenge"
        self.actor, self.critic = Scorer(challenge=challenge), Scorer(challenge=challenge)
        self._network = self.actor.to_network()
        self._network["temperatures"] = self._network["explores"] = mixes
        self.live = agent_of(self._game, self._network)

    def describe(self, observations: Any, masks: np.ndarray, hands: Any) -> Choices:
        return Choices.with_features(self._layout, observations, masks, self.device)

    def forward(self, choices: Choices) -> tuple[torch.Tensor, torch.Tensor]:
        positions, moves = choices.inputs
        return self.actor(moves), self.critic(positions)

    def optimiser(self, learning_rate: float) -> torch.optim.Optimizer:
        return Soap(self.parameters(), learning_rate, weight_decay=0.05, eps=1e-8)

    def refresh(self) -> None:
        self.actor.to_network(self._network)

    def snapshot(self) -> Tensors:
        return tensors_of(self._copy())

    def agent_from(self, snapshot: Tensors) -> Any:
        return agent_of(self._game, network_of(snapshot))

    def save_agent(self, path: PathLike) -> None:
        save_network(path, self._game, self._copy())

    def load_agent(self, source: PathLike) -> None:
        self.actor.load_network(without_history(source, self._layout))

    def _copy(self) -> np.ndarray:
        network = self.actor.to_network()
        network[["temperatures", "explores"]] = self._network[["temperatures", "explores"]]
        return network


def without_history(source: PathLike, layout: str) -> np.ndarray:
    """The weights of a file, a run or a champion, for a policy that has only the observation."""
    network = network_for(source, layout)
    if network["reads_history"][0]:
        raise ValueError(
            f"{source} reads the recent moves, which the observation lacks; "
            "only the champion's method can train it"
        )
    return network
