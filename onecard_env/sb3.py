"""A native Stable-Baselines3 `VecEnv`, which MaskablePPO takes as it is."""

import time
from typing import Any

import numpy as np
from gymnasium import spaces

from ._support.extras import require_extra
from ._support.validation import whole_number
from .envs._episodes import METADATA, Episodes, render_mode_of
from .game import Game
from .observation import observation_space

require_extra("train", "stable_baselines3")

from stable_baselines3.common.vec_env import VecEnv  # noqa: E402

__all__ = ["CardVecEnv", "make_vec_env"]


def make_vec_env(
    env_id: str = "OneCard-v0", n_envs: int = 1, seed: int | None = None, **settings: Any
) -> "CardVecEnv":
    """`n_envs` games, with the Gymnasium environment's keywords and `threads`.

    `seed` applies at the first reset, as ``seed + i`` for game i.
    """
    env = CardVecEnv(env_id, n_envs, **settings)
    if seed is not None:
        env.seed(seed)
    return env


class CardVecEnv(VecEnv):
    """Games that step in one compiled call, and are dealt again in the step that ends them.

    It reports ``info["episode"]`` itself, so it needs no `VecMonitor`.
    """

    def __init__(
        self,
        env_id: str = "OneCard-v0",
        n_envs: int = 1,
        *,
        threads: int = 1,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self.render_mode = render_mode_of(render_mode)
        self._batch = Episodes(env_id, n_envs, threads, ("threads",), **settings)
        self.rules, self.num_envs = self._batch.rules, len(self._batch.rows)
        actions: spaces.Discrete = spaces.Discrete(self.rules.num_actions)
        super().__init__(self.num_envs, observation_space(self.rules), actions)
        self.metadata = dict(METADATA)
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        self._started = time.time()
        self._actions: Any = None

    def game(self, index: int) -> Game:
        """A copy of one game in play. It shows every hand, so it is not for the learner."""
        self._batch.require_play()
        return self._batch.game(whole_number("index", index, 0, self.num_envs - 1))

    def action_masks(self) -> np.ndarray:
        """An int8 row a game, with 1 for each legal action."""
        return self._batch.masks()

    def seed(self, seed: int | None = None) -> Any:
        """Seed the next reset. Unlike the base class, this leaves NumPy's global state alone."""
        first = np.random.default_rng().integers(2**62) if seed is None else seed
        return super().seed(whole_number("seed", first, 0))

    def reset(self) -> np.ndarray:
        observations, masks, rewards = self._batch.reset(self._seeds)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        self.reset_infos = self._infos(masks, rewards)
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        table, episodes = self._batch, self._batch.episodes
        observations, masks, rewards = table.step(self._actions)
        reward, ended = episodes["reward"].astype(np.float32), table.ended()
        self._returns += episodes["reward"]
        self._lengths += 1
        indices = np.flatnonzero(ended)
        illegal = np.flatnonzero(episodes["illegal"]).tolist() if table.any_illegal else []
        seconds = round(time.time() - self._started, 6)
        endings = [
            {
                "terminal_observation": last,
                "TimeLimit.truncated": truncated,
                "episode": {"r": total, "l": length, "t": seconds},
                **table.ending_info(index),
            }
            for index, last, truncated, total, length in zip(
                indices.tolist(),
                observations[indices],
                episodes["truncated"][indices].tolist(),
                self._returns[indices].tolist(),
                self._lengths[indices].tolist(),
                strict=True,
            )
        ]
        self._returns[indices] = self._lengths[indices] = 0
        if endings:
            table.restart_ended(observations, masks)
        infos = self._infos(masks, rewards)
        for index, ending in zip(indices.tolist(), endings, strict=True):
            infos[index].update(ending)
        for index in illegal:
            infos[index]["illegal_action"] = True
        return observations, reward, ended, infos

    def _infos(self, masks: np.ndarray, rewards: np.ndarray) -> list[dict[str, Any]]:
        """A mask and seat belong to the observation beside them: after an end, the new game's."""
        seats = self._batch.episodes["seat"].tolist()
        infos = [
            {"action_mask": mask, "seat": seat} for mask, seat in zip(masks, seats, strict=True)
        ]
        if self._batch.plays_all:
            for info, row in zip(infos, rewards, strict=True):
                info["rewards"] = row
        if self.render_mode == "human":
            self.render()
        return infos

    def close(self) -> None:
        """There is nothing to release."""

    def get_images(self) -> list[np.ndarray | None]:
        return [self._batch.render(index, "rgb_array") for index in range(self.num_envs)]

    def render(self, mode: str | None = None) -> Any:
        if self.render_mode not in ("ansi", "human"):
            return super().render(mode)
        texts = [self._batch.render(index, self.render_mode) for index in range(self.num_envs)]
        return "\n\n".join(texts) if self.render_mode == "ansi" else None

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(f"cannot set {attr_name}: the games' settings are fixed on creation")

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        chosen = list(self._get_indices(indices))
        if method_name == "action_masks":
            masks = self.action_masks()
            return list(masks if indices is None else masks[chosen])
        if method_name == "render":
            return [self._batch.render(index, self.render_mode) for index in chosen]
        raise AttributeError(f"the games have action_masks and render, but no {method_name}")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """True for `Monitor` alone, whose work this class does."""
        return [wrapper_class.__name__ == "Monitor"] * len(list(self._get_indices(indices)))
