"""A *table* of training: some games with one set of rules and opponents, as tensors on a device."""

import contextlib
import functools
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from onecard_env._players.runner import runner_of
from onecard_env.envs.vector import VectorEnvFor
from onecard_env.rules import Rules

from .._blame import blamed
from .._networks.users_network import Inputs
from .._settings import Objects, Settings

# Points are divided by these, so that values are of about the same size under every reward.
_POINTS_UNIT = {"onecard": 4, "uno": 64}


class TablePlan(NamedTuple):
    rules: Rules
    games: int
    opponents: Any  # None if the learner plays every seat
    tracks_seats: bool  # otherwise the learner counts as seat 0, and no other seat has rewards


class Turn(NamedTuple):
    """The decisions that the games wait for."""

    inputs: Inputs
    players: torch.Tensor  # [envs]: the seat that decides
    is_new: torch.Tensor  # [envs]: whether it is the first decision of a game
    opponents: torch.Tensor  # [envs, other seats] of indices into a pool, or else [envs, 1] of 0


class StepResult(NamedTuple):
    """What a step brought."""

    rewards: torch.Tensor  # [envs, seats]
    ended: torch.Tensor  # [envs]
    truncated: torch.Tensor  # [envs]
    win_shares: torch.Tensor  # [envs], where a game ended


class Table:
    """`turn` is set by `reset` and by `step`.

    The games are on the learner's GPU, unless a wrapper, a curriculum or an opponent needs the CPU.
    """

    turn: Turn

    def __init__(
        self,
        plan: TablePlan,
        settings: Settings,
        objects: Objects,
        device: torch.device,
        options: Mapping[str, Any],
    ) -> None:
        self.plan = plan
        self._device = device
        self._unit = 1 if settings.reward == "win" else _POINTS_UNIT[plan.rules.game]
        self._is_wrapped = objects.wrapper is not None
        keywords = {
            "rules": plan.rules,
            "opponents": plan.opponents,
            "reward": settings.reward,
            "skip_forced": True,
            "max_episode_steps": settings.max_episode_steps,
            "autoreset_mode": "same_step",
            "threads": settings.threads,
            **options,
        }
        if objects.curriculum is not None:
            keywords["curriculum"] = blamed("the curriculum")(objects.curriculum)
        make = functools.partial(VectorEnvFor, plan.rules.game, plan.games, **keywords)
        self.envs: Any = None
        if objects.wrapper is not None:
            self.envs = make()  # Gymnasium's wrappers work on arrays
            self._wrap(objects.wrapper)
        elif device.type == "cuda":
            try:
                self.envs = make(device=device)
            except ValueError as error:
                warnings.warn(f"the games stay on the CPU: {error}", stacklevel=1)
        if self.envs is None:
            self.envs = make(device="cpu")

    def _wrap(self, wrapper: Any) -> None:
        inner = self.envs
        with blamed("the wrapper"):
            self.envs = wrapper(inner)
        if getattr(self.envs, "unwrapped", None) is not inner:
            raise ValueError("the wrapper must return a Gymnasium vector wrapper of its argument")

    def reset(self, seed: int) -> None:
        with blamed("the wrapper") if self._is_wrapped else contextlib.nullcontext():
            observations, info = self.envs.reset(seed=seed)
        if self._is_wrapped:
            self._refuse_other_observations(observations)
        self._take(observations, info, np.ones(self.envs.num_envs, bool))

    def step(self, actions: torch.Tensor) -> StepResult:
        """`actions` is ``[envs]``. A game that ends is dealt again."""
        if self._is_wrapped:
            with blamed("the wrapper"):
                observations, reward, *ends, info = self.envs.step(actions.cpu().numpy())
                rewards = torch.tensor(np.reshape(reward, (len(actions), 1)), dtype=torch.float32)
            win_shares = runner_of(self.envs.unwrapped).episodes["win_share"].copy()
        else:
            observations, reward, *ends, info = self.envs.step(actions.to(self.envs.device))
            rewards = info["rewards"] if self.plan.tracks_seats else reward[:, None]
            win_shares = info["win_share"]
        terminated, truncated = map(self._tensor, ends)
        if self.plan.opponents is None:  # the mean over the learner's seats
            win_shares = terminated / self.plan.rules.players
        ended = terminated | truncated
        self._take(observations, info, ended)
        return StepResult(
            self._tensor(rewards) / self._unit, ended, truncated, self._tensor(win_shares)
        )

    def _take(self, observations: Any, info: Mapping[str, Any], is_new: Any) -> None:
        seats = self._tensor(info["seat"])
        zeros = torch.zeros_like(seats)
        self.turn = Turn(
            inputs_of(observations, info).mapped(self._tensor),
            seats if self.plan.tracks_seats else zeros,
            self._tensor(is_new),
            self._tensor(info.get("opponents", zeros[:, None])),
        )

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(values, device=self._device)

    def _refuse_other_observations(self, observations: Any) -> None:
        batch = runner_of(self.envs.unwrapped)
        plain, _ = batch.observer.observe(batch.rows, batch.logs, batch.indices, batch.seats())
        try:
            np.testing.assert_equal(observations, plain)
        except AssertionError:
            raise ValueError(
                "the wrapper changes the observations, which the saved agent would not get; "
                "change them in the network instead"
            ) from None


def inputs_of(observations: Any, info: Mapping[str, Any]) -> Inputs:
    parts = observations if isinstance(observations, dict) else {"observation": observations}
    return Inputs(
        parts["observation"], parts.get("history"), info["action_mask"], info.get("hands")
    )
