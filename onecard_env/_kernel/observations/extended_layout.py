"""The extended observation's named slices: the vector observation, and then the recent moves."""

import numpy as np

from .vector_layout import CARD_UNIT, OBSERVATION, SLICES, Slice

# The rows of moves: the next player's, the previous player's and the seat's own, each newest first.
NEXT_MOVES, PREVIOUS_MOVES, OWN_MOVES = 6, 2, 2
MOVES = NEXT_MOVES + PREVIOUS_MOVES + OWN_MOVES
PLAY, PLAY_OF_DRAWN, DRAWING, CHALLENGING = range(4)


def _slices(ranks: int) -> tuple[Slice, ...]:
    return (
        Slice("direction", (), 1, 0, 1, "1 while play goes to rising seat numbers; otherwise 0"),
        Slice("own_lacks_suit", (4,), 1, 0, 1, "`lacks_suit` of the own hand, as the others see it"),
        Slice("own_lacks_rank", (ranks,), 1, 0, 1, "the same by rank"),
        Slice("move_kind", (MOVES, 4), 1, 0, 1, "one-hot: a play, a play of the card just drawn, a draw, or a challenge"),
        Slice("move_suit", (MOVES, 4), 1, 0, 1, "one-hot: the suit that was played or named"),
        Slice("move_rank", (MOVES, ranks), 1, 0, 1, "one-hot: the rank that was played"),
        Slice("suit_met", (MOVES, 4), 1, 0, 1, "one-hot: the suit that was in force"),
        Slice("rank_met", (MOVES, ranks), 1, 0, 1, "one-hot: the top card's rank; zeros under an attack"),
        Slice("cards_held", (MOVES,), CARD_UNIT, 0, 2, "the mover's cards before the move, at most 15; 0 for a play of the card just drawn"),
    )  # fmt: skip


_ADDED_SLICES = {layout: _slices(13 if layout == "onecard" else 15) for layout in SLICES}
EXTENDED_SLICES = {layout: SLICES[layout] + parts for layout, parts in _ADDED_SLICES.items()}
EXTENSION = {
    layout: np.dtype([(part.name, "f4", part.shape) for part in parts])
    for layout, parts in _ADDED_SLICES.items()
}
LARGEST_BYTES = max(OBSERVATION[layout].itemsize + EXTENSION[layout].itemsize for layout in SLICES)
