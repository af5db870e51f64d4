"""Networks as a user would write them."""

import torch
from torch import nn


class Small(nn.Module):
    def __init__(self, observation_space, action_space):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(observation_space.shape[0], 16), nn.Dropout(0.1))
        self.actor, self.critic = nn.Linear(16, action_space.n), nn.Linear(16, 1)
        self.register_buffer("forbidden", torch.tensor(-torch.inf))

    def forward(self, observations, masks):
        hidden = self.body(observations).relu()
        return self.actor(hidden).where(masks != 0, self.forbidden), self.critic(hidden)[:, 0]


class Recurrent(nn.Module):
    observation_options = {"observation": "compact", "history": 4}  # noqa: RUF012

    def __init__(self, observation_space, action_space):
        super().__init__()
        self.gru, self.logits = nn.GRU(4, 8, batch_first=True), nn.Linear(8, action_space.n)
        self.value, self.guess = nn.Linear(2, 1), nn.Parameter(torch.zeros(()))

    def forward(self, observations, masks):
        assert (observations["history"].dtype, masks.dtype) == (torch.uint8, torch.int8)
        return self.logits(self.gru(observations["history"] / 60)[1][0]), None

    def critic(self, observations, hands):
        assert (hands[:, 0] == observations["observation"][:, :54]).all()
        return self.value(hands.sum(2) / 8)[:, 0]

    def auxiliary_loss(self, observations, hands):
        return (self.guess - 1).square()


class WithMemory(nn.Module):
    def __init__(self, observation_space, action_space):
        super().__init__()
        self.cell = nn.GRUCell(observation_space.shape[0], 16)
        self.logits = nn.Linear(16, action_space.n)

    def initial_state(self, batch):
        return torch.zeros(batch, 16)

    def forward(self, observations, masks, state):
        state = self.cell(observations, state)
        return 8 * self.logits(state), None, state
