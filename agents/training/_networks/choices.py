"""A batch of decisions as tensors, with a row for each legal move and none for the others."""

from typing import NamedTuple

import numpy as np
import torch

from ..._network.features import describe_batch


def log_softmax_by(scores: torch.Tensor, decision_index: torch.Tensor, count: int) -> torch.Tensor:
    """A log-softmax over the scores of each of `count` decisions."""
    best = scores.new_full((count,), -torch.inf)
    best.scatter_reduce_(0, decision_index, scores.detach(), "amax")
    shifted = scores - best.index_select(0, decision_index)
    totals = scores.new_zeros(count).index_add(0, decision_index, shifted.exp())
    return shifted - totals.log().index_select(0, decision_index)


class Choices(NamedTuple):
    positions: torch.Tensor  # features by decision
    moves: torch.Tensor  # features by move
    actions: torch.Tensor  # by move
    decision_index: torch.Tensor  # by move: the index of its decision, in rising order

    @classmethod
    def describe(
        cls, layout: str, observations: np.ndarray, masks: np.ndarray, device: torch.device
    ) -> "Choices":
        *arrays, counts = describe_batch(layout, observations, masks)
        if not counts.all():
            raise ValueError(f"observation {counts.argmin()} comes with no legal action")
        decision_index = np.repeat(np.arange(len(counts)), counts)
        return cls(*(torch.from_numpy(array).to(device) for array in (*arrays, decision_index)))

    def total(self, by_move: torch.Tensor) -> torch.Tensor:
        """Each decision's sum over its moves."""
        return by_move.new_zeros(len(self.positions)).index_add(0, self.decision_index, by_move)

    def log_softmax(self, scores: torch.Tensor) -> torch.Tensor:
        """Each move's log-probability within its decision."""
        return log_softmax_by(scores, self.decision_index, len(self.positions))

    def sample(self, log_probs: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
        """The row of one move for each decision, drawn with these probabilities."""
        counts = np.bincount(self.decision_index.cpu().numpy())
        ends = counts.cumsum()
        edges = np.concatenate([[0], log_probs.exp().cpu().numpy().cumsum(dtype=np.float64)])
        low, high = edges[ends - counts], edges[ends]
        rows = edges.searchsorted(low + (high - low) * rng.random(len(ends)), "right") - 1
        return torch.from_numpy(np.minimum(rows, ends - 1)).to(log_probs.device)
