"""The Gymnasium environments ``OneCard-v0``, ``Uno-v0`` and ``UnoOfficial-v0``."""

from typing import Any, ClassVar

import gymnasium
import numpy as np

from .._state.observers import row_of
from .._support.validation import whole_number
from ..game import Game
from ._arrays import Arrays
from ._keywords import show_keywords
from ._one_episode import OneEpisode
from ._rendering import METADATA, render_game, render_mode_of
from ._seeding import SeedsItsDeals
from ._suggestions import suggest

__all__ = ["OneCardEnv", "UnoEnv", "UnoOfficialEnv"]


class _CardEnv(SeedsItsDeals, gymnasium.Env[Any, Any]):
    metadata = METADATA
    _game: ClassVar[str]
    _batch: OneEpisode

    def __init__(self, *, render_mode: str | None = None, **settings: Any) -> None:
        self.metadata = dict(METADATA)
        self.render_mode = render_mode_of(render_mode)
        self._batch = OneEpisode(self._game, **settings)
        self.rules = self._batch.rules
        self.observation_space = self._batch.observation_space()
        self.action_space = self._batch.action_space()

    @property
    def game(self) -> Game:
        """A copy of the game in play. It shows every hand, so it is not for the learner."""
        return self._batch.game_in_play(0)

    def action_masks(self) -> np.ndarray:
        """An int8 vector with 1 for each legal action."""
        mask: np.ndarray = self._batch.masks()[0]
        return mask

    def suggest(self, agent: Any) -> int:
        """The action that this agent would take now. The game does not change."""
        return int(suggest(self._batch, agent)[0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """``options={"game": game}`` starts from that position."""
        seed = None if seed is None else whole_number("seed", seed, 0)
        with self._batch.lock:
            arrays, result = self._batch.begin_game(seed, options)
            super().reset(seed=seed)
            observation, info = self._observation_and_info(arrays, result[4], False)
            self._batch.finish()
        if self.render_mode == "human":
            self.render()
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        batch = self._batch
        with batch.lock:
            arrays, (reward, terminated, truncated, illegal, seat) = batch.begin_move(action)
            observation, info = self._observation_and_info(arrays, seat, illegal)
            if terminated or truncated:
                info.update(batch.ending_info(0))
            batch.finish()
        if self.render_mode == "human":
            self.render()
        return observation, reward, terminated, truncated, info

    def render(self) -> Any:
        return render_game(self._batch.game_in_play, 0, self.render_mode)

    def _observation_and_info(
        self, arrays: Arrays, seat: int, illegal: bool
    ) -> tuple[Any, dict[str, Any]]:
        batch = self._batch
        observations, masks, rewards = arrays
        info = {"action_mask": masks[0], "seat": seat, "illegal_action": illegal}
        if batch.plays_all:
            info["rewards"] = rewards[0]
        if batch.pooled:
            info["opponents"] = batch.pooled.opponents(batch)[0]
        if batch.show_hands:
            info["hands"] = batch.hands(batch.indices, batch.seats())[0]
        if batch.frames is not None:
            info["real_actions"] = batch.real_actions()[0]
        if batch.observer.history:
            return row_of(batch.with_history(observations), 0), info
        return observations[0], info


@show_keywords
class OneCardEnv(_CardEnv):
    """One Card for one learner. It takes `OneCardRules`' fields and the environment keywords."""

    _game = "onecard"


@show_keywords
class UnoEnv(_CardEnv):
    """UNO for one learner. It takes `UnoRules`' fields and the environment keywords."""

    _game = "uno"


@show_keywords
class UnoOfficialEnv(_CardEnv):
    """`UnoEnv` with the printed rules, as in `UnoRules.official`."""

    _game = "UnoOfficial-v0"
