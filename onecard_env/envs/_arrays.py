"""The arrays that an environment returns: their forms, and a supply of new ones."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._state.observers import ObservationEncoder
from ..rules import Rules
from ._fresh_arrays import small_arrays, together, whole_arrays

Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]  # observations, masks, every seat's rewards
# The reward, terminated, truncated, and the seat that observes.
StepResults = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class OutputBuffers:
    """`forms` has the shape and type of each array by name, and `empty` a maker of each."""

    def __init__(
        self, rules: Rules, games: int, observer: ObservationEncoder, show_hands: bool
    ) -> None:
        self.forms: dict[str, tuple[tuple[int, ...], Any]] = {
            "observation": ((games, observer.size), observer.dtype),
            "action_mask": ((games, rules.num_actions), np.dtype(np.int8)),
        }
        if observer.history:
            self.forms["history"] = (games, observer.history, 4), np.dtype(np.uint8)
        if show_hands:
            self.forms["hands"] = (games, rules.players, len(rules.pack)), np.dtype(np.uint8)
        if observer.canonical:
            self.forms["real_actions"] = (games, rules.num_actions), np.dtype(np.int64)
        supplies = {
            name: (small_arrays if name == "action_mask" else whole_arrays)(*form)
            for name, form in self.forms.items()
        }
        rewards = small_arrays((games, rules.players), float)
        self.empty = {name: supply.__next__ for name, supply in supplies.items()}
        self.rewards = rewards.__next__
        self.arrays: Callable[[], Arrays] = together(
            supplies["observation"], supplies["action_mask"], rewards
        )
        self.results: Callable[[], StepResults] = together(
            *(small_arrays((games,), kind) for kind in (float, bool, bool, np.int64))
        )
        self.all_true = small_arrays((games,), bool, fill=True).__next__
        self.all_false = small_arrays((games,), bool, fill=False).__next__
