"""The forms that an observation can take, and the kernels that write each."""

import functools
from typing import Any

import numpy as np

from .._kernel import observe
from .._kernel.machine.memory import encoder_address
from .._kernel.observations import compact_encoder, vector_encoder
from .._kernel.observations.compact_layout import COMPACT, COMPACT_SLICES
from .._kernel.observations.vector_layout import SIZE, SLICES
from .._kernel.rules.state import STATE
from .._support.validation import choice, whole_number
from ..rules import Rules

MAX_HISTORY = 4096
SLICES_OF = {"vector": SLICES, "compact": COMPACT_SLICES}
ONE_GAME = np.zeros(1, np.int64)  # the indices of a batch of one

_ENCODERS = {"vector": vector_encoder, "compact": compact_encoder}
_ENCODER_NAMES = {
    "onecard": "encode_one_card",
    "uno": "encode_uno",
    "uno-challenge": "encode_challenge",
}


def layout_of(rules: Rules) -> str:
    """The name of the observation's layout: the game's, but for UNO with challenges."""
    return "uno-challenge" if getattr(rules, "challenge", False) else rules.game


def observation_kind(observation: Any) -> str:
    return choice("observation", observation, list(SLICES_OF))


@functools.cache
def _encoder(kind: str, layout: str) -> int:
    return encoder_address(getattr(_ENCODERS[kind], _ENCODER_NAMES[layout]), STATE)


class ObservationEncoder:
    """One form of observation: "vector" or "compact", and with `history` rows of events or none."""

    def __init__(self, rules: Rules, observation: str = "vector", history: int = 0) -> None:
        self.kind, self.layout = observation_kind(observation), layout_of(rules)
        self.history = whole_number("history", history, 0, MAX_HISTORY)
        self.num_actions = rules.num_actions
        is_compact = self.kind == "compact"
        self.size = COMPACT[self.layout].itemsize if is_compact else SIZE[self.layout]
        self.dtype = np.dtype(np.uint8 if is_compact else np.float32)

    @property
    def encoder(self) -> int:
        """The address of the kernel that writes it, in this process."""
        return _encoder(self.kind, self.layout)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize + 4 * self.history

    def observe(
        self, rows: np.ndarray, logs: np.ndarray, indices: np.ndarray, seats: np.ndarray
    ) -> tuple[Any, np.ndarray]:
        """The observations and masks of these seats in these games, a row each."""
        observations = np.empty((len(indices), self.size), self.dtype)
        masks = np.empty((len(indices), self.num_actions), np.int8)
        observe.write_observations(rows, indices, seats, self.encoder, observations, masks)
        if not self.history:
            return observations, masks
        histories = self.histories(rows, logs, indices, seats)
        return {"observation": observations, "history": histories}, masks

    def histories(
        self,
        rows: np.ndarray,
        logs: np.ndarray,
        indices: np.ndarray,
        seats: np.ndarray,
        out: np.ndarray | None = None,
    ) -> np.ndarray:
        out = np.empty((len(indices), self.history, 4), np.uint8) if out is None else out
        observe.write_histories(rows, logs, indices, seats, out)
        return out


default_observer = functools.lru_cache(maxsize=256)(ObservationEncoder)


def row_of(observations: Any, index: Any) -> Any:
    """One row, or several, of a batch of observations with or without a history."""
    if isinstance(observations, dict):
        return {name: part[index] for name, part in observations.items()}
    return observations[index]


def split_rows(observations: Any, indices: np.ndarray) -> Any:
    """A copy of each of these rows."""
    rows = row_of(observations, indices)
    return [row_of(rows, at) for at in range(len(indices))] if isinstance(rows, dict) else rows
