"""Experience for MaskablePPO's own update, gathered without a Python loop over games."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples

from onecard_env._players.runner import runner_of
from onecard_env.selfplay import seat_advantages, seat_rewards

from .._networks.choices import Choices
from .._networks.trainee import Trainee
from .._settings import Settings

# Points are divided by these, so that values are of about the same size under every reward.
_POINTS_UNIT = {"onecard": 4, "uno": 64}


class Rollouts:
    """Plays the games of `envs` with the network, and serves as Stable-Baselines3's buffer.

    Each minibatch is one step of all the games, which are independent, so nothing is copied.
    """

    def __init__(
        self, envs: Any, trainee: Trainee, settings: Settings, seed: np.random.SeedSequence
    ) -> None:
        deals, moves = seed.spawn(2)
        self._envs, self._trainee, self._settings = envs, trainee, settings
        self._batch, self._rng = runner_of(envs.unwrapped), np.random.default_rng(moves)
        observations, info = envs.reset(seed=int(deals.generate_state(1, np.uint64)[0]))
        self._refuse_other_observations(observations)
        self._take(observations, info)

    def _refuse_other_observations(self, observations: Any) -> None:
        batch = self._batch
        plain, _ = batch.observer.observe(batch.rows, batch.logs, batch.indices, batch.seats())
        try:
            np.testing.assert_equal(observations, plain)
        except AssertionError:
            raise ValueError(
                "the wrapper changes the observations, which the saved agent would not get; "
                "change them in the network instead"
            ) from None

    def _take(self, observations: Any, info: dict[str, Any]) -> None:
        self.waiting = self._trainee.describe(observations, info["action_mask"], info.get("hands"))
        self._seats = (
            info["seat"] * self._batch.plays_all
        )  # else the learner's turns are one stream
        self._opponents = info.get("opponents", np.zeros((len(self._seats), 1), int))

    @torch.no_grad()
    def fill(self, give_up: Callable[[], bool]) -> tuple[np.ndarray, np.ndarray] | None:
        """Returns the win share and the opponents of each game that ended, or None if it gave up.

        A game cut off by `max_turns` counts as ended, as it does in an evaluation.
        """
        settings, batch = self._settings, self._batch
        self._steps: list[tuple[Choices, torch.Tensor, torch.Tensor]] = []
        seats, values, rewards, ends, wins, opponents = ([] for _ in range(6))
        while True:
            choices = self.waiting
            scores, value = self._trainee(choices)
            seats.append(self._seats)
            values.append(value.cpu().numpy())
            if len(self._steps) == settings.rollout_steps:
                break
            if give_up():
                return None
            log_probs = choices.log_softmax(scores)
            rows = choices.sample(log_probs, self._rng)
            actions = choices.actions[rows]
            self._steps.append((choices, actions, log_probs[rows]))
            observations, reward, terminated, truncated, info = self._envs.step(
                actions.cpu().numpy()
            )
            rewards.append(seat_rewards(info) if batch.plays_all else np.asarray(reward)[:, None])
            ends.append(ended := terminated | truncated)
            wins.append(batch.episodes["win_share"][ended])
            opponents.append(self._opponents[ended])
            self._take(observations, info)

        unit = 1 if settings.reward == "win" else _POINTS_UNIT[settings.rules.game]
        if not np.isfinite(rewards).all():
            raise ValueError("the wrapper gave rewards with NaN or infinite values")
        advantages, self.returns, valid = seat_advantages(
            *(seats, values, np.divide(rewards, unit), ends, np.zeros_like(ends)),
            autoreset_mode="disabled",
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
        )
        # A seat's last decision of a rollout may have no value to bootstrap from. It gets the
        # advantage 0 and its own value as the target, and so teaches nothing.
        known = advantages[valid] if valid.any() else advantages
        self._advantages = (advantages - known.mean()) / (known.std() + 1e-8) * valid
        self.values = np.array(values[:-1])
        return np.concatenate(wins), np.concatenate(opponents)

    def get(self, _batch_size: int | None = None) -> Iterator[Any]:
        arrays = self.values, self._advantages, self.returns
        values, advantages, returns = (torch.tensor(a, device=self._trainee.device) for a in arrays)
        for step in self._rng.permutation(len(self._steps)):
            choices, actions, log_probs = self._steps[step]
            fields: tuple[Any, ...] = values[step], log_probs, advantages[step], returns[step], None
            yield MaskableRolloutBufferSamples(choices, actions, *fields)
