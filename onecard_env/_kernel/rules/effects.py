"""What each card does."""

from typing import Any

import numpy as np
from numba import int64

from ...cards import WILD_DRAW_FOUR
from ..machine.compiler import inline
from .card_sets import DRAW_TWO, JACK, QUEEN, RANK_OF_CARD, REVERSE, SEVEN, SKIP, THREE, TWO
from .state import CARDS

_EFFECT = np.dtype([("attack", "i1"), ("cancels", "?"), ("skips", "?"), ("reverses", "?")])


def _effects() -> np.ndarray:
    """What each card does, in One Card (row 0) and in UNO (row 1)."""
    one_card, uno = effects = np.zeros((2, CARDS), _EFFECT)
    one_card["attack"][RANK_OF_CARD == TWO] = 2
    one_card["attack"][RANK_OF_CARD == THREE] = 3
    one_card["cancels"][RANK_OF_CARD == SEVEN] = True
    one_card["skips"][RANK_OF_CARD == JACK] = True
    one_card["reverses"][RANK_OF_CARD == QUEEN] = True
    uno["attack"][RANK_OF_CARD == DRAW_TWO] = 2
    uno["attack"][WILD_DRAW_FOUR] = 4
    uno["skips"][RANK_OF_CARD == SKIP] = True
    uno["reverses"][RANK_OF_CARD == REVERSE] = True
    return effects


EFFECTS = _effects()
# The sets of cards with each effect, in One Card and in UNO.
ATTACKING, CANCELLING, SKIPPING, REVERSING = (
    (EFFECTS[name] != 0) @ (1 << np.arange(CARDS)) for name in _EFFECT.names or ()
)


@inline
def effect_of(is_uno: bool, card: int) -> Any:
    return EFFECTS[int64(is_uno), card]


@inline
def skips_next(effect: Any, is_uno: bool, players: int) -> bool:
    return effect.skips | (effect.reverses & is_uno & (players == 2))
