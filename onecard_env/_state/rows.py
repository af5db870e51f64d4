"""Allocating the kernel's rows of bytes, and reading them from Python."""

import functools
import math
from typing import Any

import numpy as np

from .._kernel.rules.state import MOVE, NONE, STATE, row_dtype
from ..rules import Rules
from .settings import settings_of

FIRST_LOG = 128  # moves; a log doubles whenever it is full


@functools.lru_cache(maxsize=256)
def dtype_for(rules: Rules) -> np.dtype:
    return row_dtype(rules.players, rules.pack_size, getattr(rules, "challenge", False))


@functools.lru_cache(maxsize=256)
def blank_row(rules: Rules) -> np.ndarray:
    """A read-only batch of one game that has its settings and nothing else."""
    rows = np.zeros((1, dtype_for(rules).itemsize), np.uint8)
    state = fields_of(rows, rules)
    for setting in settings_of(rules.__class__):
        if setting.kernel_name in (STATE.names or ()):
            state[setting.kernel_name] = getattr(rules, setting.name) or 0
    state["is_uno"] = rules.game == "uno"
    state["suit_before"] = NONE
    state["pack_size"] = rules.pack_size
    state["turn_limit"] = rules.turn_limit
    state["copies"][: len(rules.pack)] = rules.pack
    state["decks"] = -(-max(rules.pack) // rules._most_copies)
    has_colour = np.reshape(rules.pack[:52], (4, 13)).any(axis=1)
    state["absent_colours"] = ~np.packbits(np.tile(has_colour, 2), bitorder="little")[0]
    rows.flags.writeable = False
    return rows


def fields_of(rows: np.ndarray, rules: Rules, index: int = 0) -> Any:
    """One game's fields by name. They are the row's own memory."""
    return np.ndarray(len(rows), dtype_for(rules), rows)[index]


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array that starts on a cache line."""
    return _aligned(np.zeros, shape, dtype)


def aligned_empty(shape: tuple[int, ...]) -> np.ndarray:
    """Bytes that start on a cache line, and are not set."""
    return _aligned(np.empty, shape, np.uint8)


def _aligned(allocate: Any, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    space: np.ndarray = allocate(size + 64, np.uint8)
    start = -space.ctypes.data % 64
    return space[start : start + size].view(dtype).reshape(shape)


def masks_of(legal: np.ndarray, rules: Rules) -> np.ndarray:
    """``[n, actions]`` of int8, from ``[n]`` sets of actions."""
    words = legal.astype("<i8")[:, None].view(np.uint8)
    return np.unpackbits(words, axis=1, count=rules.num_actions, bitorder="little").view(np.int8)


def empty_log(games: int, capacity: int) -> np.ndarray:
    return np.zeros((games, capacity), MOVE)


def longer_log(logs: np.ndarray) -> np.ndarray:
    longer = empty_log(len(logs), max(2 * logs.shape[1], FIRST_LOG))
    longer.view(np.int64)[:, : logs.shape[1]] = logs.view(np.int64)
    return longer


def moves_of(view: Any) -> np.ndarray:
    """A view's log of the round's public moves."""
    return np.asarray(view._moves)


def rows_of(games: Any) -> np.ndarray:
    """The rows behind a `GameBatch`, or the one row behind a `Game` or `View`, for a kernel."""
    rows: np.ndarray = games._rows
    return rows


def logs_of(games: Any) -> np.ndarray:
    """The logs behind a `GameBatch`."""
    logs: np.ndarray = games._logs
    return logs


def states_of(games: Any) -> np.ndarray:
    """The rows of a `GameBatch`, with their fields by name."""
    states: np.ndarray = games._states
    return states
