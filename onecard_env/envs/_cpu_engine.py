"""The tensor environment's work on the CPU: the usual kernels write into the tensors' memory."""

import contextlib
from typing import Any

import numpy as np
import torch

from ._episodes import Episodes
from ._suggestions import suggest
from ._tensor_forms import FINAL, Tensors, shown_forms
from ._vector_base import ResetRequest


class CpuEngine:
    """Its caller holds the batch's lock."""

    def __init__(self, batch: Episodes) -> None:
        self._batch = batch
        self._shown = list(shown_forms(batch))

    def on_host(self) -> Any:
        """A context in which the batch holds the games, and may change them."""
        return contextlib.nullcontext()

    def fetch(self, games: slice) -> None:
        """Let the batch hold these games as they are now."""

    def masks(self) -> torch.Tensor:
        return torch.from_numpy(self._batch.masks())

    def suggest(self, agent: Any) -> torch.Tensor:
        return torch.from_numpy(suggest(self._batch, agent))

    def reset(self, request: ResetRequest, tensors: Tensors) -> None:
        batch = self._batch
        arrays = _arrays_of(tensors)
        basic = arrays["observation"], arrays["action_mask"], batch.new.rewards()
        batch.begin_reset(request.seeds, basic, request.chosen, request.games)
        self._show(arrays)
        batch.finish()

    def step(self, actions: torch.Tensor, tensors: Tensors) -> dict[str, Any]:
        """Returns what ``info["final_info"]`` has besides tensors."""
        batch = self._batch
        arrays = _arrays_of(tensors)
        basic = arrays["observation"], arrays["action_mask"], batch.new.rewards()
        batch.begin_step(actions.numpy(), basic)
        self._show(arrays)
        episodes = batch.episodes
        arrays["rewards"][:] = basic[2]
        arrays["reward"][:] = episodes["reward"]
        arrays["win_share"][:] = episodes["win_share"]
        arrays["terminated"][:] = episodes["terminated"]
        arrays["truncated"][:] = episodes["truncated"]
        arrays["illegal_action"][:] = episodes["illegal"]
        arrays["ended"][:] = batch.ended()
        ended = np.flatnonzero(arrays["ended"])
        records = self._records(ended) if batch.record else {}
        if len(ended):
            self._restart(ended, arrays)
        batch.finish()
        return records

    def _show(self, arrays: dict[str, np.ndarray]) -> None:
        """Write all that is shown besides the observations and masks."""
        batch = self._batch
        arrays["seat"][:] = batch.episodes["seat"]
        if batch.observer.history:
            batch.with_history(arrays["observation"], arrays["history"])
        if batch.show_hands:
            batch.hands(batch.indices, arrays["seat"], arrays["hands"])
        if batch.observer.canonical:
            batch.real_actions(arrays["real_actions"])
        if batch.pooled:
            arrays["opponents"][:] = batch.pooled.opponents(batch)

    def _restart(self, ended: np.ndarray, arrays: dict[str, np.ndarray]) -> None:
        batch = self._batch
        for name in self._shown:
            arrays[FINAL + name][ended] = arrays[name][ended]
        batch.begin_restart(ended, arrays["observation"], arrays["action_mask"])
        batch.observe_again(ended, arrays, arrays)

    def _records(self, ended: np.ndarray) -> dict[str, Any]:
        records = np.empty(len(self._batch.rows), object)
        for index in ended.tolist():
            records[index] = self._batch.ending_info(index)["record"]
        return {"record": records}


def _arrays_of(tensors: Tensors) -> dict[str, np.ndarray]:
    arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
    arrays["action_mask"] = arrays["action_mask"].view(np.int8)
    return arrays
