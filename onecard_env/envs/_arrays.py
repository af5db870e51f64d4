"""The arrays that an environment returns: their forms, and a supply of new ones."""

from collections.abc import Callable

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
        optional = {
            "history": observer.history,
            "hands": show_hands,
            "real_actions": observer.canonical,
        }
        self.forms = {
            name: form for name, form in observer.forms(games).items() if optional.get(name, True)
        }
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
