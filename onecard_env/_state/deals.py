"""Dealing the hidden cards of views anew, so that each deal that fits is equally likely."""

import numpy as np

from .._kernel.inference.replay import MAX_DECISIONS, REPLAY
from .._kernel.inference.uniform import deal_uniformly


def complete_views(
    rows: np.ndarray,
    logs: np.ndarray,
    viewers: np.ndarray,
    seeds: np.ndarray,
    is_repeat: np.ndarray,
) -> None:
    """Make each row, which holds a view, into a whole game.

    `logs` is ``[views, moves]``, with each view's public moves. The other arrays are ``[views]``.
    A view that repeats the one before it is dealt much sooner.
    """
    replay = np.empty(1, REPLAY)
    positions = np.empty((MAX_DECISIONS, rows.shape[1]), np.uint8)
    deal_uniformly(rows, logs, viewers, seeds, is_repeat, replay, positions)
