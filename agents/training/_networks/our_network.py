"""Our own network in torch, which plays compiled."""

from typing import Any

import numpy as np
import torch

from onecard_env._support.files import PathLike

from ..._network.compiled_scorer import CompiledScorer
from ..._network.shipped import network_for
from ..._network.situation import game_of_layout
from ..._network.tensor_file import Tensors
from ..._network.weights_file import network_of, save_network, tensors_of
from ...neural import NetworkAgent, agent_of
from .actor_critic import ActorCritic
from .choices import Choices
from .scorer import Scorer


class CompiledActorCritic(ActorCritic):
    """One small network scores each legal move from its features, and another is the critic.

    `compiled` is the actor as the kernels read it: an array of one `NETWORK`.
    """

    def __init__(self, layout: str, actor: Scorer, critic: Scorer) -> None:
        super().__init__()
        self.layout = layout
        self._game = game_of_layout(layout)
        self.actor = actor
        self.critic = critic
        self.compiled = actor.to_network()
        self.live = agent_of(self._game, self.compiled)

    def refresh(self) -> None:
        self.actor.to_network(self.compiled)

    def snapshot(self) -> Tensors:
        return tensors_of(self._saved())

    def agent_from(self, snapshot: Tensors) -> Any:
        return agent_of(self._game, network_of(snapshot))

    def snapshot_in(self, agent: Any) -> Tensors | None:
        network = agent._network if type(agent) is NetworkAgent else None
        return tensors_of(network.array) if isinstance(network, CompiledScorer) else None

    def save_agent(self, path: PathLike) -> None:
        save_network(path, self._game, self._saved())

    def _saved(self) -> np.ndarray:
        self.refresh()
        return self.compiled.copy()


class OurNetwork(CompiledActorCritic):
    """As PPO trains it, from the vector observation alone."""

    def __init__(self, layout: str, mixes: bool) -> None:
        challenge = layout == "uno-challenge"
        super().__init__(layout, Scorer(challenge=challenge), Scorer(challenge=challenge))
        self.compiled["temperatures"] = self.compiled["explores"] = mixes

    def forward(self, choices: Choices) -> tuple[torch.Tensor, torch.Tensor]:
        """A score for each legal move, ``[moves]``, and a value for each decision."""
        return self.actor(choices.moves), self.critic(choices.positions)

    def load_agent(self, source: PathLike) -> None:
        self.actor.load_network(without_history(source, self.layout))


def without_history(source: PathLike, layout: str) -> np.ndarray:
    """The weights of a file, a run or a champion, for a policy that has only the observation."""
    network = network_for(source, layout)
    if network["reads_history"][0]:
        raise ValueError(
            f"{source} reads the recent moves, which the observation lacks; "
            "only the champion's method can train it"
        )
    return network
