"""The games that PPO learns from, as tensors on the learner's device."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from onecard_env._players.runner import runner_of
from onecard_env.envs.vector import VectorEnvFor

from ...benchmark._counting import CountedEnvs, Meter
from .._blame import blamed
from .._networks.users_network import Inputs
from .._settings import Objects, Settings

# Points are divided by these, so that values are of about the same size under every reward.
_POINTS_UNIT = {"onecard": 4, "uno": 64}
_SAMPLE_GAMES = 32
_SAMPLE_MOVES = 6


class Turn(NamedTuple):
    """The decisions that the games wait for."""

    inputs: Inputs
    players: torch.Tensor  # [envs]: who decides, which is always 0 unless the learner plays all
    is_new: torch.Tensor  # [envs]: whether it is the first decision of a game
    opponents: torch.Tensor  # [envs, other seats] of indices into a pool, or else [envs, 1] of 0


class StepResult(NamedTuple):
    """What a step brought."""

    rewards: torch.Tensor  # [envs, players]
    ended: torch.Tensor  # [envs]
    truncated: torch.Tensor  # [envs]
    win_shares: torch.Tensor  # [envs], where a game ended


class TrainingGames:
    """A vector environment. `players` counts the seats that the learner plays in each game.

    With `opponents=None` it plays them all. `turn` is set by `reset` and by `step`. The games are
    on the learner's GPU, unless a wrapper, a curriculum or an opponent needs the CPU.
    """

    turn: Turn

    def __init__(
        self,
        settings: Settings,
        objects: Objects,
        opponents: Any,
        device: torch.device,
        options: Mapping[str, Any],
    ) -> None:
        self._device = device
        self._opponents = opponents
        self._unit = 1 if settings.reward == "win" else _POINTS_UNIT[settings.rules.game]
        self.players = settings.rules.players if opponents is None else 1
        self._is_wrapped = objects.wrapper is not None
        keywords = {
            "rules": settings.rules,
            "opponents": opponents,
            "reward": settings.reward,
            "skip_forced": True,
            "autoreset_mode": "same_step",
            "threads": settings.threads,
            **options,
        }
        if objects.curriculum is not None:
            keywords["curriculum"] = blamed("the curriculum")(objects.curriculum)
        make = functools.partial(VectorEnvFor, settings.rules.game, settings.envs, **keywords)
        self._envs: Any = None
        if objects.wrapper is not None:
            self._envs = make()  # Gymnasium's wrappers work on arrays
            self._wrap(objects.wrapper)
        elif device.type == "cuda":
            try:
                self._envs = make(device=device)
            except ValueError as error:
                warnings.warn(f"the games stay on the CPU: {error}", stacklevel=1)
        if self._envs is None:
            self._envs = make(device="cpu")

    def step_cost(self, meter: Meter) -> int:
        """What a task would charge for a step. It refuses opponents that a task does not allow."""
        return CountedEnvs(self._envs, self._opponents, meter).cost

    def count_by(self, counted: Callable[[Any, Any], CountedEnvs]) -> None:
        self._envs = counted(self._envs, self._opponents)

    def _wrap(self, wrapper: Any) -> None:
        inner = self._envs
        with blamed("the wrapper"):
            self._envs = wrapper(inner)
        if getattr(self._envs, "unwrapped", None) is not inner:
            raise ValueError("the wrapper must return a Gymnasium vector wrapper of its argument")

    def reset(self, seed: int) -> None:
        with blamed("the wrapper") if self._is_wrapped else contextlib.nullcontext():
            observations, info = self._envs.reset(seed=seed)
        if self._is_wrapped:
            self._refuse_other_observations(observations)
        self._take(observations, info, np.ones(self._envs.num_envs, bool))

    def step(self, actions: torch.Tensor) -> StepResult:
        """`actions` is ``[envs]``. A game that ends is dealt again."""
        if self._is_wrapped:
            with blamed("the wrapper"):
                observations, reward, *ends, info = self._envs.step(actions.cpu().numpy())
                rewards = torch.tensor(np.reshape(reward, (len(actions), 1)), dtype=torch.float32)
            win_shares = runner_of(self._envs.unwrapped).episodes["win_share"].copy()
        else:
            observations, reward, *ends, info = self._envs.step(actions.to(self._envs.device))
            rewards = info["rewards"] if self.players > 1 else reward[:, None]
            win_shares = info["win_share"]
        terminated, truncated = map(self._tensor, ends)
        if self.players > 1:  # the mean over the learner's seats
            win_shares = terminated / self.players
        ended = terminated | truncated
        self._take(observations, info, ended)
        return StepResult(
            self._tensor(rewards) / self._unit, ended, truncated, self._tensor(win_shares)
        )

    def _take(self, observations: Any, info: Mapping[str, Any], is_new: Any) -> None:
        seats = self._tensor(info["seat"])
        zeros = torch.zeros_like(seats)
        self.turn = Turn(
            _inputs_of(observations, info).mapped(self._tensor),
            seats if self.players > 1 else zeros,
            self._tensor(is_new),
            self._tensor(info.get("opponents", zeros[:, None])),
        )

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(values, device=self._device)

    def _refuse_other_observations(self, observations: Any) -> None:
        batch = runner_of(self._envs.unwrapped)
        plain, _ = batch.observer.observe(batch.rows, batch.logs, batch.indices, batch.seats())
        try:
            np.testing.assert_equal(observations, plain)
        except AssertionError:
            raise ValueError(
                "the wrapper changes the observations, which the saved agent would not get; "
                "change them in the network instead"
            ) from None


def sample_positions(settings: Settings, options: Mapping[str, Any]) -> tuple[Inputs, Any]:
    """Some decisions on the CPU, which are always the same, and the frame that they are in."""
    envs: Any = VectorEnvFor(
        settings.rules.game,
        _SAMPLE_GAMES,
        rules=settings.rules,
        opponents=None,
        reward=settings.reward,
        skip_forced=True,
        show_hands=True,
        autoreset_mode="same_step",
        **options,
    )
    envs.reset(seed=0)
    for _ in range(_SAMPLE_MOVES):
        observations, *_, info = envs.step(envs.suggest("random"))
    inputs = _inputs_of(observations, info).mapped(torch.tensor)
    return inputs, envs.single_observation_space.canonical


def _inputs_of(observations: Any, info: Mapping[str, Any]) -> Inputs:
    parts = observations if isinstance(observations, dict) else {"observation": observations}
    return Inputs(
        parts["observation"], parts.get("history"), info["action_mask"], info.get("hands")
    )
