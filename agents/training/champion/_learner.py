"""Policy iteration with an all-seeing critic, on the lessons of `_rollouts`."""

import math

import numpy as np
import torch
from torch.nn import functional

from onecard_env._engine.compiled_agent import bind
from onecard_env._engine.kernel import STATE, policy_address
from onecard_env._engine.rows import aligned_zeros, blank_row
from onecard_env._support.seeding import stream

from ..._network.features import WIDTH
from ..._network.inference import play_network
from ...heuristics import HeuristicAgent, RandomAgent
from .._choices import log_softmax_by
from ..scorer import Scorer
from ._critic import HEURISTIC, RANDOM, SELF
from ._rollouts import SETUP, collect
from ._tables import OPPONENTS, TABLES

POSITIONS = 3072  # an update
LEARNING_RATE = 3e-3
# The policy tends to the softmax of the moves' winning chances over this temperature.
FIRST_TEMPERATURE, LAST_TEMPERATURE = 0.01, 0.002


class Learner:
    """`network` holds the policy's weights as they stand."""

    def __init__(self, game: str, seed: int) -> None:
        self._rng = np.random.default_rng(stream("training", seed, 1))
        torch.manual_seed(int(self._rng.integers(2**63)))
        self._policy, self._critic = Scorer(), Scorer()
        self.network, self._critic_network = self._policy.to_network(), self._critic.to_network()
        weights = [*self._policy.parameters(), *self._critic.parameters()]
        self._optimiser = torch.optim.AdamW(weights, weight_decay=0.01, eps=1e-10, fused=True)

        self._tables = []
        for rules, share in TABLES[game].items():
            rows = aligned_zeros(blank_row(rules).shape, np.uint8)
            rows[:] = blank_row(rules)
            self._tables.append((rows, share))
        rules = next(iter(TABLES[game]))
        self._opponents: dict[int, tuple[int, np.ndarray]] = {
            SELF: (policy_address(play_network, STATE), self.network),
            HEURISTIC: bind(HeuristicAgent(0), rules),
            RANDOM: bind(RandomAgent(0), rules),
        }
        self._positions = np.zeros((POSITIONS, WIDTH), np.float32)
        self._outcomes = np.zeros(POSITIONS, np.float32)
        self._moves = np.zeros((6 * POSITIONS, WIDTH), np.float32)
        self._values = np.zeros(6 * POSITIONS, np.float32)
        self._owners = np.zeros(6 * POSITIONS, np.int64)

    def _collect(self) -> list[torch.Tensor]:
        """Fresh lessons, in parts that each draw a table and its opponents."""
        setups = np.zeros(1, SETUP)
        setup = setups[0]
        setup["rng"] = self._rng.integers(2**63)
        setup["network"] = self.network.ctypes.data
        setup["critic"] = self._critic_network.ctypes.data
        arrays: list[np.ndarray] = [self._positions, self._outcomes]
        arrays += [self._moves, self._values, self._owners]
        parts = 24  # more would be too short to reach the ends of long games
        tables = self._rng.choice(len(self._tables), parts, p=[share for _, share in self._tables])
        kinds = self._rng.choice(list(OPPONENTS), parts, p=list(OPPONENTS.values()))
        for part, (table, kind) in enumerate(zip(tables, kinds, strict=True), 1):
            policy, parameters = self._opponents[kind]
            setup["opponents"], setup["opponent_policy"] = kind, policy
            setup["opponent_parameters"] = parameters.ctypes.data
            collect(self._tables[table][0], setups, POSITIONS * part // parts, *arrays)
        counts = [setup["positions"]] * 2 + [setup["moves"]] * 3
        return [
            torch.from_numpy(array[:count]) for array, count in zip(arrays, counts, strict=True)
        ]

    def update(self, progress: float) -> None:
        """One step of learning; `progress` runs from 0 to 1 over the whole run."""
        positions, outcomes, moves, values, owners = self._collect()
        temperature = FIRST_TEMPERATURE * (LAST_TEMPERATURE / FIRST_TEMPERATURE) ** progress
        log_chances = log_softmax_by(self._policy(moves), owners, len(positions))
        # Subtracting a position's own value changes no gradient, and keeps the sums small.
        gains = values - outcomes[owners] - temperature * log_chances
        policy_loss = -(log_chances.exp() * gains).sum() / len(positions)
        critic_loss = functional.binary_cross_entropy_with_logits(self._critic(positions), outcomes)

        rate = LEARNING_RATE * min(50 * progress + 0.05, (1 + math.cos(math.pi * progress)) / 2)
        self._optimiser.param_groups[0]["lr"] = rate
        self._optimiser.zero_grad()
        (policy_loss + critic_loss).backward()
        self._optimiser.step()
        self._policy.to_network(self.network)
        self._critic.to_network(self._critic_network)
