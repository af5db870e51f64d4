"""A critic that sees every hand, for a network that has none of its own. It never plays."""

import torch
from torch import nn

from onecard_env import observation_slices
from onecard_env.rules import Rules

_SUITS = 4
_RANKS = 13
_SIZES = 8  # a hand's size is also told apart exactly, up to this one


class HandsCritic(nn.Module):
    """Gives `values` numbers: the observer's value, and then those of the seats above it.

    If it `tells_opponents`, it is also given whether a game is against others or self-play.
    """

    sizes: torch.Tensor

    def __init__(
        self,
        rules: Rules,
        observation: str,
        players: int,
        values: int,
        width: int,
        tells_opponents: bool,
    ) -> None:
        super().__init__()
        parts = observation_slices(rules, observation=observation)
        seen = max(part.stop for part in parts.values())
        cards = parts["hand"].stop - parts["hand"].start
        self.register_buffer("sizes", torch.arange(1, _SIZES + 1), persistent=False)
        inputs = seen + players * (cards + _SUITS + _SIZES + 1) + tells_opponents
        self._padding = -inputs % 8  # a GPU multiplies such rows far quicker
        self.first = nn.Linear(inputs + self._padding, width)
        self.block = nn.Sequential(
            nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)
        )
        self.last = nn.Linear(width, values)
        # From a higher start, each lost game would at first teach the policy to put endings off.
        nn.init.zeros_(self.last.weight)
        nn.init.zeros_(self.last.bias)

    def forward(
        self, observations: torch.Tensor, hands: torch.Tensor, has_opponents: torch.Tensor | None
    ) -> torch.Tensor:
        """``[batch, values]``. The hands are ``[batch, players, cards]``, with empty seats last."""
        if not observations.is_floating_point():  # the compact form holds counts up to 255
            observations = observations.float().log1p()
        cards = hands.float()
        suits = cards[..., : _SUITS * _RANKS].unflatten(2, (_SUITS, _RANKS)).sum(3)
        sizes = cards.sum(2, keepdim=True)
        facts = torch.cat([cards, suits / 2, sizes / 8, (sizes == self.sizes).float()], 2)
        zeros = cards.new_zeros(len(cards), self._padding)
        flags = [] if has_opponents is None else [has_opponents[:, None].float()]
        hidden = self.first(torch.cat([observations, facts.flatten(1), *flags, zeros], 1))
        hidden = hidden + self.block(hidden)
        values: torch.Tensor = self.last(hidden.relu()).float()
        return values
