"""The forms that an observation can take, and the kernels that write each."""

import functools
import math
from typing import Any

import numpy as np

from .._kernel import canonical, observe
from .._kernel.machine.memory import encoder_address
from .._kernel.observations import compact_encoder, relabelling, vector_encoder
from .._kernel.observations.compact_layout import COMPACT_SLICES
from .._kernel.observations.extended_encoder import extended_encoder
from .._kernel.observations.extended_layout import EXTENDED_SLICES
from .._kernel.observations.frame import symmetry_of
from .._kernel.observations.vector_layout import SLICES
from .._kernel.rules.state import STATE
from .._support.validation import choice, whole_number
from ..rules import Rules

MAX_HISTORY = 4096
SLICES_OF = {"vector": SLICES, "compact": COMPACT_SLICES, "extended": EXTENDED_SLICES}
SIZES = {  # in values, by kind and layout
    (kind, layout): sum(math.prod(part.shape) for part in parts)
    for kind, layouts in SLICES_OF.items()
    for layout, parts in layouts.items()
}
OPTIONS = ("observation", "history", "canonical")  # what `observation_options` may hold
ONE_GAME = np.zeros(1, np.int64)  # the indices of a batch of one

# For each form: the kernel that writes it, and the one that turns it into a canonical frame.
KERNELS = {
    ("vector", "onecard"): (vector_encoder.encode_one_card, relabelling.vector_one_card),
    ("vector", "uno"): (vector_encoder.encode_uno, relabelling.vector_uno),
    ("vector", "uno-challenge"): (vector_encoder.encode_challenge, relabelling.vector_challenge),
    ("compact", "onecard"): (compact_encoder.encode_one_card, relabelling.compact_one_card),
    ("compact", "uno"): (compact_encoder.encode_uno, relabelling.compact_uno),
    ("compact", "uno-challenge"): (compact_encoder.encode_challenge, relabelling.compact_challenge),
}
KERNELS |= {
    ("extended", layout): (
        extended_encoder(encoder, layout),
        relabelling.extended_relabeller(relabeller, layout),
    )
    for (kind, layout), (encoder, relabeller) in KERNELS.items()
    if kind == "vector"
}


def layout_of(rules: Rules) -> str:
    """The name of the observation's layout: the game's, but for UNO with challenges."""
    return "uno-challenge" if getattr(rules, "challenge", False) else rules.game


def observation_kind(observation: Any) -> str:
    return choice("observation", observation, list(SLICES_OF))


def _frame_kind(value: Any) -> bool | str:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, str) and value.strip().lower() == "suits":
        return "suits"
    raise TypeError(f'canonical must be True, False or "suits", not {value!r}')


@functools.cache
def _address(kernel: Any) -> int:
    return encoder_address(kernel, STATE)


@functools.lru_cache(maxsize=256)
def _symmetries(rules: Rules, frame_kind: bool | str) -> np.ndarray:
    """The usual symmetry, and the one for when points count, which tell UNO's numbers apart."""
    is_uno = rules.game == "uno"
    usual = symmetry_of(rules.pack, is_uno, frame_kind is True)
    with_points = symmetry_of(rules.pack, is_uno, False) if is_uno else usual
    has_rounds = rules.rounds > 1 or getattr(rules, "target_score", None)
    return np.concatenate([with_points if has_rounds else usual, with_points])


