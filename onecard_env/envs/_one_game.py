"""One game at a time, with as little Python a step as will do."""

from typing import Any

import numpy as np

from .._engine.errors import action_number, refusal
from ..game import IllegalAction
from ._episodes import Arrays, Episodes
from ._keywords import reset_options

# reward, terminated, truncated, illegal, seat: the first fields of the kernel's EPISODE
Outcome = tuple[float, bool, bool, bool, int]


class OneGame(Episodes):
    """What the Gymnasium and PettingZoo environments share. Both methods need a `finish`."""

    def __init__(self, game: str, /, **settings: Any) -> None:
        super().__init__(game, 1, **settings)
        self.keep_history()
        self.is_over = False
        self._action = np.zeros(1, np.int64)

    def begin_game(self, seed: int | None, options: Any) -> tuple[Arrays, Outcome]:
        games = {0: reset_options(options, ["game"]).get("game")}
        self.begin_reset([seed], arrays := self.new_arrays(), None, games)
        self.is_over = False
        fields: Any = self.episodes.item()
        return arrays, fields[:5]

    def begin_move(self, action: Any) -> tuple[Arrays, Outcome]:
        if type(action) is not int:
            action = action_number(action)
        if self.is_over or not self.in_play:
            self.require_play()
            raise IllegalAction("the game is over: call reset()")
        if not 0 <= action < self.rules.num_actions:
            raise self._refusal(0, action)
        self._action[0] = action
        self.begin_step(self._action, arrays := self.new_arrays())
        fields: Any = self.episodes.item()
        self.is_over = fields[1] or fields[2]
        return arrays, fields[:5]

    def _refusal(self, index: int, action: int) -> Exception:
        return refusal(self.game(index), action)
