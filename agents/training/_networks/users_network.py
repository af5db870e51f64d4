"""A user's torch module as a `Trainee`, and as an agent."""

from typing import Any

import numpy as np
import torch
from torch import nn

from onecard_env._players.batched import BatchedAgent
from onecard_env._support.files import PathLike
from onecard_env._support.seeding import seed_word

from ..._network.shipped import champion_name
from ..._network.tensor_file import Tensors
from .choices import Choices
from .spaces import require_layout
from .state import arrays_of
from .trainee import Trainee
from .users_module import Blueprint, load_module_weights, save_module, tensors_on


class ModuleAgent(BatchedAgent):
    """Plays the legal move with the highest logit, or if it `mixes`, by their softmax."""

    _skips_forced = _is_reseeded = True

    def __init__(
        self, blueprint: Blueprint, network: nn.Module, mixes: bool, seed: int | None = 0
    ) -> None:
        self._blueprint, self.network, self.mixes = blueprint, network, mixes
        self._rng = np.random.default_rng(int(seed_word(seed)))
        self.__name__, self.observation_options = blueprint.name, blueprint.options

    def act_batch(self, observations: Any, masks: np.ndarray) -> np.ndarray:
        logits = self._logits(observations, masks).numpy()
        if self.mixes:  # the highest of these is a sample of the softmax
            logits[masks != 0] += self._rng.gumbel(size=np.count_nonzero(masks))
        return np.asarray(logits.argmax(axis=1))

    def probabilities(self, observations: Any, masks: np.ndarray) -> np.ndarray:
        """Those with which `act_batch` takes each action."""
        logits = self._logits(observations, masks)
        if self.mixes:
            return logits.double().softmax(1).numpy()
        return np.eye(masks.shape[1])[logits.numpy().argmax(axis=1)]

    def with_seed(self, seed: int | None) -> "ModuleAgent":
        return ModuleAgent(self._blueprint, self.network, self.mixes, seed)

    @torch.no_grad()
    def _logits(self, observations: Any, masks: np.ndarray) -> torch.Tensor:
        blueprint, device = self._blueprint, next(self.network.parameters()).device
        require_layout(f"the network {blueprint.name}", blueprint.layout, masks)
        observations, legal = tensors_on(device, observations), tensors_on(device, masks)
        logits, _ = blueprint.logits_and_values(self.network, observations, legal)
        logits = logits.masked_fill(legal == 0, -torch.inf)
        blueprint.finite(logits.amax(1), "logits")
        return logits.cpu()

    def __deepcopy__(self, _memo: Any) -> "ModuleAgent":
        """It remembers nothing, so all its copies can be one."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self._blueprint, arrays_of(self.network), self.mixes), {"_rng": self._rng}


def _rebuilt(blueprint: Blueprint, weights: Tensors, mixes: bool) -> ModuleAgent:
    return ModuleAgent(blueprint, blueprint.build(weights), mixes)


class UsersNetwork(Trainee):
    def __init__(self, blueprint: Blueprint, mixes: bool = False) -> None:
        super().__init__()
        self._blueprint, self._code = blueprint, blueprint.code()
        self.network: Any = blueprint.build()
        self.observation_options, self.live = (
            blueprint.options,
            ModuleAgent(blueprint, self.network, mixes),
        )
        # A layer that happens to be called "critic" is no such method.
        self._has_critic, self._has_loss = (
            callable(getattr(type(self.network), name, None))
            for name in ("critic", "auxiliary_loss")
        )
        self.sees_hands = self._has_critic or self._has_loss

    def describe(self, observations: Any, masks: np.ndarray, hands: Any) -> Choices:
        inputs = tuple(tensors_on(self.device, each) for each in (observations, masks, hands))
        return Choices.with_inputs(inputs, masks, self.device)

    def forward(self, choices: Choices) -> tuple[torch.Tensor, torch.Tensor]:
        blueprint, (observations, masks, hands) = self._blueprint, choices.inputs
        logits, values = blueprint.logits_and_values(self.network, observations, masks)
        if self._has_critic:
            with blueprint.blamed("critic"):
                values = self.network.critic(observations, hands)
        values = blueprint.checked(values, "values", (choices.decisions,))
        places = choices.decision_index * masks.shape[1] + choices.actions
        scores = logits.flatten().index_select(0, places)
        return blueprint.finite(scores, "logits"), blueprint.finite(values, "values")

    def auxiliary_loss(self, choices: Choices) -> torch.Tensor | None:
        if not self._has_loss:
            return None
        blueprint, (observations, _, hands) = self._blueprint, choices.inputs
        with blueprint.blamed("auxiliary_loss"):
            loss = self.network.auxiliary_loss(observations, hands)
        what = "an auxiliary loss"
        return blueprint.finite(blueprint.checked(loss, what, ()), what)

    def snapshot(self) -> Tensors:
        return arrays_of(self.network)

    def agent_from(self, snapshot: Tensors) -> ModuleAgent:
        network = self._blueprint.build(snapshot).to(self.device)
        return ModuleAgent(self._blueprint, network, self.live.mixes)

    def save_agent(self, path: PathLike) -> None:
        save_module(path, self._blueprint, self._code, self.network, self.live.mixes)

    def load_agent(self, source: PathLike) -> None:
        if champion_name(source):
            raise ValueError(
                f"{source} has weights for our network, not for {self._blueprint.name}"
            )
        self._blueprint.load(self.network, load_module_weights(source)[1])
