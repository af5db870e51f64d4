"""The belief network's twin in torch, for learning its weights."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from onecard_env._kernel.rules.state import CARDS

from ..._network.belief import BELIEF_HIDDEN, BELIEF_TENSORS, CARD_TENSORS, FIRST_FACT_ROW
from ..._network.card_belief import LEAST_BASE, POWER, RANK_FACTS

_CARD_WEIGHT = 0.5  # of the loss on cards, against that on colours


class BeliefNetwork(nn.ParameterDict):
    """The weights for single cards start unused."""

    def __init__(self) -> None:
        super().__init__()
        for name, shape in (BELIEF_TENSORS | CARD_TENSORS).items():
            weights = torch.zeros(shape) if name in CARD_TENSORS else 0.1 * torch.randn(shape)
            self[name.removeprefix("belief_")] = nn.Parameter(weights)

    def logits(self, questions: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        """For each `QUESTION`: those by colour and output, and those of a card not yet shown."""
        move_rows, move_weights, size_rows, facts = (
            torch.tensor(questions[name])
            for name in ("move_rows", "move_weights", "size_rows", "facts")
        )
        colours, ranks, prior = (
            torch.tensor(questions["cards"][name]) for name in ("colours", "ranks", "prior")
        )
        moves = functional.embedding_bag(
            move_rows.flatten(0, 1),
            self["first"],
            mode="sum",
            per_sample_weights=move_weights.repeat_interleave(4, 0),
        ).unflatten(0, (-1, 4))
        sizes = functional.embedding_bag(size_rows, self["first"], mode="sum")[:, None]
        known = facts @ self["first"][FIRST_FACT_ROW:] + colours @ self["cards_first"]
        units = (moves + sizes + known).relu()
        own, mean, bias = self["second"].split(BELIEF_HIDDEN)
        hidden = (units @ own + units.mean(1, keepdim=True) @ mean + bias).relu()
        by_fact, wilds = (hidden @ self["cards_last"].T).split(RANK_FACTS, 2)
        cards = torch.cat([(by_fact @ ranks[..., :13]).flatten(1), wilds.sum(1)], 1)
        cards = POWER * (1 + cards / POWER).clamp(min=LEAST_BASE).log() + prior[:, :CARDS].log()
        return hidden @ self["last"].T, cards

    def losses(self, samples: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        """The cross-entropies on a batch of `BELIEF_SAMPLE`, for colours and for cards."""
        colours, cards = self.logits(samples["question"])
        hidden = (samples["hand"] - samples["question"]["cards"]["shown"])[:, :CARDS]
        return (
            functional.binary_cross_entropy_with_logits(colours, torch.tensor(samples["truth"])),
            _CARD_WEIGHT * functional.cross_entropy(cards, torch.tensor(hidden)),
        )

    def to_network(self, network: np.ndarray) -> None:
        for name, weights in self.items():
            network[f"belief_{name}"] = weights.detach().numpy()

    @torch.no_grad()
    def load_network(self, network: np.ndarray) -> None:
        for name, weights in self.items():
            weights.copy_(torch.tensor(network[f"belief_{name}"][0]))
