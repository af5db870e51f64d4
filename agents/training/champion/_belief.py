"""The belief network's twin in torch, for learning its weights."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ..._network.belief import BELIEF_HIDDEN, EMBEDDINGS


class BeliefNetwork(nn.Module):
    """It starts with no correction to the prior estimates."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Parameter(0.1 * torch.randn(EMBEDDINGS, BELIEF_HIDDEN))
        self.last = nn.Parameter(torch.zeros(2, BELIEF_HIDDEN))

    def forward(self, questions: np.ndarray) -> torch.Tensor:
        """The two predictions for each `QUESTION`, not yet clipped to the range 0 to 1."""
        rows, weights, prior = (
            torch.tensor(questions[name]) for name in questions.dtype.names or ()
        )
        hidden = functional.embedding_bag(rows, self.first, mode="sum", per_sample_weights=weights)
        return prior + hidden.relu() @ self.last.T

    def to_network(self, network: np.ndarray) -> None:
        network["belief_first"] = self.first.detach().numpy()
        network["belief_last"] = self.last.detach().numpy()

    @torch.no_grad()
    def load_network(self, network: np.ndarray) -> None:
        self.first.copy_(torch.tensor(network["belief_first"][0]))
        self.last.copy_(torch.tensor(network["belief_last"][0]))
