"""A native Stable-Baselines3 `VecEnv`, which MaskablePPO takes as it is."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from ._state.observers import split_rows
from ._support.extras import require_extra
from .envs._episodes import Episodes
from .envs._keywords import reset_options, show_keywords
from .envs._rendering import METADATA, render_game, render_mode_of
from .envs._seeding import game_seeds
from .envs._start_positions import positions_by_index
from .envs._suggestions import suggest
from .envs._variants import DEFAULT_ID, resolve_id
from .game import Game

require_extra("train", "stable_baselines3")

from stable_baselines3.common.vec_env import VecEnv  # noqa: E402

__all__ = ["CardVecEnv", "make_vec_env"]


@show_keywords
def make_vec_env(
    env_id: str = DEFAULT_ID, n_envs: int = 1, seed: Any = None, **settings: Any
) -> "CardVecEnv":
    """`n_envs` games, with the Gymnasium environment's keywords and `threads`.

    `env_id` may be a registered variant. `seed` is as for `CardVecEnv.seed`.
    """
    env = CardVecEnv(env_id, n_envs, **settings)
    if seed is not None:
        env.seed(seed)
    return env


@show_keywords
class CardVecEnv(VecEnv):
    """Games that step in one compiled call, and are dealt again in the step that ends them.

    It reports ``info["episode"]`` itself, so it needs no `VecMonitor`.
    """

    def __init__(
        self,
        env_id: str = DEFAULT_ID,
        n_envs: int = 1,
        *,
        threads: int = 1,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        env_id, settings = resolve_id(env_id, settings, ("autoreset_mode", "threads"))
        registered_mode = settings.pop("render_mode", None)
        self.render_mode = render_mode_of(render_mode or registered_mode)
        self._batch = Episodes(env_id, n_envs, threads, ("threads",), **settings)
        self.rules, self.num_envs = self._batch.rules, len(self._batch.rows)
        actions: spaces.Discrete = spaces.Discrete(self.rules.num_actions)
        super().__init__(self.num_envs, self._batch.observation_space(), actions)
        self.metadata = dict(METADATA)
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        self._started = time.time()
        self._actions: Any = None

    def game(self, index: int) -> Game:
        """A copy of one game in play. It shows every hand, so it is not for the learner."""
        return self._batch.game_in_play(index)

    def suggest(self, agent: Any) -> np.ndarray:
        """The action that a compiled agent would take now, in each game. No game changes."""
        return suggest(self._batch, agent)

    def action_masks(self) -> np.ndarray:
        """An int8 row a game, with 1 for each legal action."""
        return self._batch.masks()

    def seed(self, seed: Any = None) -> Any:
        """Seed the next reset, with one number for all games or with a list of one for each."""
        seed = int(np.random.default_rng().integers(2**62)) if seed is None else seed
        self._seeds = game_seeds(seed, self.num_envs)
        return list(self._seeds)

    def set_options(self, options: Any = None) -> None:
        """Options for the next reset: "games" for all, or for each game a dict with "game"."""
        if isinstance(options, Mapping) and options.get("games") is not None:
            games = positions_by_index(options["games"], self.num_envs).values()
            others = {name: value for name, value in options.items() if name != "games"}
            options = [others | {"game": game} for game in games]
        if isinstance(options, list) and len(options) != self.num_envs:
            raise ValueError(f"expected options for {self.num_envs} games, not {len(options)}")
        super().set_options(options)

    def reset(self) -> Any:
        batch, options = self._batch, self._options
        self._reset_options()
        games = dict(enumerate(reset_options(each, ["game"]).get("game") for each in options))
        with batch.lock:
            arrays = observations, masks, rewards = batch.new.arrays()
            batch.begin_reset(self._seeds, arrays, None, games)
            self._reset_seeds()
            self._returns[:] = self._lengths[:] = 0
            seen, hands = self._seen(observations, batch.seats())
            self.reset_infos = self._infos(masks, rewards, hands)
            batch.finish()
        if self.render_mode == "human":
            self.render()
        return seen

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step(self, actions: np.ndarray) -> Any:
        with self._batch.lock:
            return super().step(actions)

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        batch = self._batch
        with batch.lock:
            arrays = observations, masks, rewards = batch.new.arrays()
            outcomes = reward, terminated, truncated, seats = batch.new.outcomes()
            batch.begin_step(self._actions, arrays, outcomes)
            self._returns += reward
            self._lengths += 1
            seen, hands = self._seen(observations, seats)
            indices = np.flatnonzero(ended := terminated | truncated)
            illegal = (
                np.flatnonzero(batch.episodes["illegal"]).tolist() if batch.any_illegal else ()
            )
            endings = self._endings(indices, seen, truncated & ~terminated)
            if endings:
                batch.begin_restart(observations, masks)
                batch.observe_again(indices, seen, hands)
            infos = self._infos(masks, rewards, hands)
            for index, ending in zip(indices.tolist(), endings, strict=True):
                self.reset_infos[index] = dict(infos[index])
                if batch.plays_all:
                    self.reset_infos[index]["rewards"] = np.zeros(self.rules.players)
                infos[index].update(ending)
            for info in infos:
                info.setdefault("TimeLimit.truncated", False)
            for index in illegal:
                infos[index]["illegal_action"] = True
            batch.finish()
        if self.render_mode == "human":
            self.render()
        return seen, reward.astype(np.float32), ended, infos

    def _seen(self, observations: np.ndarray, seats: np.ndarray) -> tuple[Any, np.ndarray | None]:
        """The observations with their history, and the hands, where those were asked for."""
        batch = self._batch
        seen = batch.with_history(observations) if batch.observer.history else observations
        return seen, batch.hands(
            batch.indices, seats, batch.new.empty["hands"]()
        ) if batch.show_hands else None

    def _endings(self, indices: np.ndarray, seen: Any, cut_short: np.ndarray) -> list[Any]:
        """What the games that have ended add to their infos. Their statistics start again."""
        seconds = round(time.time() - self._started, 6)
        endings = [
            {
                "terminal_observation": last,
                "TimeLimit.truncated": truncated,
                "episode": {"r": total, "l": length, "t": seconds},
                **self._batch.ending_info(index),
            }
            for index, last, truncated, total, length in zip(
                indices.tolist(),
                split_rows(seen, indices),
                cut_short[indices].tolist(),
                self._returns[indices].tolist(),
                self._lengths[indices].tolist(),
                strict=True,
            )
        ]
        self._returns[indices] = self._lengths[indices] = 0
        return endings

    def _infos(self, masks: np.ndarray, rewards: np.ndarray, hands: Any) -> list[dict[str, Any]]:
        """Mask, seat and hands go with the observation: after an end, they are the new game's."""
        seats = self._batch.episodes["seat"].tolist()
        infos = [
            {"action_mask": mask, "seat": seat, "illegal_action": False}
            for mask, seat in zip(masks, seats, strict=True)
        ]
        for name, rows in (
            ("rewards", rewards if self._batch.plays_all else None),
            ("hands", hands),
        ):
            for info, row in zip(infos, () if rows is None else rows, strict=False):
                info[name] = row
        return infos

    def close(self) -> None:
        """There is nothing to release."""

    def get_images(self) -> list[np.ndarray | None]:
        return [render_game(self._batch, index, "rgb_array") for index in range(self.num_envs)]

    def render(self, mode: str | None = None) -> Any:
        if self.render_mode not in ("ansi", "human"):
            return super().render(mode)
        texts = [
            render_game(self._batch, index, self.render_mode) for index in range(self.num_envs)
        ]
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
            return [render_game(self._batch, index, self.render_mode) for index in chosen]
        raise AttributeError(f"the games have action_masks and render, but no {method_name}")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """True for `Monitor` alone, whose work this class does."""
        return [wrapper_class.__name__ == "Monitor"] * len(list(self._get_indices(indices)))
