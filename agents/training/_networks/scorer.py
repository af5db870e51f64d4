"""The compiled network's twin in torch, for learning its weights."""

import numpy as np
import torch
from torch import nn

from ..._network.card_features import CARD_WIDTH
from ..._network.challenge_features import CHALLENGE_WIDTH
from ..._network.history_features import HISTORY_WIDTH
from ..._network.inference import CARD_START, HIDDEN, HISTORY_START, NARROW, blank_networks
from ..._network.move_features import WIDTH

_LAYERS = ("first", "second", "last")
# Where each optional part of the input starts in a row, and its width.
_OPTIONAL = {
    "challenge": (WIDTH, CHALLENGE_WIDTH),
    "history": (HISTORY_START, HISTORY_WIDTH),
    "cards": (CARD_START, CARD_WIDTH),
}


class Scorer(nn.Module):
    """One number for each row of features, of `width` values. Optional inputs start unused."""

    def __init__(
        self,
        output_gain: float = 0.01,
        challenge: bool = False,
        history: bool = False,
        cards: bool = False,
    ) -> None:
        super().__init__()
        self.parts = ["challenge"] * challenge + ["history"] * history + ["cards"] * cards
        self.width = sum(_OPTIONAL[self.parts[-1]]) if self.parts else WIDTH
        for part in self.parts:
            setattr(self, f"first_{part}", nn.Parameter(torch.zeros(_OPTIONAL[part][1], HIDDEN)))
        self.first = nn.Linear(WIDTH, HIDDEN)
        self.second = nn.Linear(HIDDEN, NARROW)
        self.last = nn.Linear(NARROW, 1)
        for layer, gain in ((self.first, 1.0), (self.second, 1.4), (self.last, output_gain)):
            nn.init.orthogonal_(layer.weight, gain)
            nn.init.zeros_(layer.bias)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        hidden = self.first(features[..., :WIDTH])
        for part in self.parts:
            hidden.addmm_(features.narrow(1, *_OPTIONAL[part]), getattr(self, f"first_{part}"))
        scores: torch.Tensor = self.last(self.second(hidden.relu_()).relu_())
        return scores.squeeze(-1)

    def to_network(self, network: np.ndarray | None = None) -> np.ndarray:
        """Copy the weights into an array of one `NETWORK`, by default a new one."""
        network = blank_networks() if network is None else network
        for name in _LAYERS:
            layer = getattr(self, name)
            network[name] = layer.weight.detach().cpu().numpy().T.squeeze()
            network[f"{name}_bias"] = layer.bias.detach().cpu().numpy()
        for part in self.parts:
            network[f"reads_{part}"] = True
            network[f"first_{part}"] = getattr(self, f"first_{part}").detach().cpu().numpy()
        return network

    @torch.no_grad()
    def load_network(self, network: np.ndarray) -> None:
        for name in _LAYERS:
            layer = getattr(self, name)
            layer.weight.copy_(torch.tensor(network[name][0].T).reshape(layer.weight.shape))
            layer.bias.copy_(torch.tensor(network[f"{name}_bias"][0]))
        for part in self.parts:
            getattr(self, f"first_{part}").copy_(torch.tensor(network[f"first_{part}"][0]))
