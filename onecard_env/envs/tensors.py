"""The vector environment on torch tensors, behind ``gymnasium.make_vec(..., device=)``."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from .._support.extras import require_extra
from .._support.validation import as_integer, whole_number
from ..batch import GameBatch
from ..game import Game
from ._episodes import Episodes
from ._vector_base import VectorBase, autoreset_mode_of

# ruff: noqa: E402
require_extra("train", "torch")

import torch

from .._gpu.games import fitting_in_memory
from .._support.devices import action_tensor, checked_device
from .._tensor_batch import on_device
from ._cpu_engine import CpuEngine
from ._gpu_engine import GpuEngine
from ._tensor_forms import FINAL, Tensors, output_tensors, shown_forms, step_forms

__all__ = ["TensorEnv"]

_OBSERVED = ("observation", "history")
_OF_THE_STEP = ("rewards", "win_share", "illegal_action")

Step = tuple[Any, torch.Tensor, torch.Tensor, torch.Tensor, dict[str, Any]]


class TensorEnv(VectorBase):
    """Games that take and give tensors on `device`, and start again in the step that ends them.

    Every step gives the same keys and shapes, with one row for each game.
    """

    def __init__(
        self,
        game: str,
        num_envs: int = 1,
        *,
        device: Any,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        threads: int = 1,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self.device = checked_device(device)
        if autoreset_mode_of(autoreset_mode) is not AutoresetMode.SAME_STEP:
            raise ValueError(
                "with device= games restart in the same step: leave out autoreset_mode"
            )
        super().__init__(game, num_envs, AutoresetMode.SAME_STEP, threads, render_mode, settings)
        self._shown = shown_forms(self._batch)
        self._forms = step_forms(self._batch)
        self._prepare_process()
        with fitting_in_memory(self.num_envs, self.device):  # so that the first step fits too
            output_tensors(None, self._forms, self.device)

    def _prepare_process(self) -> None:
        """Make what a pickle leaves out."""
        self._engine = _engine_for(self._batch, self.device)
        self._all_true = torch.ones(self.num_envs, dtype=torch.bool, device=self.device)

    def __getstate__(self) -> dict[str, Any]:
        with self._batch.lock:
            self._engine.fetch(slice(None))
            return vars(self) | {"_engine": None, "_all_true": None}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved, device=checked_device(saved["device"]))
        self._prepare_process()

    def game(self, index: int) -> Game:
        """A copy of one game in play. It shows every hand, so it is not for the learner."""
        with self._batch.lock:
            index = whole_number("index", index, 0, self.num_envs - 1)
            self._engine.fetch(slice(index, index + 1))
            return super().game(index)

    def games(self) -> GameBatch:
        """A copy of all games in play, on the same device."""
        with self._batch.lock:
            self._engine.fetch(slice(None))
            return on_device(super().games(), self.device)

    def action_masks(self) -> torch.Tensor:
        """``[games, actions]`` of int8, with 1 for each legal action."""
        with self._batch.lock:
            return self._engine.masks()

    def suggest(self, agent: Any) -> torch.Tensor:
        """``[games]``: the action that this agent would take now. No game changes."""
        with self._batch.lock:
            return self._engine.suggest(agent)

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """It takes the seeds and options of the environment on arrays, and deals the same games."""
        request = self._reset_request(seed, options)
        tensors = output_tensors(None, self._shown, torch.device("cpu"))
        with self._batch.lock:
            self._engine.reset(request, tensors)
            super().reset(seed=as_integer(seed))
        for name in _OF_THE_STEP:
            shape, dtype = self._forms[name]
            tensors[name] = torch.zeros(shape, dtype=dtype)
        tensors = {name: tensor.to(self.device) for name, tensor in tensors.items()}
        present = self._all_true
        if request.chosen is not None:
            present = torch.tensor(request.chosen, device=self.device)
        if self.render_mode == "human":
            self.render()
        return self._observations(tensors, ""), self._info(tensors, "", present)

    def step(self, actions: Any, *, out: Mapping[str, torch.Tensor] | None = None) -> Step:
        """Play ``[games]`` actions. `out` names tensors to write into, such as a rollout's."""
        checked = action_tensor(actions, self.num_envs, self.device)
        with self._batch.lock:
            self._batch.require_play()
            tensors = output_tensors(out, self._forms, self.device)
            records = self._engine.step(checked, tensors)
        ended = tensors["ended"]
        info = self._info(tensors, "", self._all_true)
        info["final_obs"] = self._observations(tensors, FINAL)
        info["final_info"] = self._info(tensors, FINAL, ended)
        info["_final_obs"] = info["_final_info"] = ended
        for name, values in records.items():
            info["final_info"] |= {name: values, f"_{name}": ended}
        if self.render_mode == "human":
            self.render()
        observations = self._observations(tensors, "")
        return observations, tensors["reward"], tensors["terminated"], tensors["truncated"], info

    def _seed_deals(self, generator: np.random.Generator) -> None:
        with self._batch.lock, self._engine.on_host():
            super()._seed_deals(generator)

    def _observations(self, tensors: Tensors, prefix: str) -> Any:
        if "history" in self._shown:
            return {name: tensors[prefix + name] for name in _OBSERVED}
        return tensors[prefix + "observation"]

    def _info(self, tensors: Tensors, prefix: str, present: torch.Tensor) -> dict[str, Any]:
        """As in Gymnasium, each key has a twin that says which games have it."""
        info = {name: tensors[prefix + name] for name in self._shown if name not in _OBSERVED}
        info |= {name: tensors[name] for name in _OF_THE_STEP}
        return info | {f"_{name}": present for name in info}


def _engine_for(batch: Episodes, device: torch.device) -> CpuEngine | GpuEngine:
    return CpuEngine(batch) if device.type == "cpu" else GpuEngine(batch, device)
