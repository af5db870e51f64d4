"""A solved game, as an agent."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from onecard_env._players.batched import MixedPlay
from onecard_env._players.compiled import require_turn
from onecard_env._state.rows import moves_of, rows_of
from onecard_env.rules import Rules
from onecard_env.view import View

from ._walk import key_of_view


@dataclass(eq=False)
class Solution(MixedPlay):
    """A mixed policy from `GameTree.solve`. It plays only the rules that it was solved for."""

    rules: Rules
    exploitability: float
    starter_wins: float  # the starter's share of the wins when it plays both seats
    _keys: np.ndarray = field(repr=False)  # of the views with a choice, sorted
    _starts: np.ndarray = field(repr=False)  # where each one's probabilities begin
    _probabilities: np.ndarray = field(repr=False)
    _rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0), repr=False)

    def probabilities(self, view: View) -> np.ndarray:
        """The probability of each action, for the seat on turn."""
        require_turn(view)
        if view.rules != self.rules:
            raise ValueError(f"this is a solution of {self.rules}, not of {view.rules}")
        row = view.action_mask().astype(float)
        if (count := int(row.sum())) > 1:
            key = np.uint64(key_of_view(rows_of(view), view.seat, moves_of(view)))
            place = min(int(self._keys.searchsorted(key)), len(self._keys) - 1)
            if self._keys[place] != key:
                raise ValueError("a solution needs a game with its whole history, from the deal on")
            row[row > 0] = self._probabilities[self._starts[place] :][:count]
        return row

    def act(self, view: View) -> int:
        return int(self._rng.choice(self.rules.num_actions, p=self.probabilities(view)))

    def act_views(self, views: Sequence[View]) -> list[int]:
        """With this method, one object serves every game and is not copied for each."""
        return [self.act(view) for view in views]
