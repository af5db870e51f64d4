"""Experience for MaskablePPO's own update, gathered without a Python loop over games.

A decision's features are computed once, and kept in place of its observation.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples
from stable_baselines3.common.buffers import RolloutBuffer

from onecard_env._play.batch import batch_of
from onecard_env._state.observers import layout_of
from onecard_env.sb3 import CardVecEnv

from .._networks.choices import Choices
from ..policy import CardPolicy


class ChoiceBuffer(RolloutBuffer):
    """Each minibatch is one step of all the games, which are independent, so nothing is copied."""

    rng: np.random.Generator

    def reset(self) -> None:
        self.steps: list[tuple[Choices, torch.Tensor, torch.Tensor]] = []
        arrays = np.zeros((5, self.buffer_size, self.n_envs), np.float32)
        self.rewards, self.values, self.returns, self.advantages, self.episode_starts = arrays

    def get(self, batch_size: int | None = None) -> Iterator[Any]:  # type: ignore[override]
        for step in self.rng.permutation(self.buffer_size):
            choices, actions, log_probs = self.steps[step]
            fields: dict[str, Any] = {
                "observations": choices,
                "actions": actions,
                "old_log_prob": log_probs,
                "old_values": self.to_torch(self.values[step]),
                "advantages": self.to_torch(self.advantages[step]),
                "returns": self.to_torch(self.returns[step]),
                "action_masks": None,
            }
            yield MaskableRolloutBufferSamples(**fields)


class Collector:
    """Plays the games of `env` with `policy`, dealing and choosing by `seed`."""

    def __init__(self, env: CardVecEnv, policy: CardPolicy, seed: np.random.SeedSequence) -> None:
        deals, moves = seed.spawn(2)
        self._batch, self._policy, self._rng = batch_of(env), policy, np.random.default_rng(moves)
        seeds = deals.generate_state(env.num_envs, np.uint64).tolist()
        self._next = self._describe(*self._batch.reset(seeds)[:2])
        self._ended = np.ones(env.num_envs, bool)

    @torch.no_grad()
    def fill(self, buffer: ChoiceBuffer, give_up: Callable[[], bool]) -> np.ndarray | None:
        """Returns the rewards of the games that ended, or None if it gave up on the way.

        A game cut off by `max_turns` counts as ended, as it does in an evaluation.
        """
        batch, policy, results = self._batch, self._policy, []
        buffer.reset()
        buffer.rng = self._rng
        for step in range(buffer.buffer_size):
            if give_up():
                return None
            choices = self._next
            log_probs = policy._log_probs(choices)
            rows = choices.sample(log_probs, self._rng)
            actions = choices.actions[rows]
            buffer.steps.append((choices, actions, log_probs[rows]))
            buffer.values[step] = policy._values(choices).cpu().numpy()[:, 0]
            buffer.episode_starts[step] = self._ended

            observations, masks, _ = batch.step(actions.cpu().numpy())
            buffer.rewards[step], self._ended = batch.episodes["reward"], batch.ended()
            results.append(buffer.rewards[step, self._ended])
            batch.restart_ended(observations, masks)
            self._next = self._describe(observations, masks)
        buffer.compute_returns_and_advantage(policy._values(self._next), self._ended)
        return np.concatenate(results)

    def _describe(self, observations: np.ndarray, masks: np.ndarray) -> Choices:
        return Choices.describe(
            layout_of(self._batch.rules), observations, masks, self._policy.device
        )
