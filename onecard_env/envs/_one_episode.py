"""A batch of one game, for the single environments. It does not start again by itself."""

import functools
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from .._kernel.batch import EPISODE
from .._state.errors import IllegalAction, action_number, refusal
from ._arrays import Arrays
from ._episodes import Episodes
from ._keywords import reset_options

# The reward, terminated, truncated, illegal and the seat: the first fields of an EPISODE.
StepResult = tuple[float, bool, bool, bool, int]
_STEP_RESULT = struct.Struct("".join(EPISODE[number].char for number in range(5)))


class OneEpisode(Episodes):
    __slots__ = ("_action", "_result")

    def __init__(self, game: str, /, **settings: Any) -> None:
        super().__init__(game, 1, **settings)
        self.keep_history()
        self.is_over = False

    def _prepare_process(self) -> None:
        super()._prepare_process()
        self._action = np.zeros(1, np.int64)
        self._result: Callable[[], StepResult] = functools.partial(
            _STEP_RESULT.unpack_from, self.episodes.view(np.uint8).data
        )

    def begin_game(self, seed: int | None, options: Any) -> tuple[Arrays, StepResult]:
        games = {0: reset_options(options, ["game"], stacklevel=4).get("game")}
        arrays = self.new.arrays()
        self.begin_reset([seed], arrays, None, games)
        self.is_over = False
        return arrays, self._result()

    def begin_move(self, action: Any) -> tuple[Arrays, StepResult]:
        if type(action) is not int:
            action = action_number(action)
        if self.is_over or not 0 <= action < self.rules.num_actions:
            self.require_play()
            if self.is_over:
                raise IllegalAction("the game is over: call reset()")
            raise refusal(self.game(0), action)
        self._action[0] = action
        arrays = self.new.arrays()
        self.begin_step(self._action, arrays)
        result = self._result()
        self.is_over = result[1] or result[2]
        return arrays, result
