"""Views as strings of bytes, which are quick to make and to send to another process."""

import itertools

import numpy as np

from .._kernel import views
from .._kernel.rules.state import MOVE
from .._kernel.views import HEADER_BYTES

_USUAL_EXTRA_BYTES = 1024  # beyond the row: the hand, and about a hundred moves


def pack_views(
    rows: np.ndarray, logs: np.ndarray, indices: np.ndarray, seats: np.ndarray
) -> list[bytes]:
    """What each of these seats may know of its game. `_kernel/views.py` draws the layout."""
    size = len(indices) * (rows.shape[1] + _USUAL_EXTRA_BYTES)
    ends = np.empty(len(indices), np.int64)
    while size:
        out = np.empty(size, np.uint8)
        size = views.pack_views(rows, logs, indices, seats, out, ends)
    packed = out.data
    return [packed[start:end].tobytes() for start, end in itertools.pairwise([0, *ends.tolist()])]


def row_start(packed: bytes) -> int:
    """Where a packed view's row begins."""
    start = HEADER_BYTES + packed[1] + packed[2] + 256 * packed[3]
    return start + -start % 8


def row_and_moves(packed: bytes, row_bytes: int) -> tuple[np.ndarray, np.ndarray]:
    """A packed view's batch of one row, and its public moves."""
    start = row_start(packed)
    memory = bytearray(packed)
    rows = np.ndarray((1, row_bytes), np.uint8, memory, start)
    moves = (len(packed) - start - row_bytes) // MOVE.itemsize
    return rows, np.ndarray(moves, MOVE, memory, start + row_bytes)
