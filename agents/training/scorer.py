"""The compiled network's twin in torch, for learning its weights."""

import numpy as np
import torch
from torch import nn

from .._network.features import WIDTH
from .._network.inference import HIDDEN, NARROW, blank_networks

_LAYERS = ("first", "second", "last")


class Scorer(nn.Module):
    """One number for each row of features."""

    def __init__(self, output_gain: float = 0.01) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(WIDTH, HIDDEN), nn.Linear(HIDDEN, NARROW)
        self.last = nn.Linear(NARROW, 1)
        for layer, gain in ((self.first, 1.0), (self.second, 1.4), (self.last, output_gain)):
            nn.init.orthogonal_(layer.weight, gain)
            nn.init.zeros_(layer.bias)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        scores: torch.Tensor = self.last(self.second(self.first(features).relu_()).relu_())
        return scores.squeeze(-1)

    def to_network(self, network: np.ndarray | None = None) -> np.ndarray:
        """Copy the weights into an array of one `NETWORK`, by default a new one."""
        network = blank_networks() if network is None else network
        for name in _LAYERS:
            layer = getattr(self, name)
            network[name] = layer.weight.detach().cpu().numpy().T.squeeze()
            network[f"{name}_bias"] = layer.bias.detach().cpu().numpy()
        return network

    @torch.no_grad()
    def load_network(self, network: np.ndarray) -> None:
        for name in _LAYERS:
            layer = getattr(self, name)
            layer.weight.copy_(torch.tensor(network[name][0].T).reshape(layer.weight.shape))
            layer.bias.copy_(torch.tensor(network[f"{name}_bias"][0]))
