"""The Gymnasium environments ``OneCard-v0`` and ``Uno-v0``."""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

from .._support.validation import whole_number
from ..game import Game
from ..observation import observation_space
from ._episodes import METADATA, render_mode_of
from ._one_game import OneGame

__all__ = ["OneCardEnv", "UnoEnv"]


class _CardEnv(gymnasium.Env[np.ndarray, Any]):
    metadata = METADATA
    _game: ClassVar[str]

    def __init__(self, *, render_mode: str | None = None, **settings: Any) -> None:
        self.metadata = dict(METADATA)
        self.render_mode = render_mode_of(render_mode)
        self._batch = OneGame(self._game, **settings)
        self.rules = self._batch.rules
        self.observation_space = observation_space(self.rules)
        self.action_space = spaces.Discrete(self.rules.num_actions)

    @property
    def game(self) -> Game:
        """A copy of the game in play. It shows every hand, so it is not for the learner."""
        self._batch.require_play()
        return self._batch.game(0)

    def action_masks(self) -> np.ndarray:
        """An int8 vector with 1 for each legal action."""
        mask: np.ndarray = self._batch.masks()[0]
        return mask

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        seed = None if seed is None else whole_number("seed", seed, 0)
        super().reset(seed=seed)
        (observations, masks, rewards), outcome = self._batch.deal(seed)
        return observations[0], self._info(masks, rewards, outcome[4])

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        (observations, masks, rewards), outcome = self._batch.play(action)
        reward, terminated, truncated, illegal, seat = outcome
        info = self._info(masks, rewards, seat)
        if illegal:
            info["illegal_action"] = True
        if terminated or truncated:
            info.update(self._batch.ending_info(0))
        return observations[0], reward, terminated, truncated, info

    def render(self) -> Any:
        return self._batch.render(0, self.render_mode)

    def _info(self, masks: np.ndarray, rewards: np.ndarray, seat: int) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        if self._batch.plays_all:
            return {"action_mask": masks[0], "seat": seat, "rewards": rewards[0]}
        return {"action_mask": masks[0], "seat": seat}


class OneCardEnv(_CardEnv):
    """One Card for one learner. It takes `OneCardRules`' fields and the environment keywords."""

    _game = "onecard"


class UnoEnv(_CardEnv):
    """UNO for one learner. It takes `UnoRules`' fields and the environment keywords."""

    _game = "uno"
