"""The native vector environments behind ``gymnasium.make_vec``: one compiled call a step."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from numpy.lib.stride_tricks import as_strided

from .._state.observers import split_rows
from .._support.validation import as_integer, choice
from ..game import Game
from ._arrays import Arrays
from ._episodes import Episodes
from ._keywords import reset_options, show_keywords
from ._outputs import OUTCOMES, checked_outputs, copied_out
from ._rendering import METADATA, render_game, render_mode_of
from ._seeding import SeedsItsDeals, game_seeds
from ._start_positions import positions_by_index
from ._suggestions import suggest

__all__ = ["OneCardVectorEnv", "UnoOfficialVectorEnv", "UnoVectorEnv"]

_MODES = {mode.name.lower(): mode for mode in AutoresetMode}
_DISABLED, _SAME_STEP = AutoresetMode.DISABLED, AutoresetMode.SAME_STEP
_NO_ARRAYS: Mapping[str, np.ndarray] = {}

Step = tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]


def _autoreset_mode(mode: Any) -> AutoresetMode:
    if isinstance(mode, AutoresetMode) or mode in [known.value for known in AutoresetMode]:
        return AutoresetMode(mode)
    return _MODES[choice("autoreset_mode", mode, list(_MODES))]


class _CardVectorEnv(SeedsItsDeals, VectorEnv[Any, Any, np.ndarray]):
    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    _game: str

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
        self.single_observation_space = single = self._batch.observation_space()
        self.single_action_space = self._batch.action_space()
        self.action_space = spaces.MultiDiscrete(np.full(self.num_envs, self.rules.num_actions))
        self.observation_space = _stacked(single, self.num_envs)

    def game(self, index: int) -> Game:
        """A copy of one game in play. It shows every hand, so it is not for the learner."""
        return self._batch.game_in_play(index)

    def action_masks(self) -> np.ndarray:
        """An int8 row a game, with 1 for each legal action."""
        return self._batch.masks()

    def suggest(self, agent: Any) -> np.ndarray:
        """The action that a compiled agent would take now, in each game. No game changes."""
        return suggest(self._batch, agent)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """What this method or attribute of a single environment gives, for each game."""
        if name in ("action_masks", "suggest", "render"):
            results = getattr(self, name)(*args, **kwargs)
            return (None,) * self.num_envs if results is None else tuple(results)
        if name == "game":
            return tuple(map(self.game, range(self.num_envs)))
        return (
            getattr(self, f"single_{name}" if name.endswith("_space") else name),
        ) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """One seed gives each game a stream that no other seed gives. A list has one for each.

        The option "reset_mask" resets only some games, and "games" lists a `Game` to start from,
        or None, for each.
        """
        given, batch = reset_options(options, ["games", "reset_mask"]), self._batch
        chosen, games = given.get("reset_mask"), given.get("games")
        if chosen is not None:
            chosen = np.asarray(chosen)
            if chosen.shape != (self.num_envs,) or chosen.dtype != bool:
                raise ValueError(f"reset_mask must hold {self.num_envs} bools, one a game")
        if games is not None:
            games = positions_by_index(games, self.num_envs)
        seeds = None if seed is None else game_seeds(seed, self.num_envs)
        with batch.lock:
            batch.begin_reset(seeds, arrays := batch.new.arrays(), chosen, games)
            super().reset(seed=as_integer(seed))
            observations, infos = self._observations_and_infos(arrays, batch.seats(), _NO_ARRAYS)
            batch.finish()
        if chosen is not None:
            infos |= {key: chosen.copy() for key in infos if key.startswith("_")}
        if self.render_mode == "human":
            self.render()
        return observations, infos

    def step(self, actions: Any, *, out: Mapping[str, Any] | None = None) -> Step:
        """`out` names arrays to write into, such as a slice of a rollout buffer."""
        batch, mode = self._batch, self.autoreset_mode
        with batch.lock:
            if mode is _DISABLED and batch.ended().any():
                raise ResetNeeded("a game has ended: call reset(options={'reset_mask': ended})")
            out = (
                _NO_ARRAYS if out is None else checked_outputs(out, batch.new.forms, self.num_envs)
            )
            arrays = self._arrays_from(out) if out else batch.new.arrays()
            outcomes = reward, terminated, truncated, seats = batch.new.outcomes()
            batch.begin_step(actions, arrays, outcomes)
            observations, infos = self._observations_and_infos(arrays, seats, out)
            if batch.record:
                for index in np.flatnonzero(terminated | truncated).tolist():
                    self._add_info(infos, batch.ending_info(index), index)
            if mode is _SAME_STEP:
                self._restart(terminated | truncated, arrays, observations, infos)
            if out:
                infos["action_mask"] = out.get("action_mask", infos["action_mask"])
                reward, terminated, truncated = map(copied_out, [out] * 3, OUTCOMES, outcomes)
            batch.finish()
        if self.render_mode == "human":
            self.render()
        return observations, reward, terminated, truncated, infos

    def render(self) -> tuple[Any, ...] | None:
        frames = [
            render_game(self._batch, index, self.render_mode) for index in range(self.num_envs)
        ]
        return tuple(frames) if self.render_mode in ("ansi", "rgb_array") else None

    def _arrays_from(self, out: Mapping[str, np.ndarray]) -> Arrays:
        observations, masks = (
            out[name] if name in out else self._batch.new.empty[name]()
            for name in ("observation", "action_mask")
        )
        return observations, masks.view(np.int8), self._batch.new.rewards()

    def _observations_and_infos(
        self, arrays: Arrays, seats: np.ndarray, out: Mapping[str, np.ndarray]
    ) -> tuple[Any, dict[str, Any]]:
        batch, (observations, masks, rewards) = self._batch, arrays
        present = batch.new.all_true
        illegal = batch.episodes["illegal"].copy() if batch.any_illegal else batch.new.all_false()
        infos = {
            "action_mask": masks, "_action_mask": present(),
            "seat": seats, "_seat": present(),
            "illegal_action": illegal, "_illegal_action": present(),
        }  # fmt: skip
        if batch.plays_all:
            infos["rewards"], infos["_rewards"] = rewards, present()
        if batch.pooled:
            infos["opponents"], infos["_opponents"] = batch.pooled.opponents(batch), present()
        if batch.show_hands:
            hands = out["hands"] if "hands" in out else batch.new.empty["hands"]()
            infos["hands"], infos["_hands"] = batch.hands(batch.indices, seats, hands), present()
        if batch.frames is not None:
            infos["real_actions"] = batch.real_actions(out.get("real_actions"))
            infos["_real_actions"] = present()
        if batch.observer.history:
            return batch.with_history(observations, out.get("history")), infos
        return observations, infos

    def _restart(
        self, ended: np.ndarray, arrays: Arrays, observations: Any, infos: dict[str, Any]
    ) -> None:
        """Move the ended games' last step to "final_obs" and "final_info", and start them again."""
        batch, indices = self._batch, np.flatnonzero(ended)
        if len(indices) == 0:
            return
        final_obs = np.empty(self.num_envs, object)
        final_obs[indices] = np.fromiter(split_rows(observations, indices), object, len(indices))
        final_info = {}
        for key in [key for key in infos if not key.startswith("_")]:
            values, present = infos[key], infos[f"_{key}"]
            final_info[key] = np.empty_like(values) if key == "record" else np.zeros_like(values)
            final_info[key][indices] = values[indices]
            final_info[f"_{key}"] = present & ended
        infos["illegal_action"][indices] = False
        if batch.record:
            del infos["record"], infos["_record"]
        batch.begin_restart(*arrays[:2])
        infos["seat"][:] = batch.episodes["seat"]
        if batch.pooled:
            infos["opponents"] = batch.pooled.opponents(batch)
        batch.observe_again(indices, observations, infos)
        infos.update(final_obs=final_obs, _final_obs=ended)
        infos.update(final_info=final_info, _final_info=ended.copy())


