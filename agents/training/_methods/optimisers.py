"""The optimisers of a user's network and of its critic, on one schedule."""

from typing import Any

import torch
from torch import nn

from .._blame import blamed
from .._networks.muon import Muon, suits_muon
from .._networks.users_network import UsersNetwork
from .._settings import Settings
from .ppo import MAX_GRADIENT_NORM


class Optimisers(list[torch.optim.Optimizer]):
    """Ours keep their learning rate in a tensor, which a CUDA graph reads anew at each replay."""

    def __init__(
        self,
        networks: UsersNetwork,
        settings: Settings,
        users: Any,
        dtype: torch.dtype,
        has_graphs: bool,
    ) -> None:
        self._weights = _floats(networks)
        self._rate = torch.tensor(settings.learning_rate, device=networks.device)
        self._peak = settings.learning_rate
        self._users_groups: list[float] = []  # the highest rate of each
        ours = self._weights
        if users is not None:
            self._add_users(users, _floats(networks.network))
            ours = list(networks.critic.parameters()) if networks.critic else []
        matrices = set() if settings.optimiser == "adam" else _matrices(networks)
        if chosen := [each for each in ours if each in matrices]:
            self.append(Muon(chosen, self._rate, dtype))
        if others := [each for each in ours if each not in matrices]:
            self.append(
                torch.optim.Adam(others, self._rate, eps=1e-5, fused=True, capturable=has_graphs)
            )

    def _add_users(self, make: Any, weights: list[nn.Parameter]) -> None:
        with blamed("the optimiser"):
            optimiser = make(weights, lr=self._peak)
        if not isinstance(optimiser, torch.optim.Optimizer):
            raise ValueError("the optimiser must be made as f(parameters, lr=...), like torch's")
        self.append(optimiser)
        self._users_groups = [float(group["lr"]) for group in optimiser.param_groups]

    def set_rate(self, share: float) -> None:
        """To this share of the highest learning rate."""
        self._rate.fill_(self._peak * share)
        groups = [group for optimiser in self for group in optimiser.param_groups]
        for group in groups:
            group["lr"] = self._rate  # loading a state puts a copy there
        for group, peak in zip(groups, self._users_groups, strict=False):
            group["lr"] = peak * share

    def minimise(self, loss: torch.Tensor) -> None:
        """Take one step."""
        for weights in self._weights:
            weights.grad = None
        with blamed("the backward pass"):
            loss.backward()
        for weights in self._weights:
            if weights.grad is not None and weights.grad.is_sparse:
                weights.grad = weights.grad.to_dense()
        nn.utils.clip_grad_norm_(self._weights, MAX_GRADIENT_NORM)
        with blamed("the optimiser"):
            for optimiser in self:
                optimiser.step()


def _floats(module: nn.Module) -> list[nn.Parameter]:
    """Frozen weights too, which a callback may set free."""
    return [each for each in module.parameters() if each.is_floating_point()]


def _matrices(networks: UsersNetwork) -> set[nn.Parameter]:
    """Not embeddings, in which Muon would inflate the rows of rare tokens."""
    tables = {
        part.weight
        for part in networks.modules()
        if isinstance(part, nn.Embedding | nn.EmbeddingBag)
    }
    return {each for each in networks.parameters() if suits_muon(each)} - tables
