"""A native Stable-Baselines3 `VecEnv`, which MaskablePPO takes as it is."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._players.runner import runner_of
from ._support.extras import require_extra
from .batch import GameBatch
from .envs._keywords import reset_options, show_keywords
from .envs._rendering import METADATA, render_game
from .envs._seeding import game_seeds
from .envs._start_positions import positions_by_index
from .envs._variants import DEFAULT_ID, resolve_id
from .envs.vector import VectorEnvFor
from .game import Game

require_extra("train", "stable_baselines3")

from stable_baselines3.common.vec_env import VecEnv  # noqa: E402

__all__ = ["CardVecEnv", "make_vec_env"]

# After an ending these belong to the new game, like the observation.
_OF_THE_NEW_GAME = ("action_mask", "seat", "hands", "real_actions")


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
        game, settings = resolve_id(env_id, settings, ("autoreset_mode", "threads", "device"))
        settings |= {"threads": threads, "render_mode": render_mode or settings.get("render_mode")}
        if "autoreset_mode" in settings:
            raise TypeError(
                "Stable-Baselines3 always resets in the same step: leave out autoreset_mode"
            )
        if settings.get("device") is not None:
            raise TypeError("Stable-Baselines3 takes arrays: give device to the model instead")
        self._envs = envs = VectorEnvFor(game, n_envs, autoreset_mode="same_step", **settings)
        self._batch = runner_of(envs)
        self.rules = envs.rules
        self.render_mode = envs.render_mode
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata = dict(METADATA)
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._started = time.time()
        self._actions: Any = None

    def game(self, index: int) -> Game:
        """A copy of one game in play. It shows every hand, so it is not for the learner."""
        return self._envs.game(index)

    def games(self) -> GameBatch:
        """A copy of all games in play, hidden cards included."""
        return self._envs.games()

    def suggest(self, agent: Any) -> np.ndarray:
        """``[games]``: the action that this agent would take now. No game changes."""
        return self._envs.suggest(agent)

    def action_masks(self) -> np.ndarray:
        """An int8 row a game, with 1 for each legal action."""
        return self._envs.action_masks()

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
        options = self._options
        self._reset_options()
        games = [reset_options(each, ["game"]).get("game") for each in options]
        with self._batch.lock:
            seen, infos = self._envs.reset(seed=self._seeds, options={"games": games})
            self._reset_seeds()
            self._returns[:] = self._lengths[:] = 0
            self.reset_infos = _by_game(infos, slice(None))
        return seen

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step(self, actions: np.ndarray) -> Any:
        with self._batch.lock:
            return super().step(actions)

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        seen, reward, terminated, truncated, batched = self._envs.step(self._actions)
        self._batch.in_play = False  # until the statistics have counted this step
        self._returns += reward
        self._lengths += 1
        last_seen = batched.pop("final_obs", None)
        last = batched.pop("final_info", {})
        infos = _by_game(batched, slice(None))
        ended = np.flatnonzero(terminated | truncated)
        seconds = round(time.time() - self._started, 6)
        for index, ending in zip(ended.tolist(), _by_game(last, ended), strict=True):
            self.reset_infos[index] = first = infos[index]
            infos[index] = ending | {
                name: first[name] for name in _OF_THE_NEW_GAME if name in first
            }
            total = self._returns[index].item()
            length = self._lengths[index].item()
            infos[index]["episode"] = {"r": total, "l": length, "t": seconds}
            infos[index]["terminal_observation"] = last_seen[index]
            if "rewards" in first:
                first["rewards"] = np.zeros(self.rules.players)
        for info, is_cut_short in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            info["TimeLimit.truncated"] = is_cut_short
        self._returns[ended] = self._lengths[ended] = 0
        self._batch.in_play = True
        return seen, reward.astype(np.float32), terminated | truncated, infos

    def close(self) -> None:
        """There is nothing to release."""

    def get_images(self) -> list[np.ndarray | None]:
        return [render_game(self.game, index, "rgb_array") for index in range(self.num_envs)]

    def render(self, mode: str | None = None) -> Any:
        if self.render_mode not in ("ansi", "human"):
            return super().render(mode)
        texts = self._envs.render()
        return texts and "\n\n".join(texts)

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
            return [render_game(self.game, index, self.render_mode) for index in chosen]
        raise AttributeError(f"the games have action_masks and render, but no {method_name}")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """True for `Monitor` alone, whose work this class does."""
        return [wrapper_class.__name__ == "Monitor"] * len(list(self._get_indices(indices)))


def _by_game(infos: dict[str, Any], chosen: Any) -> list[dict[str, Any]]:
    """A vector environment's dict of arrays, as a dict for each of the chosen games."""
    columns = {name: values[chosen] for name, values in infos.items() if name[0] != "_"}
    rows: list[dict[str, Any]] = [{} for _ in columns.get("seat", ())]
    for name, values in columns.items():
        for row, value in zip(rows, values.tolist() if values.ndim == 1 else values, strict=True):
            row[name] = value
    return rows
