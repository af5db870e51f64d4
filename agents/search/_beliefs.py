"""Deals from a user's own belief about the hidden cards."""

from collections.abc import Callable
from typing import Any

import numpy as np

from onecard_env.batch import GameBatch, joined
from onecard_env.view import View

Belief = Callable[[View, int, int], Any]


def deals_by_belief(
    belief: Belief, views: list[View], count: int, rng: np.random.Generator
) -> GameBatch:
    """`count` deals for each view, one view after the other."""
    batches = []
    for view in views:
        answer = belief(view, count, int(rng.integers(2**63)))
        deals = answer if isinstance(answer, GameBatch) else GameBatch.of(answer)
        if len(deals) != count:
            raise ValueError(f"the belief must give {count} games, not {len(deals)}")
        if not _agree(deals, view):
            raise ValueError("the belief gave a game that does not agree with the view")
        batches.append(deals)
    return joined(batches)


def _agree(deals: GameBatch, view: View) -> bool:
    """In the rules, the turn, the seat's own hand and moves, and the sizes of the hands."""
    if deals.rules != view.rules or (deals.current_player != view.seat).any():
        return False
    hands = deals.hands()
    own = np.bincount(view.hand, minlength=hands.shape[2])
    sizes = np.roll(view.hand_sizes, -view.seat)
    has_hands = (hands[:, 0] == own).all() and (hands.sum(axis=2) == sizes).all()
    return bool(has_hands and (deals.masks() == view.action_mask()).all())
