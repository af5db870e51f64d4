"""Many views as a few arrays, which is the cheap way to send them to another process."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._kernel.rules.state import MOVE
from .._kernel.views import look_on_turn
from ..game import Game
from ..rules import Rules
from ..view import View, _assemble
from .batch import Batch


class PackedViews(NamedTuple):
    rows: bytes
    moves: bytes
    bounds: list[int]
    seats: list[int]

    def unpack(self, rules: Rules) -> Iterator[View]:
        rows = np.frombuffer(self.rows, np.uint8).reshape(len(self.seats), 1, -1)
        moves = np.frombuffer(self.moves, np.int64)  # copied far faster than records are
        spans = itertools.pairwise(self.bounds)
        for row, (first, last), seat in zip(rows, spans, self.seats, strict=True):
            history = moves[first:last].copy().view(MOVE)
            yield _assemble(rules, row.copy(), history, seat, Game._continuing)


def pack_views(games: Batch, indices: np.ndarray) -> PackedViews:
    """The view of the seat on turn in each of these games."""
    states = games.states
    rows = np.zeros((len(indices), games.rows.shape[1]), np.uint8)
    moves = np.zeros((states["logged"][indices] - states["round_start"][indices]).sum(), MOVE)
    bounds = np.zeros(len(indices) + 1, np.int64)
    look_on_turn(games.rows, games.logs, indices, rows, moves, bounds)
    seats = states["current_player"][indices].tolist()
    return PackedViews(rows.tobytes(), moves[: bounds[-1]].tobytes(), bounds.tolist(), seats)
