"""The memory of a replay, with the players whose moves it explains."""

from collections.abc import Sequence

import numpy as np

from .._kernel.inference.history import replay_view
from .._kernel.inference.replay import MAX_DECISIONS, REPLAY
from .._players.compiled import bind
from .._players.player import Player
from .._state.rows import aligned_zeros, dtype_for
from ..rules import Rules

Models = Sequence[Player | None]  # by seat


class Replay:
    """`record` is for the kernels, which ask the compiled `models` themselves."""

    def __init__(self, rules: Rules, models: Models, decisions: int) -> None:
        self.rules = rules
        capacity = min(decisions, MAX_DECISIONS)
        self._positions = aligned_zeros((capacity, dtype_for(rules).itemsize), np.uint8)
        compiled = {model for model in models if model and model.is_compiled}
        self._bound = {model: bind(model.agent, rules) for model in compiled}
        self.record = np.zeros(1, REPLAY)
        fields = self.record[0]
        fields["positions"] = self._positions.ctypes.data
        fields["capacity"] = capacity
        fields["row_bytes"] = self._positions.shape[1]
        for seat, model in enumerate(models):
            if model in self._bound:
                policy, parameters = self._bound[model]
                fields["policies"][seat] = policy
                fields["parameters"][seat] = parameters.ctypes.data

    @classmethod
    def of_view(
        cls, rules: Rules, models: Models, row: np.ndarray, viewer: int, moves: np.ndarray
    ) -> "Replay | None":
        """From a batch of one view and its public moves. None if they cannot be replayed."""
        replay = cls(rules, models, 2 * len(moves) + int(moves["drawn"].sum()) + 4)
        return replay if replay_view(replay.record, row, viewer, moves) else None

    @property
    def decisions(self) -> int:
        return int(self.record["decision_count"][0])
