"""Copying many seats' views out of a batch in one call."""

from typing import Any

from .machine.compiler import kernel
from .rules.state import state_in
from .single import copy_public_moves, look


@kernel
def look_on_turn(rows: Any, logs: Any, indices: Any, seen: Any, moves: Any, bounds: Any) -> None:
    """Write what the seat on turn may know in each of these games.

    View i is ``seen[i]``, and its history is ``moves[bounds[i]:bounds[i + 1]]``.
    """
    for position in range(len(indices)):
        index, start = indices[position], bounds[position]
        seat = state_in(rows, index).current_player
        first, last = look(rows, index, seat, seen[position : position + 1])
        bounds[position + 1] = start + copy_public_moves(logs, index, first, last, moves[start:])
