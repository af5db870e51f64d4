"""The kernels behind `GameBatch`. Entry i of an array is for game ``indices[i]``, or for game i."""

from typing import Any

import numpy as np
from numba import int64

from ..cards import KEEP
from .knowledge.sampling import redact
from .machine.compiler import inline, kernel
from .machine.memory import copy_bytes, prefetch, record_viewer, row_address
from .rules.moves import log_move, step
from .rules.playout import is_legal
from .rules.rounds import seed_game, start_game
from .rules.state import HOT_STATE_BYTES, state_in

_word_at = record_viewer(np.dtype([("value", "i8")]))
_AHEAD = 4  # games that are stepped in the time that memory takes to answer


@kernel
def deal_games(rows: Any, seeds: Any) -> None:
    for index in range(len(seeds)):
        start_game(state_in(rows, index), seeds[index])


@kernel
def reseed_games(rows: Any, seeds: Any) -> None:
    """Give the games other shuffles from here on, and their seats other chance."""
    for index in range(len(seeds)):
        seed_game(state_in(rows, index), seeds[index])


@kernel
def find_illegal(rows: Any, indices: Any, actions: Any, found: Any) -> int:
    """List in `found` the entries whose action is illegal, and return their number.

    A game that is over takes any action.
    """
    count = 0
    for entry in range(len(indices)):
        state = state_in(rows, indices[entry])
        if not (state.is_over or is_legal(state, actions[entry])):
            found[count] = entry
            count += 1
    return count


@kernel
def step_games(rows: Any, logs: Any, actions: Any) -> None:
    for index in range(len(actions)):
        prefetch(row_address(rows, min(index + _AHEAD, len(actions) - 1)), HOT_STATE_BYTES)
        state = state_in(rows, index)
        if is_legal(state, actions[index]):
            step(state, actions[index])
            log_move(state, logs, index)


@inline
def _are_equal(first: int, second: int, size: int) -> bool:
    """Compare `size` bytes, a multiple of 8, at two addresses."""
    difference = 0
    for offset in range(0, size, 8):
        difference |= _word_at(first + offset).value ^ _word_at(second + offset).value
    return difference == 0


@kernel
def write_views(rows: Any, logs: Any, views: Any, view_logs: Any, is_repeat: Any) -> None:
    """Keep of each game what its seat on turn may know, with the round's public moves.

    ``is_repeat[i]`` says that view i equals the one before it.
    """
    for index in range(len(rows)):
        state = state_in(rows, index)
        view = state_in(views, index)
        copy_bytes(view, state, rows.shape[1])
        redact(view, int64(state.current_player))
        for number in range(state.round_start, state.logged):
            if logs[index, number].action != KEEP:  # others cannot see a keep
                view_logs[index, view.logged] = logs[index, number]
                view.logged += 1
        before = max(index - 1, 0)
        is_repeat[index] = (
            index > 0
            and _are_equal(row_address(views, index), row_address(views, before), views.shape[1])
            and _are_equal(
                row_address(view_logs, index), row_address(view_logs, before), 8 * view.logged
            )
        )
