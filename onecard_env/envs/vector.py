"""The native vector environments behind ``gymnasium.make_vec``: one compiled call a step."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv

from .._support.validation import choice, whole_number
from ..game import Game
from ..observation import observation_space
from ._episodes import METADATA, Episodes, render_mode_of

__all__ = ["OneCardVectorEnv", "UnoVectorEnv"]

_MODES = {mode.name.lower(): mode for mode in AutoresetMode}


def _autoreset_mode(mode: Any) -> AutoresetMode:
    if isinstance(mode, AutoresetMode) or mode in [known.value for known in AutoresetMode]:
        return AutoresetMode(mode)
    return _MODES[choice("autoreset_mode", mode, list(_MODES))]


class _CardVectorEnv(VectorEnv[np.ndarray, Any, np.ndarray]):
    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    _game: ClassVar[str]

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = METADATA | {"autoreset_mode": self.autoreset_mode}
        self.render_mode = render_mode_of(render_mode)
        own_keywords = ("autoreset_mode", "threads")
        self._batch = Episodes(self._game, num_envs, threads, own_keywords, **settings)
        self.rules, self.num_envs = self._batch.rules, len(self._batch.rows)
        self._all_present = np.ones((3, self.num_envs), bool)
        self.single_observation_space = single = observation_space(self.rules)
        self.single_action_space = spaces.Discrete(self.rules.num_actions)
        self.action_space = spaces.MultiDiscrete(np.full(self.num_envs, self.rules.num_actions))
        self.observation_space = _stacked(single, self.num_envs)

    def game(self, index: int) -> Game:
        """A copy of one game in play. It shows every hand, so it is not for the learner."""
        self._batch.require_play()
        return self._batch.game(whole_number("index", index, 0, self.num_envs - 1))

    def action_masks(self) -> np.ndarray:
        """An int8 row a game, with 1 for each legal action."""
        return self._batch.masks()

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Game i gets ``seed + i``. ``options={"reset_mask": mask}`` deals only some games."""
        chosen = (options or {}).get("reset_mask")
        if chosen is not None:
            chosen = np.asarray(chosen)
            if chosen.shape != (self.num_envs,) or chosen.dtype != bool:
                raise ValueError(f"reset_mask must hold {self.num_envs} bools, one a game")
        seeds: Any = None
        if isinstance(seed, list | tuple) or np.ndim(seed):  # type: ignore[arg-type]
            seeds = list(seed)  # type: ignore[arg-type]
            if len(seeds) != self.num_envs:
                raise ValueError(f"expected {self.num_envs} seeds, one a game, not {len(seeds)}")
        elif seed is not None:
            first = whole_number("seed", seed, 0)
            super().reset(seed=first)
            seeds = range(first, first + self.num_envs)
        observations, masks, rewards = self._batch.reset(seeds, chosen)
        return observations, self._shown(self._infos(masks, rewards))

    def step(
        self, actions: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        episodes = self._batch.episodes
        if self.autoreset_mode is AutoresetMode.DISABLED and self._batch.ended().any():
            raise ResetNeeded("a game has ended: call reset(options={'reset_mask': ended})")
        observations, masks, rewards = self._batch.step(actions)
        reward = episodes["reward"].copy()
        terminated, truncated = episodes["terminated"].copy(), episodes["truncated"].copy()
        infos = self._infos(masks, rewards)
        if self._batch.any_illegal:
            infos["illegal_action"] = episodes["illegal"].copy()
            infos["_illegal_action"] = episodes["illegal"].copy()
        if self._batch.record:
            for index in np.flatnonzero(terminated | truncated).tolist():
                self._add_info(infos, self._batch.ending_info(index), index)
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            self._restart(terminated | truncated, observations, infos)
        return observations, reward, terminated, truncated, self._shown(infos)

    def render(self) -> tuple[Any, ...] | None:
        frames = [self._batch.render(index, self.render_mode) for index in range(self.num_envs)]
        return tuple(frames) if self.render_mode in ("ansi", "rgb_array") else None

    def _shown(self, infos: dict[str, Any]) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        return infos

    def _infos(self, masks: np.ndarray, rewards: np.ndarray) -> dict[str, Any]:
        present = self._all_present.copy()
        seats = self._batch.episodes["seat"].astype(np.int64)
        infos = {
            "action_mask": masks,
            "_action_mask": present[0],
            "seat": seats,
            "_seat": present[1],
        }
        if self._batch.plays_all:
            infos["rewards"], infos["_rewards"] = rewards, present[2]
        return infos

    def _restart(self, ended: np.ndarray, observations: np.ndarray, infos: dict[str, Any]) -> None:
        """Move the ended games' last step to "final_obs" and "final_info", and deal them again."""
        indices = np.flatnonzero(ended)
        if len(indices) == 0:
            return
        final_obs = np.empty(self.num_envs, object)
        final_obs[indices] = np.fromiter(observations[indices], object, len(indices))
        final_info = {}
        for key in [key for key in infos if not key.startswith("_")]:
            values, present = infos[key], infos[f"_{key}"]
            final_info[key] = np.empty_like(values) if key == "record" else np.zeros_like(values)
            final_info[key][indices] = values[indices]
            final_info[f"_{key}"] = present & ended
            if key in ("illegal_action", "record"):
                values[indices], present[indices] = (None if key == "record" else False), False
                if not present.any():
                    del infos[key], infos[f"_{key}"]
            if not final_info[f"_{key}"].any():
                del final_info[key], final_info[f"_{key}"]
        self._batch.restart_ended(observations, infos["action_mask"])
        infos["seat"][:] = self._batch.episodes["seat"]
        if self._batch.plays_all:
            infos["rewards"][indices] = 0
        infos.update(final_obs=final_obs, _final_obs=ended)
        infos.update(final_info=final_info, _final_info=ended.copy())


def _stacked(single: spaces.Box, count: int) -> spaces.Box:
    """``batch_space(single, count)``, with bounds that take no memory for each game."""
    stacked = spaces.Box(single.low[None], single.high[None], dtype=np.float32)
    stacked._shape = shape = (count, *single.shape)
    for bound in ("low", "high", "bounded_below", "bounded_above"):
        setattr(stacked, bound, np.broadcast_to(getattr(stacked, bound), shape))
    return stacked


class OneCardVectorEnv(_CardVectorEnv):
    """Many games of One Card. It takes `OneCardEnv`'s keywords, `autoreset_mode` and `threads`."""

    _game = "onecard"


class UnoVectorEnv(_CardVectorEnv):
    """Many games of UNO. It takes `UnoEnv`'s keywords, `autoreset_mode` and `threads`."""

    _game = "uno"
