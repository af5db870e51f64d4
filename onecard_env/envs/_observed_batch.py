"""The arrays that an environment returns, and the parts of them that a step's kernel leaves out."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._kernel.observe import write_hands
from .._play.batch import Batch
from .._state.observers import Observer
from ..observation import observation_space
from ._fresh_arrays import small_arrays, together, whole_arrays

Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]  # observations, masks, every seat's rewards
Outcomes = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # reward, the two ends, seat
_SUPPLIES = ("empty", "new_arrays", "new_rewards", "new_outcomes", "new_presence")


class ObservedBatch(Batch):
    """A batch that a caller observes. `forms` has the shape and type of each array by name."""

    observer: Observer
    show_hands: bool

    def _prepare_arrays(self) -> None:
        games, rules, observer = len(self.rows), self.rules, self.observer
        self.indices = np.arange(games)
        self.forms: dict[str, tuple[tuple[int, ...], Any]] = {
            "observation": ((games, observer.size), observer.dtype),
            "action_mask": ((games, rules.num_actions), np.dtype(np.int8)),
        }
        if observer.history:
            self.forms["history"] = (games, observer.history, 4), np.dtype(np.uint8)
        if self.show_hands:
            self.forms["hands"] = (games, rules.players, len(rules.pack)), np.dtype(np.uint8)
        supplies = {
            name: (small_arrays if name == "action_mask" else whole_arrays)(*form)
            for name, form in self.forms.items()
        }
        rewards = small_arrays((games, rules.players), float, fill=False)
        self.empty = {name: supply.__next__ for name, supply in supplies.items()}
        self.new_rewards = rewards.__next__
        self.new_arrays: Callable[[], Arrays] = together(
            supplies["observation"], supplies["action_mask"], rewards
        )
        self.new_outcomes: Callable[[], Outcomes] = together(
            *(small_arrays((games,), kind) for kind in (float, bool, bool, np.int64))
        )
        self.new_presence = small_arrays((games,), bool, fill=True).__next__

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | dict.fromkeys(_SUPPLIES)

    def observation_space(self) -> Any:
        return observation_space(self.rules, self.observer.kind, self.observer.history)

    def seats(self) -> np.ndarray:
        """Whose observation each game gives."""
        return self.episodes["seat"].astype(np.int64)

    def with_history(
        self, observations: np.ndarray, seats: np.ndarray, out: np.ndarray | None = None
    ) -> Any:
        out = self.empty["history"]() if out is None else out
        histories = self.observer.histories(self.rows, self.logs, self.indices, seats, out)
        return {"observation": observations, "history": histories}

    def hands(self, seats: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        out = self.empty["hands"]() if out is None else out
        write_hands(self.rows, self.indices, seats, out)
        return out

    def observe_again(self, indices: np.ndarray, observations: Any, hands: Any) -> None:
        """Bring these games' histories and hands up to date, after `begin_restart`."""
        games, seats = (self.rows, self.logs, indices), self.seats()[indices]
        if self.observer.history:
            observations["history"][indices] = self.observer.histories(*games, seats)
        if self.show_hands:
            hands[indices] = self.hands_of(indices, seats)

    def hands_of(self, indices: np.ndarray, seats: np.ndarray) -> np.ndarray:
        hands = np.empty((len(indices), *self.forms["hands"][0][1:]), np.uint8)
        write_hands(self.rows, indices, seats, hands)
        return hands
