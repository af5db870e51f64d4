"""The tensor environment's work on a GPU, where a step is one launch with a thread for each game.

The games live on the GPU. Rare work, such as a reset, copies them into the batch on the host, is
done there by the usual code, and copies them back. Their addresses never change, so that a CUDA
graph of a step stays valid.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from .._gpu.games import (
    address_of,
    bytes_of,
    callees_of,
    encoding_of,
    fitting_in_memory,
    games_in,
    observe,
    shown_in,
    uploaded,
)
from .._gpu.launch import gpu_kernel
from .._inference.models import model_of
from .._kernel import gpu
from .._kernel.batch import MEMBER, PLACE, PYTHON_AGENT
from .._kernel.machine import ptx
from .._kernel.rules.state import NONE
from .._players.compiled import bind
from .._players.registry import agent_names
from ._cpu_engine import CpuEngine
from ._episodes import Episodes
from ._gpu_opponents import ask_module, plays_in_kernel, require_gpu_opponent
from ._tensor_forms import FINAL, Tensors
from ._vector_base import ResetRequest

_LEAST_LOG_ROOM = 256  # moves
_MOST_MEMBERS = np.iinfo(PLACE["member"]).max + 1


class GpuEngine:
    """It has the methods of `CpuEngine`. Its caller holds the batch's lock."""

    def __init__(self, batch: Episodes, device: torch.device) -> None:
        _refuse_host_work(batch)
        self._batch = batch
        self._host = CpuEngine(batch)
        self._device = device
        self._is_ahead = False  # the GPU may have played moves that the batch lacks
        self._suggesters: dict[str, tuple[int, torch.Tensor]] = {}  # policy and parameters, by name
        count = len(batch.rows)
        with fitting_in_memory(count, device):
            self._memory = {
                name: torch.empty_like(array, device=device)
                for name, array in self._host_memory().items()
            }
            self._config = torch.empty_like(bytes_of(batch.config), device=device)
            self._logs = torch.empty((count, 0), dtype=torch.int64, device=device)
            self._names = torch.zeros(_MOST_MEMBERS, dtype=torch.int64, device=device)
            self._asked_members = torch.empty(count, dtype=torch.int64, device=device)
        self._env = gpu.Episodes(self._config.data_ptr(), self._memory["episodes"].data_ptr())
        self._encoding = encoding_of(batch.observer, device)
        self._upload()

    @contextlib.contextmanager
    def on_host(self) -> Iterator[None]:
        self.fetch(slice(None))
        try:
            yield
        finally:
            self._upload()

    def fetch(self, games: slice) -> None:
        if not self._is_ahead:
            return
        batch = self._batch
        for name, array in self._host_memory().items():
            array[games].copy_(self._memory[name][games])
        if room := self._logs.shape[1]:
            torch.from_numpy(batch.logs.view(np.int64))[games, :room].copy_(self._logs[games])
        if batch.frames is not None:
            batch.frames[games] = batch.episodes["frame"][games]

    def masks(self) -> torch.Tensor:
        self._batch.require_play()
        shown = observe(self._memory["rows"], self._logs, self._batch.observer, ["action_mask"])
        return shown["action_mask"]

    def suggest(self, agent: Any) -> torch.Tensor:
        batch = self._batch
        batch.require_play()
        suggester = self._suggester(agent)
        if suggester is None:
            self.fetch(slice(None))
            return self._host.suggest(agent).to(self._device)
        policy, parameters = suggester
        actions = torch.empty(len(batch.rows), dtype=torch.int64, device=self._device)
        gpu_kernel(gpu.suggest_action, frozenset([policy]), self._device).launch(
            len(actions),
            self._games,
            self._env,
            ptx.number_of(policy),
            parameters.data_ptr(),
            actions.data_ptr(),
        )
        return actions

    def reset(self, request: ResetRequest, tensors: Tensors) -> None:
        with self.on_host():
            self._host.reset(request, tensors)

    def step(self, actions: torch.Tensor, tensors: Tensors) -> dict[str, Any]:
        batch = self._batch
        if batch.pooled and batch.pooled.has_changed:
            self._follow_pool()
        if self._has_modules and torch.cuda.is_current_stream_capturing():
            raise ValueError(
                "a CUDA graph cannot hold torch opponents, whose number of moves in a step varies: "
                "play their seats yourself, with opponents=None"
            )
        self._is_ahead = True
        batch.in_play = False
        self._launch(True, actions, tensors)
        while self._has_modules and (answers := self._ask_modules()) is not None:
            self._launch(False, answers, tensors)
        batch.in_play = True
        return {}

    def _launch(self, is_step: bool, actions: torch.Tensor, tensors: Tensors) -> None:
        self._kernel.launch(
            len(actions),
            self._games,
            self._env,
            int(is_step),
            actions.data_ptr(),
            address_of(self._asked_members if self._has_modules else None),
            self._names.data_ptr(),
            self._encoding,
            shown_in(tensors),
            shown_in(tensors, FINAL),
            gpu.Results(*[tensors[name].data_ptr() for name in gpu.Results._fields]),
        )

    def _ask_modules(self) -> torch.Tensor | None:
        """``[games]`` moves for the games that wait for a module, or None if none does."""
        numbers = [number for number in self._asked_members.unique().tolist() if number != NONE]
        answers = torch.zeros_like(self._asked_members)
        for number in numbers:
            indices = (self._asked_members == number).nonzero()[:, 0].contiguous()
            member = self._batch.members[number]
            answers[indices] = ask_module(member, self._memory["rows"], self._logs, indices)
        return answers if numbers else None

    def _suggester(self, agent: Any) -> tuple[int, torch.Tensor] | None:
        """The address of its policy and its parameters, unless it must be asked on the host."""
        if isinstance(agent, str) and agent in self._suggesters:
            return self._suggesters[agent]
        player = model_of(agent, self._batch.rules, "suggest")
        if not plays_in_kernel(player):
            return None
        policy, parameters = bind(player.agent, player.rules)
        suggester = policy, uploaded(parameters, self._device)
        if isinstance(agent, str) and agent in agent_names():  # a file may change
            self._suggesters[agent] = suggester
        return suggester

    def _follow_pool(self) -> None:
        pooled: Any = self._batch.pooled
        if pooled.newcomers():  # their places depend on the games in play
            with self.on_host():
                self._batch.follow_pool()
        else:
            self._batch.follow_pool()
            self._upload_members()

    def _host_memory(self) -> Tensors:
        """Each has a row of bytes for each game."""
        batch = self._batch
        return {
            "rows": bytes_of(batch.rows),
            "episodes": bytes_of(batch.episodes[:, None]),
            "lineups": bytes_of(batch.lineups),
        }

    def _upload(self) -> None:
        batch = self._batch
        if batch.logs.shape[1]:
            self._upload_logs()
        for name, array in self._host_memory().items():
            self._memory[name].copy_(array)
        self._games = games_in(self._memory["rows"], self._logs)
        self._parameters = {
            number: uploaded(bind(member.agent, batch.rules)[1], self._device)
            for number, member in enumerate(batch.members)
            if member.is_compiled
        }
        self._upload_members()

    def _upload_logs(self) -> None:
        """Half of a log must hold the longest history that anyone is shown."""
        batch = self._batch
        encoders = [batch.observer, *(member.interface.encoder for member in batch.members)]
        room = max(_LEAST_LOG_ROOM, *(2 * encoder.history for encoder in encoders if encoder))
        if room > self._logs.shape[1]:
            with fitting_in_memory(len(batch.rows), self._device):
                self._logs = self._logs.new_empty((len(batch.rows), room))
        room = self._logs.shape[1]
        batch.reserve_log(room)
        gpu.fit_logs(batch.rows, batch.logs, room)
        self._logs.copy_(torch.from_numpy(batch.logs.view(np.int64))[:, :room])

    def _upload_members(self) -> None:
        """The table of members and the config, with the GPU's addresses in place of the host's."""
        batch = self._batch
        table = batch._table.copy()
        members = table[1:]  # after the caller
        policies = {int(members["policy"][number]) for number in self._parameters}
        for number, parameters in self._parameters.items():
            members["policy"][number] = ptx.number_of(int(members["policy"][number]))
            members["parameters"][number] = parameters.data_ptr()
        self._has_modules = PYTHON_AGENT in members["policy"]
        callees = callees_of(batch.observer) | policies
        self._kernel = gpu_kernel(gpu.step_episode, callees, self._device)
        self._table = uploaded(table, self._device)
        config = batch.config.copy()
        config["members"] = self._table.data_ptr() + MEMBER.itemsize
        config["lineups"] = self._memory["lineups"].data_ptr()
        self._config.copy_(bytes_of(config))
        if batch.pooled:
            self._names[: len(members)].copy_(torch.from_numpy(batch.pooled.name_of))


def _refuse_host_work(batch: Episodes) -> None:
    reasons = {
        "record=True": (batch.record, "copy a game with envs.game(i)"),
        "a curriculum": (batch.curriculum, 'give start positions to reset(options={"games": ...})'),
        'illegal_action="raise"': (batch.illegal_action == "raise", 'read info["illegal_action"]'),
    }
    for name, (is_asked_for, instead) in reasons.items():
        if is_asked_for:
            raise ValueError(f'{name} needs the host in each step: {instead}, or use device="cpu"')
    for member in batch.members:
        require_gpu_opponent(member)
    if batch.pooled:
        batch.pooled.check = require_gpu_opponent
