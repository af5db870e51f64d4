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
    positions: torch.Tensor  # by decision: the features that the critic reads
    moves: torch.Tensor  # by move: those that the actor reads
    actions: torch.Tensor  # by move
    decision_index: torch.Tensor  # by move: the index of its decision, in rising order
    decisions: int

    @classmethod
    def featurize(
        cls, layout: str, observations: np.ndarray, masks: np.ndarray, device: torch.device
    ) -> "Choices":
        """From ``[batch, values]`` of vector observations and ``[batch, actions]`` of masks."""
        *arrays, counts = describe_batch(layout, observations, masks)
        if not counts.all():
            raise ValueError(f"observation {counts.argmin()} comes with no legal action")
        arrays.append(np.repeat(np.arange(len(counts)), counts))
        positions, moves, actions, index = (torch.from_numpy(each).to(device) for each in arrays)
        return cls(positions, moves, actions, index, len(counts))

    def among(self, actions: torch.Tensor) -> torch.Tensor:
        """By move: whether it is its decision's entry in `actions`."""
        return self.actions == actions.index_select(0, self.decision_index)

    def entropy(self, log_probs: torch.Tensor) -> torch.Tensor:
        return -self.total(log_probs.exp() * log_probs)

    def total(self, by_move: torch.Tensor) -> torch.Tensor:
        """Each decision's sum over its moves."""
        return by_move.new_zeros(self.decisions).index_add(0, self.decision_index, by_move)

    def log_softmax(self, scores: torch.Tensor) -> torch.Tensor:
        """Each move's log-probability within its decision."""
        return log_softmax_by(scores, self.decision_index, self.decisions)

    def sample(self, log_probs: torch.Tensor) -> torch.Tensor:
        """The row of one move for each decision, drawn with these probabilities."""
        counts = np.bincount(self.decision_index.cpu().numpy())
        ends = counts.cumsum()
        edges = np.concatenate([[0], log_probs.exp().cpu().numpy().cumsum(dtype=np.float64)])
        low, high = edges[ends - counts], edges[ends]
        draws = torch.rand(len(ends), dtype=torch.float64).numpy()
        rows = edges.searchsorted(low + (high - low) * draws, "right") - 1
        return torch.from_numpy(np.minimum(rows, ends - 1)).to(log_probs.device)
