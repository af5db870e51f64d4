"""``--network mlp``: a plain network, written to be read and copied."""

from collections.abc import Mapping
from typing import Any

import torch
from gymnasium import spaces
from torch import nn

from onecard_env import observation_slices

__all__ = ["MLP"]

GAMES = {53: "OneCard-v0", 62: "Uno-v0", 63: "UnoOfficial-v0"}  # by their number of actions
SUITS = 4
RANKS = 13
SEATS = 4  # whose hand sizes are also given one-hot: its own, and those of the next three
SIZES = 8  # up to this size, which is also their unit in the observation


class MLP(nn.Module):
    """A layer of `width` units, and then `blocks` residual blocks of two such layers each.

    With ``observation="extended"`` it also reads the recent moves.
    """

    # With the suits and ranks in a fixed order, what is learned about one card holds for its like.
    observation_options: Mapping[str, Any] = {"canonical": True}

    def __init__(
        self,
        observation_space: spaces.Box,
        action_space: spaces.Discrete,
        width: int = 128,
        blocks: int = 1,
        observation: str = "vector",
    ) -> None:
        super().__init__()
        if observation not in ("vector", "extended"):
            raise ValueError(f"observation must be 'vector' or 'extended', not {observation!r}")
        self.observation_options = {"observation": observation, **self.observation_options}
        self.parts = observation_slices(GAMES[int(action_space.n)])
        inputs = observation_space.shape[0] + SUITS + RANKS + SEATS * SIZES
        self.padding = -inputs % 8  # a GPU multiplies such rows far quicker
        self.first = nn.Linear(inputs + self.padding, width)
        self.blocks = nn.ModuleList(_block(width) for _ in range(blocks))
        self.policy = nn.Linear(width, int(action_space.n))
        self.value = nn.Linear(width, 1)
        self.policy.weight.data *= 0.01  # so that all moves start out equally likely

    def forward(
        self, observations: torch.Tensor, masks: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """From ``[batch, values]``: the logits ``[batch, actions]``, and the values ``[batch]``."""
        zeros = observations.new_zeros(len(observations), self.padding)
        hidden = self.first(torch.cat([observations, self.summaries(observations), zeros], 1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        hidden = hidden.relu()
        return self.policy(hidden), self.value(hidden)[:, 0]

    def summaries(self, observations: torch.Tensor) -> torch.Tensor:
        """What the network would be slow to work out: cards by suit and rank, and exact sizes."""
        hand = observations[:, self.parts["hand"]]
        cards = hand[:, : SUITS * RANKS].unflatten(1, (SUITS, RANKS))
        sizes = [observations[:, self.parts[name]] for name in ("hand_size", "hand_sizes")]
        counts = SIZES * torch.cat(sizes, 1)[:, :SEATS, None]
        one_hot = counts == torch.arange(1, SIZES + 1, device=observations.device)
        return torch.cat([cards.sum(2) / 2, cards.sum(1) / 2, one_hot.flatten(1)], 1)


def _block(width: int) -> nn.Module:
    return nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
