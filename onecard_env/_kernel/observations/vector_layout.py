"""The observation's table of named slices, which drives the encoder, the space and the decoder."""

from typing import NamedTuple

import numpy as np

from ..rules.state import MAX_PACK

OPPONENTS = 9  # detailed in the observation; at a larger table, seven ahead and two behind
BEHIND = 2
NEIGHBOURS = 3  # the next player, the one after, and the previous one
CARD_UNIT, STOCK_UNIT, PLAYER_UNIT, ROUND_UNIT = 8, 128, 8, 8  # powers of two divide exactly
ONE_CARD_POINT_UNIT = 16
UNO_POINT_UNIT = 256
CLIP = 8.0


class Slice(NamedTuple):
    """A named part of the observation. It holds a count or amount divided by `unit`."""

    name: str
    shape: tuple[int, ...]
    unit: float
    low: float
    high: float
    meaning: str


def _slices(is_uno: bool, challenge: bool = False) -> tuple[Slice, ...]:
    cards, actions, ranks = (54, 62 + challenge, 15) if is_uno else (52, 53, 13)
    points = UNO_POINT_UNIT if is_uno else ONE_CARD_POINT_UNIT
    most = MAX_PACK / CARD_UNIT
    suit, rank = ("colour", "kind") if is_uno else ("suit", "rank")
    own = (
        Slice("target_gap", (), points, 0, CLIP, "points short of `target_score`; 0 without one")
        if is_uno
        else Slice("attack_rank", (2,), 1, 0, 1, "one-hot: a pending attack's rank is 2, or 3")
    )
    return (
        Slice("hand", (cards,), 1, 0, 128 if is_uno else 64, "copies of each card held"),
        Slice("unseen", (cards,), 1, 0, 4 if is_uno else 1, "copies in the stock or other hands, per deck"),
        Slice("legal", (actions,), 1, 0, 1, "the action mask"),
        Slice("suit", (4,), 1, 0, 1, f"one-hot: the {suit} in force"),
        Slice("top_rank", (ranks,), 1, 0, 1, f"one-hot: the top card's {rank}"),
        Slice("pending_draw", (), CARD_UNIT, 0, most, "cards that the pending attack costs"),
        own,
        Slice("hand_size", (), CARD_UNIT, 0, most, "cards held"),
        Slice("score", (), points, -CLIP, CLIP, "own total"),
        Slice("rounds_left", (), ROUND_UNIT, 0, CLIP, "rounds after this one"),
        Slice("turns_used", (), 1, 0, 1, "share of this round's turn limit"),
        Slice("stock_size", (), STOCK_UNIT, 0, MAX_PACK / STOCK_UNIT, "cards in the stock"),
        Slice("players", (), PLAYER_UNIT, 0, 4, "seats at the table"),
        Slice("decks", (), 2, 0, 32, "decks in the pack"),
        Slice("free_draw", (), 1, 0, 1, "the house rule"),
        Slice("stacking", (), 1, 0, 1, f"the house rule `{'' if is_uno else 'mixed_'}stacking`"),
        Slice("hand_sizes", (OPPONENTS,), CARD_UNIT, 0, most, "each opponent's cards"),
        Slice("score_gaps", (OPPONENTS,), points, -CLIP, CLIP, "each opponent's total less own"),
        Slice("lacks_suit", (OPPONENTS, 4), 1, 0, 1, f"for each opponent and {suit}, the estimated share of the hand that is not of that {suit}"),
        Slice("lacks_rank", (NEIGHBOURS, ranks), 1, 0, 1, f"the same by {rank}, for the next player, the one after, and the previous one"),
    )  # fmt: skip


_CHALLENGE_SLICES = (
    Slice("colour_before", (4,), 1, 0, 1, "one-hot: the colour before a wild draw four that can be challenged"),
    Slice("proved_colours", (2, 4), 1, 0, 1, "colours that a caught bluff proved the next and the previous player to hold"),
    Slice("shown_hands", (2, 54), 1, 0, 128, "copies of each card that own challenges showed in those two hands, less those played since"),
)  # fmt: skip

# By layout. UNO with the rule `challenge` has one of its own.
SLICES = {
    "onecard": _slices(False),
    "uno": _slices(True),
    "uno-challenge": _slices(True, True) + _CHALLENGE_SLICES,
}
OBSERVATION = {
    game: np.dtype([(part.name, "f4", part.shape) for part in parts])
    for game, parts in SLICES.items()
}
SIZE = {game: dtype.itemsize // 4 for game, dtype in OBSERVATION.items()}
