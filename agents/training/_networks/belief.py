"""The belief network's twin in torch, for learning its weights."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ..._network.belief import BELIEF_HIDDEN, BELIEF_TENSORS, FIRST_FACT_ROW


class BeliefNetwork(nn.ParameterDict):
    def __init__(self) -> None:
        super().__init__()
        for name, shape in BELIEF_TENSORS.items():
            self[name.removeprefix("belief_")] = nn.Parameter(0.1 * torch.randn(shape))

    def logits(self, questions: np.ndarray) -> torch.Tensor:
        """The predictions for each `QUESTION`, by colour and output."""
        move_rows, move_weights, size_rows, facts = (
            torch.tensor(questions[name]) for name in questions.dtype.names or ()
        )
        moves = functional.embedding_bag(
            move_rows.flatten(0, 1),
            self["first"],
            mode="sum",
            per_sample_weights=move_weights.repeat_interleave(4, 0),
        ).unflatten(0, (-1, 4))
        sizes = functional.embedding_bag(size_rows, self["first"], mode="sum")[:, None]
        units = (moves + sizes + facts @ self["first"][FIRST_FACT_ROW:]).relu()
        own, mean, bias = self["second"].split(BELIEF_HIDDEN)
        hidden = (units @ own + units.mean(1, keepdim=True) @ mean + bias).relu()
        logits: torch.Tensor = hidden @ self["last"].T
        return logits

    def to_network(self, network: np.ndarray) -> None:
        for name, weights in self.items():
            network[f"belief_{name}"] = weights.detach().numpy()

    @torch.no_grad()
    def load_network(self, network: np.ndarray) -> None:
        for name, weights in self.items():
            weights.copy_(torch.tensor(network[f"belief_{name}"][0]))
