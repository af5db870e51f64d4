"""The compact observation's named slices: facts and certainties as bytes, with no estimate."""

import numpy as np

from .vector_layout import OPPONENTS, Slice

MOST = 255  # a larger count is written as this
NO_SUIT = 4
MOST_SHOWN = 15  # copies of a card in half a byte


def _slice(name: str, shape: tuple[int, ...], high: int, meaning: str) -> Slice:
    return Slice(name, shape, 1, 0, high, meaning)


def _slices(is_uno: bool, challenge: bool = False) -> tuple[Slice, ...]:
    cards, copies = (54, 128) if is_uno else (52, 64)
    own = (
        _slice("drawn_card", (), cards, "1 + the card that the seat may play or keep; otherwise 0")
        if is_uno
        else _slice("attack_rank", (), 3, "2 or 3 while an attack is pending; otherwise 0")
    )
    shared = (
        _slice("hand", (cards,), copies, "copies of each card held"),
        _slice("unseen", (cards,), copies, "copies of each card in the stock or other hands"),
        _slice("top_card", (), cards - 1, "the top card's id"),
        _slice("suit", (), NO_SUIT, "the suit in force; 4 while an opening wild has no colour"),
        _slice("pending_draw", (), MOST, "cards that the pending attack costs"),
        own,
        _slice("stock_size", (), MOST, "cards in the stock"),
        _slice("players", (), 32, "seats at the table"),
        _slice("direction", (), 1, "1 while play goes to rising seat numbers; otherwise 0"),
        _slice("rounds_left", (), MOST, "rounds after this one"),
        _slice("score", (2,), MOST, "own total without its sign, as a high and a low byte"),
        _slice("best_other_score", (2,), MOST, "the best total of another seat, in the same form"),
        _slice("hand_sizes", (OPPONENTS,), MOST, "each opponent's cards"),
        _slice("ruled_out", (3 - challenge, 4), MOST, "cards that are certainly not of each suit, for the next player, the previous one, and the one after the next"),
    )  # fmt: skip
    if not challenge:
        return shared
    return (
        *shared,
        _slice("colour_before", (), NO_SUIT, "the colour before a wild draw four that can be challenged; otherwise 4"),
        _slice("shown_hands", (cards,), MOST, "copies shown in the next player's hand, plus 16 × those shown in the previous player's"),
    )  # fmt: skip


COMPACT_SLICES = {
    "onecard": _slices(False),
    "uno": _slices(True),
    "uno-challenge": _slices(True, True),
}
COMPACT = {
    layout: np.dtype([(part.name, "u1", part.shape) for part in parts])
    for layout, parts in COMPACT_SLICES.items()
}
