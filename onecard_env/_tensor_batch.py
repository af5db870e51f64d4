"""A `GameBatch` that lies on a torch device, and takes and gives tensors there."""

from typing import Any

import numpy as np

from ._kernel import gpu
from ._kernel.rules.state import MOVE, NONE, OPENING, STATE, offset_of
from ._state.observers import ObservationEncoder
from ._state.rows import FIRST_LOG
from ._support.extras import require_extra
from .batch import GameBatch, check_size
from .game import Game
from .view import DEFAULT_NOISE

# ruff: noqa: E402
require_extra("train", "torch")

import torch

from ._gpu.games import fitting_in_memory, games_in, observe
from ._gpu.launch import gpu_kernel
from ._support.devices import action_tensor, checked_device

_OPENING_TURNS = offset_of(STATE, "opening") + offset_of(OPENING, "turns")


def on_device(games: GameBatch, device: Any) -> "TensorBatch":
    """The batch in tensors. On the CPU they share its memory."""
    batch = object.__new__(TensorBatch)
    batch.device = checked_device(device)
    batch._take(games)
    return batch


class TensorBatch(GameBatch):
    """A GPU copies, steps and observes its games itself. All other work is done on the host."""

    _rows: Any  # [games, bytes] of uint8
    _logs: Any  # [games, room for moves] of int64

    def to(self, device: Any) -> GameBatch:
        return self._host().to(device)

    def __getitem__(self, indices: Any) -> GameBatch:
        return super().__getitem__(_on_host(indices))

    def repeat(self, times: Any) -> GameBatch:
        return super().repeat(_on_host(times))

    def game(self, index: int) -> Game:
        return self._copies(np.array([self._checked_index(index)]))._host().game(0)

    @property
    def current_player(self) -> Any:
        return self._field("current_player").long()

    @property
    def is_over(self) -> Any:
        return self._field("is_over").clone()

    @property
    def win_shares(self) -> Any:
        seats = torch.arange(self.rules.players, device=self.device)
        wins = (self._field("winners")[:, None] >> seats) & 1
        return wins / wins.sum(1, keepdim=True).clamp(min=1)

    def step(self, actions: Any, *, canonical: bool | str = False) -> None:
        self._require_games()
        given = action_tensor(actions, len(self), self.device)
        if self._is_on_gpu:
            real = given.clamp(0, self.rules.num_actions - 1)
            is_known = real == given
            if canonical is not False:
                real = self.real_actions(canonical=canonical).gather(1, real[:, None])[:, 0]
            is_legal = is_known & ((self._field("legal") >> real) & 1 == 1)
            if (is_legal | self._field("is_over")).all():
                self._step_on_gpu(real.contiguous())
                return
        host = self._host()
        host.step(given.cpu().numpy(), canonical=canonical)  # it words the refusal, too
        self._take(host)

    def observe(
        self,
        observation: str = "vector",
        *,
        history: int = 0,
        canonical: bool | str = False,
        seat: Any = None,
    ) -> Any:
        encoder = ObservationEncoder(self.rules, observation, history, canonical)
        lacks_history = encoder.history and (self._words_at(_OPENING_TURNS) == NONE).any()
        if lacks_history or not self._is_on_gpu:  # the host words the refusal
            return _tensors(self._host().observe(**encoder.options, seat=_on_host(seat)))
        if encoder.history:
            return self._show(encoder, ["observation", "history"], seat)
        return self._show(encoder, ["observation"], seat)["observation"]

    def masks(self, *, canonical: bool | str = False) -> Any:
        if not self._is_on_gpu:
            return _tensors(self._host().masks(canonical=canonical))
        return self._show(self._frame(canonical), ["action_mask"])["action_mask"]

    def real_actions(self, *, canonical: bool | str = True) -> Any:
        if not self._is_on_gpu:
            return _tensors(self._host().real_actions(canonical=canonical))
        if not (encoder := self._frame(canonical)).canonical:
            return torch.arange(encoder.num_actions, device=self.device).repeat(len(self), 1)
        return self._show(encoder, ["real_actions"])["real_actions"]

    def hands(self, seat: Any = None) -> Any:
        self._require_games()
        if not self._is_on_gpu:
            return _tensors(self._host().hands(_on_host(seat)))
        return self._show(self._frame(False), ["hands"], seat)["hands"]

    def sample(
        self, seed: int | None = None, opponents: Any = None, *, noise: float = DEFAULT_NOISE
    ) -> GameBatch:
        return on_device(self._host().sample(seed, opponents, noise=noise), self.device)

    def play_out(self, agent: Any) -> None:
        host = self._host()
        host.play_out(agent)
        self._take(host)

    def __reduce__(self) -> tuple[Any, ...]:
        return on_device, (self._host(), self.device)

    @property
    def _is_on_gpu(self) -> bool:
        return bool(self.device.type != "cpu")

    def _take(self, games: GameBatch) -> None:
        self.rules = games.rules
        self._origins = games._origins
        self._are_views = games._are_views
        with fitting_in_memory(len(games), self.device):
            rows = torch.from_numpy(games._rows).to(self.device)
            self._logs = torch.from_numpy(games._logs.view(np.int64)).to(self.device)
        self._rows = rows

    def _host(self) -> GameBatch:
        """The games in arrays. On the CPU, those are the tensors' own memory."""
        logs = self._logs.cpu().numpy().view(MOVE)
        games = GameBatch._over(self.rules, self._rows.cpu().numpy(), logs, self._origins)
        games._are_views = self._are_views
        return games

    def _copies(self, indices: np.ndarray) -> Any:
        check_size(self.rules, len(indices), self._logs.shape[1] * MOVE.itemsize)
        chosen = torch.tensor(indices, device=self.device)
        copies = object.__new__(TensorBatch)
        vars(copies).update(vars(self))
        with fitting_in_memory(len(indices), self.device):
            copies._rows = self._rows.index_select(0, chosen)
            copies._logs = self._logs.index_select(0, chosen)
        copies._origins = None if self._origins is None else self._origins[indices]
        return copies

    def _field(self, name: str) -> torch.Tensor:
        """``[games]``: a view of one field of the rows."""
        dtype = getattr(torch, STATE[name].name)
        return self._rows.view(dtype)[:, offset_of(STATE, name) // dtype.itemsize]

    def _words_at(self, offset: int) -> torch.Tensor:
        return self._rows.view(torch.int64)[:, offset // 8]

    def _frame(self, canonical: bool | str) -> ObservationEncoder:
        return ObservationEncoder(self.rules, "compact", canonical=canonical)

    def _show(self, encoder: ObservationEncoder, names: list[str], seat: Any = None) -> Any:
        seats = None
        if seat is not None:
            seats = torch.tensor(self._seats(_on_host(seat)), device=self.device)
        return observe(self._rows, self._logs, encoder, names, None, seats)

    def _step_on_gpu(self, actions: torch.Tensor) -> None:
        room = self._logs.shape[1]
        if (self._field("logged") + 2 > room).any():
            more = max(room, FIRST_LOG)
            check_size(self.rules, len(self), (room + more) * MOVE.itemsize)
            with fitting_in_memory(len(self), self.device):
                self._logs = torch.nn.functional.pad(self._logs, (0, more))
        games = games_in(self._rows, self._logs)
        kernel = gpu_kernel(gpu.step_game, frozenset(), self.device)
        kernel.launch(len(self), games, actions.data_ptr())


def _on_host(value: Any) -> Any:
    return value.cpu().numpy() if isinstance(value, torch.Tensor) else value


def _tensors(arrays: Any) -> Any:
    if isinstance(arrays, dict):
        return {name: torch.from_numpy(array) for name, array in arrays.items()}
    return torch.from_numpy(arrays)