class ObservationEncoder:
    """One form of observation: a kind of `SLICES_OF`, with or without a history and a frame.

    Its methods take a batch's `rows` and `logs`, and ``[n]`` `indices` of games and `seats`.
    They give a row for each of those.
    """

    def __init__(
        self,
        rules: Rules,
        observation: str = "vector",
        history: int = 0,
        canonical: bool | str = False,
    ) -> None:
        self.kind = observation_kind(observation)
        self.layout = layout_of(rules)
        self.history = whole_number("history", history, 0, MAX_HISTORY)
        self.canonical = _frame_kind(canonical)
        self.num_actions = rules.num_actions
        self.dtype = np.dtype(np.uint8 if self.kind == "compact" else np.float32)
        self.size = SIZES[self.kind, self.layout]
        self._rules = rules

    @property
    def options(self) -> dict[str, Any]:
        """The ``observation_options`` that ask for this form."""
        return {"observation": self.kind, "history": self.history, "canonical": self.canonical}

    @property
    def encoder(self) -> int:
        """The address of the kernel that writes it, in this process."""
        return _address(KERNELS[self.kind, self.layout][0])

    @property
    def relabeller(self) -> int:
        return _address(KERNELS[self.kind, self.layout][1])

    @property
    def symmetries(self) -> np.ndarray:
        return _symmetries(self._rules, self.canonical)

    @property
    def cards(self) -> int:
        return len(self._rules.pack)

    def forms(self, games: int) -> dict[str, tuple[tuple[int, ...], np.dtype]]:
        """By name, the shape and type of each array that a batch's seats can be shown."""
        return {
            "observation": ((games, self.size), self.dtype),
            "action_mask": ((games, self.num_actions), np.dtype(np.int8)),
            "history": ((games, self.history, 4), np.dtype(np.uint8)),
            "hands": ((games, self._rules.players, self.cards), np.dtype(np.uint8)),
            "real_actions": ((games, self.num_actions), np.dtype(np.int64)),
        }

    @property
    def nbytes(self) -> int:
        real_actions = 8 * self.num_actions if self.canonical else 0
        return self.size * self.dtype.itemsize + 4 * self.history + real_actions

    def observe(
        self, rows: np.ndarray, logs: np.ndarray, indices: np.ndarray, seats: np.ndarray
    ) -> tuple[Any, np.ndarray]:
        """The observations, as an array or a dict with "history", and ``[n, actions]`` masks."""
        observations = np.empty((len(indices), self.size), self.dtype)
        masks = np.empty((len(indices), self.num_actions), np.int8)
        observe.write_observations(rows, indices, seats, self.encoder, observations, masks)
        frames = self.frames(rows, indices, seats)
        if frames is not None:
            self.relabel(rows, indices, frames, observations, masks)
        if not self.history:
            return observations, masks
        histories = self.histories(rows, logs, indices, seats, frames)
        return {"observation": observations, "history": histories}, masks

    def real_actions(self, rows: np.ndarray, indices: np.ndarray, seats: np.ndarray) -> np.ndarray:
        """``[n, actions]``: the usual id of each action, as these seats are shown them."""
        real_actions = np.empty((len(indices), self.num_actions), np.int64)
        frames = self.frames(rows, indices, seats)
        if frames is None:
            real_actions[:] = np.arange(self.num_actions)
        else:
            canonical.write_real_actions(frames, real_actions)
        return real_actions

    def frames(self, rows: np.ndarray, indices: np.ndarray, seats: np.ndarray) -> np.ndarray | None:
        """``[n]`` canonical frames, or None if this form has the real cards."""
        if not self.canonical:
            return None
        frames = np.empty(len(indices), np.int64)
        canonical.find_frames(rows, indices, seats, self.symmetries, frames)
        return frames

    def relabel(
        self,
        rows: np.ndarray,
        indices: np.ndarray,
        frames: np.ndarray,
        observations: np.ndarray,
        masks: np.ndarray,
    ) -> None:
        """Turn usual ``[n, size]`` observations and their masks into these frames, in place."""
        canonical.relabel_observations(rows, indices, frames, self.relabeller, observations, masks)

    def histories(
        self,
        rows: np.ndarray,
        logs: np.ndarray,
        indices: np.ndarray,
        seats: np.ndarray,
        frames: np.ndarray | None,
        out: np.ndarray | None = None,
    ) -> np.ndarray:
        """``[n, history, 4]`` events."""
        out = np.empty((len(indices), self.history, 4), np.uint8) if out is None else out
        observe.write_histories(rows, logs, indices, seats, out)
        if frames is not None:
            canonical.relabel_histories(frames, out)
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


def in_real_cards(actions: np.ndarray, real_actions: np.ndarray) -> np.ndarray:
    """``[batch]`` actions in canonical frames as usual ones. A number that is no action stays."""
    last = real_actions.shape[1] - 1
    usual = real_actions[np.arange(len(actions)), actions.clip(0, last)]
    return np.where((actions >= 0) & (actions <= last), usual, actions)
