"""One game at a time, with as little Python a step as will do."""

from typing import Any

import numpy as np

from .._kernel.episodes import CHECK_AND_STEP, REFUSED
from .._state.errors import action_number, refusal
from ..game import IllegalAction
from ._episodes import Episodes
from ._keywords import reset_options
from ._observed_batch import Arrays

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
        # This is `begin_step` without the work that only a batch needs.
        self._action[0] = action if 0 <= action < 64 else -1
        arrays = observations, masks, rewards = self.new_arrays()
        outcomes = reward, terminated, truncated, seats = self._unread_outcomes
        self.in_play = False
        try:
            paused, illegal = self._run_episodes(
                CHECK_AND_STEP, 0, 1, self.rows, self.logs, self.plans, self.episodes, self._action,
                observations, masks, rewards, reward, terminated, truncated, seats,
            )  # fmt: skip
        except Exception as error:
            self.raise_fault(error)
        if paused == REFUSED:
            self.in_play = True
            raise refusal(self.game(0), action)
        self.any_illegal = illegal > 0
        if paused:
            self._resume(paused, arrays, outcomes)
        fields: Any = self.episodes.item()
        self.is_over = fields[1] or fields[2]
        return arrays, fields[:5]
