"""One game at a time, with as little Python a step as will do."""

from typing import Any

import numpy as np

from .._engine.errors import action_number, refusal
from .._engine.rows import fields_of
from .._kernel import batch
from ..game import IllegalAction
from ._episodes import Arrays, Episodes

# reward, terminated, truncated, illegal, seat: the first fields of the kernel's EPISODE
Outcome = tuple[float, bool, bool, bool, int]


class OneGame(Episodes):
    """What the Gymnasium and PettingZoo environments share."""

    def __init__(self, game: str, /, **settings: Any) -> None:
        super().__init__(game, 1, **settings)
        self.keep_history()
        self.is_over = False
        self._action = np.zeros(1, np.int64)
        self._raises = bool(self.plans[0]["illegal_action"] == batch.RAISE)

    def new_arrays(self) -> Arrays:
        observations, masks, rewards = self.shapes
        return np.empty(observations, np.float32), np.empty(masks, np.int8), np.zeros(rewards)

    def deal(self, seed: int | None) -> tuple[Arrays, Outcome]:
        arrays = self.reset([seed])
        self.is_over = False
        fields: Any = self.episodes.item()
        return arrays, fields[:5]

    def play(self, action: Any) -> tuple[Arrays, Outcome]:
        if type(action) is not int:
            action = action_number(action)
        if self.is_over or not self.in_play:
            self.require_play()
            raise IllegalAction("the game is over: call reset()")
        if not 0 <= action < self.rules.num_actions or (
            self._raises and not fields_of(self.rows, self.rules)["legal"] >> action & 1
        ):
            raise refusal(self.game(0), action)
        self._action[0] = action
        arrays = observations, masks, rewards = self.new_arrays()
        paused, illegal = batch.run_episodes(
            batch.STEP, 0, 1, self.rows, self.logs, self.plans, self.episodes, self._action,
            observations, masks, rewards,
        )  # fmt: skip
        if paused:
            self.settle(paused, arrays)
        fields: Any = self.episodes.item()
        self.is_over = fields[1] or fields[2]
        if illegal:
            self.warn_of_forfeit()
        return arrays, fields[:5]