def _stacked(single: Any, count: int) -> Any:
    """``batch_space(single, count)``, with bounds that take no memory for each game."""
    if isinstance(single, spaces.Dict):
        return spaces.Dict([(name, _stacked(part, count)) for name, part in single.items()])
    stacked = spaces.Box(single.low[None], single.high[None], dtype=single.dtype)
    stacked._shape = shape = (count, *single.shape)
    for bound in ("low", "high", "bounded_below", "bounded_above"):
        row = getattr(stacked, bound)
        setattr(stacked, bound, as_strided(row, shape, (0, *row.strides[1:])))
    return stacked


class VectorEnvFor(_CardVectorEnv):
    """For a game that is known only by its name."""

    def __init__(self, game: str, num_envs: int, **settings: Any) -> None:
        self._game = game
        super().__init__(num_envs, **settings)


@show_keywords
class OneCardVectorEnv(_CardVectorEnv):
    """Many games of One Card. It takes `OneCardEnv`'s keywords, `autoreset_mode` and `threads`."""

    _game = "onecard"


@show_keywords
class UnoVectorEnv(_CardVectorEnv):
    """Many games of UNO. It takes `UnoEnv`'s keywords, `autoreset_mode` and `threads`."""

    _game = "uno"


@show_keywords
class UnoOfficialVectorEnv(_CardVectorEnv):
    """`UnoVectorEnv` with the printed rules, as in `UnoRules.official`."""

    _game = "UnoOfficial-v0"
