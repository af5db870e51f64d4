"""The native vector environments behind ``gymnasium.make_vec``: one compiled call a step."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode

from .._state.observers import split_rows
from .._support.validation import as_integer
from ._arrays import Arrays
from ._keywords import show_keywords
from ._outputs import RESULTS, checked_outputs, copied_out
from ._rendering import METADATA
from ._suggestions import suggest
from ._vector_base import VectorBase, autoreset_mode_of

__all__ = ["OneCardVectorEnv", "UnoOfficialVectorEnv", "UnoVectorEnv"]

_DISABLED = AutoresetMode.DISABLED
_SAME_STEP = AutoresetMode.SAME_STEP
_NO_ARRAYS: Mapping[str, np.ndarray] = {}

Step = tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]


class _CardVectorEnv(VectorBase):
    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    _game: str

    def __new__(cls, *arguments: Any, device: Any = None, **settings: Any) -> Any:
        """With a `device`, the environment on tensors stands in for this one."""
        if device is None:
            return super().__new__(cls)
        from .tensors import TensorEnv  # it loads torch

        if hasattr(cls, "_game"):  # or else it is the first argument
            arguments = (cls._game, *arguments)
        return TensorEnv(*arguments, device=device, **settings)

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        device: Any = None,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        mode = autoreset_mode_of(autoreset_mode)
        super().__init__(self._game, num_envs, mode, threads, render_mode, settings)

    def action_masks(self) -> np.ndarray:
        """``[games, actions]`` of int8, with 1 for each legal action."""
        return self._batch.masks()

    def suggest(self, agent: Any) -> np.ndarray:
        """``[games]``: the action that this agent would take now. No game changes."""
        return suggest(self._batch, agent)

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """One seed gives each game a stream that no other seed gives. A list has one for each.

        The option "reset_mask" resets only some games, and "games" lists a `Game` to start from,
        or None, for each.
        """
        seeds, chosen, games = self._reset_request(seed, options)
        batch = self._batch
        with batch.lock:
            arrays = batch.new.arrays()
            batch.begin_reset(seeds, arrays, chosen, games)
            super().reset(seed=as_integer(seed))
            observations, infos = self._observations_and_infos(arrays, batch.seats(), _NO_ARRAYS)
            batch.finish()
        if chosen is not None:
            infos |= {key: chosen.copy() for key in infos if key.startswith("_")}
        if self.render_mode == "human":
            self.render()
        return observations, infos

    def step(self, actions: Any, *, out: Mapping[str, Any] | None = None) -> Step:
        """Play ``[games]`` actions. `out` names arrays to write into, such as a rollout's."""
        batch = self._batch
        mode = self.autoreset_mode
        with batch.lock:
            if mode is _DISABLED and batch.ended().any():
                raise ResetNeeded("a game has ended: call reset(options={'reset_mask': ended})")
            out = (
                _NO_ARRAYS if out is None else checked_outputs(out, batch.new.forms, self.num_envs)
            )
            arrays = self._arrays_from(out) if out else batch.new.arrays()
            results = reward, terminated, truncated, seats = batch.new.results()
            batch.begin_step(actions, arrays, results)
            observations, infos = self._observations_and_infos(arrays, seats, out)
            if batch.record:
                for index in np.flatnonzero(terminated | truncated).tolist():
                    self._add_info(infos, batch.ending_info(index), index)
            if mode is _SAME_STEP:
                self._restart(terminated | truncated, arrays, observations, infos)
            if out:
                infos["action_mask"] = out.get("action_mask", infos["action_mask"])
                reward, terminated, truncated = map(copied_out, [out] * 3, RESULTS, results)
            batch.finish()
        if self.render_mode == "human":
            self.render()
        return observations, reward, terminated, truncated, infos

    def _arrays_from(self, out: Mapping[str, np.ndarray]) -> Arrays:
        observations, masks = (
            out[name] if name in out else self._batch.new.empty[name]()
            for name in ("observation", "action_mask")
        )
        return observations, masks.view(np.int8), self._batch.new.rewards()

    def _observations_and_infos(
        self, arrays: Arrays, seats: np.ndarray, out: Mapping[str, np.ndarray]
    ) -> tuple[Any, dict[str, Any]]:
        batch = self._batch
        observations, masks, rewards = arrays
        present = batch.new.all_true
        illegal = batch.episodes["illegal"].copy() if batch.any_illegal else batch.new.all_false()
        infos = {
            "action_mask": masks, "_action_mask": present(),
            "seat": seats, "_seat": present(),
            "illegal_action": illegal, "_illegal_action": present(),
        }  # fmt: skip
        if batch.plays_all:
            infos["rewards"] = rewards
            infos["_rewards"] = present()
        if batch.pooled:
            infos["opponents"] = batch.pooled.opponents(batch)
            infos["_opponents"] = present()
        if batch.show_hands:
            hands = out["hands"] if "hands" in out else batch.new.empty["hands"]()
            infos["hands"] = batch.hands(batch.indices, seats, hands)
            infos["_hands"] = present()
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
        batch = self._batch
        indices = np.flatnonzero(ended)
        if len(indices) == 0:
            return
        final_obs = np.empty(self.num_envs, object)
        final_obs[indices] = np.fromiter(split_rows(observations, indices), object, len(indices))
        final_info = {}
        for key in [key for key in infos if not key.startswith("_")]:
            values = infos[key]
            final_info[key] = np.empty_like(values) if key == "record" else np.zeros_like(values)
            final_info[key][indices] = values[indices]
            final_info[f"_{key}"] = infos[f"_{key}"] & ended
        infos["illegal_action"][indices] = False
        if batch.record:
            del infos["record"], infos["_record"]
        batch.begin_restart(indices, *arrays[:2])
        batch.observe_again(indices, observations, infos)
        infos.update(final_obs=final_obs, _final_obs=ended)
        infos.update(final_info=final_info, _final_info=ended.copy())


class VectorEnvFor(_CardVectorEnv):
    """For a game that is known only by its name."""

    def __init__(self, game: str, num_envs: int, **settings: Any) -> None:
        self._game = game
        super().__init__(num_envs, **settings)


@show_keywords
class OneCardVectorEnv(_CardVectorEnv):
    """Many games of One Card. It takes `OneCardEnv`'s keywords and those of `make_vec`."""

    _game = "onecard"


@show_keywords
class UnoVectorEnv(_CardVectorEnv):
    """Many games of UNO. It takes `UnoEnv`'s keywords and those of `make_vec`."""

    _game = "uno"


@show_keywords
class UnoOfficialVectorEnv(_CardVectorEnv):
    """`UnoVectorEnv` with the printed rules, as in `UnoRules.official`."""

    _game = "UnoOfficial-v0"
