"""A recurrent torch module as an agent. Like `torch_policy`, it is imported only after torch."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from .torch_policy import ModulePlay, TorchPolicy, evaluating, tensors_on


def is_recurrent(network: nn.Module) -> bool:
    method = getattr(network, "initial_state", None)
    return callable(method) and not isinstance(method, nn.Module)


def state_after(before: torch.Tensor, given: Any, masks: torch.Tensor) -> torch.Tensor:
    """``[batch, ...]``. Only a choice changes a state, since forced turns are often skipped."""
    has_choice = (masks != 0).sum(1) > 1
    after: torch.Tensor = given.where(has_choice.view(-1, *[1] * (before.ndim - 1)), before)
    return after


class _WithState(nn.Module):
    """The network as a plain module, for one batch. It replaces `state` with the next one."""

    def __init__(self, network: nn.Module, state: torch.Tensor) -> None:
        super().__init__()
        self.network = network
        self.state = state

    def forward(self, observations: Any, masks: torch.Tensor) -> Any:
        logits, _, state = self.network(observations, masks.clone(), self.state.clone())
        self.state = state_after(self.state, state, masks)
        return logits


class RecurrentPolicy(ModulePlay):
    """A `TorchPolicy` that keeps a state for each seat of each game.

    The module has ``initial_state(batch)``, and is called as ``network(observations, masks,
    state)``. It returns its logits, its values and the next state, which is ``[batch, ...]``.
    """

    def __init__(
        self, network: nn.Module, temperature: float = 1.0, seed: int | None = None
    ) -> None:
        super().__init__(network, temperature, seed)
        self._states: dict[tuple[int, int], np.ndarray] = {}  # by game and seat

    @torch.no_grad()
    def act_batch(self, observations: Any, masks: np.ndarray, info: Mapping[str, Any]) -> Any:
        """``[batch]`` actions, for NumPy observations and ``[batch, actions]`` masks."""
        with evaluating(self.network):
            initial = self.network.initial_state(len(masks))  # type: ignore[operator]
        states = initial.float().cpu().numpy().copy()
        keys = list(zip(info["game"].tolist(), info["seat"].tolist(), strict=True))
        for row in np.flatnonzero(~info["new_game"]).tolist():
            states[row] = self._states.get(keys[row], states[row])
        device = next(self.network.parameters()).device
        once = _WithState(self.network, tensors_on(device, states))
        policy = TorchPolicy(once, self.temperature, int(self._rng.integers(2**63)))
        policy.__name__ = self.__name__
        actions = policy.act_batch(observations, masks)
        self._states.update(zip(keys, map(np.copy, once.state.cpu().numpy()), strict=True))
        return actions

    def with_seed(self, seed: int | None) -> "RecurrentPolicy":
        """The same network, with a generator of its own and no memory."""
        twin = super().with_seed(seed)
        twin._states = {}
        return twin

    def __deepcopy__(self, _memo: Any) -> "RecurrentPolicy":
        twin = copy.copy(self)
        twin._rng = copy.deepcopy(self._rng)
        twin._states = dict(self._states)
        return twin
