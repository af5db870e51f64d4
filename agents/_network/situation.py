"""Either game's observation read into one record, with beliefs about the neighbours' cards."""

from typing import Any

import numpy as np
from numba import float32, int64

from onecard_env._kernel.machine.bits import has_bit, lowest_bit
from onecard_env._kernel.machine.compiler import inline, subroutine
from onecard_env._kernel.machine.memory import keep_out_of_line, record_maker
from onecard_env._kernel.machine.simd import above, load, load_at, maximum, store, store_row, total
from onecard_env._kernel.observations.vector_encoder import (
    challenge_observation_at,
    one_card_observation_at,
    uno_observation_at,
)
from onecard_env._kernel.observations.vector_layout import (
    BEHIND,
    CARD_UNIT,
    NEIGHBOURS,
    OPPONENTS,
    PLAYER_UNIT,
)
from onecard_env._kernel.rules.card_sets import ALL_CARDS, DRAW_TWO, THREE, TWO
from onecard_env._kernel.rules.state import LANES, MAX_PACK, MAX_PLAYERS, NONE
from onecard_env.cards import KEEP, WILD

from .hand_features import share

LAYOUTS = ("onecard", "uno", "uno-challenge")  # kernels get the index
ONE_CARD, UNO, UNO_CHALLENGE = range(3)
UNINFORMED = NEIGHBOURS  # the row of `beliefs` for seats that are not neighbours

# A place is a seat counted from the viewer, who has place 0, in the order of play.
SITUATION = np.dtype(
    [
        ("beliefs", "f4", (NEIGHBOURS + 1, LANES)),  # what a card of each hand is likely to be
        ("hand", "f4", LANES),
        ("unseen", "f4", LANES),
        ("shown", "f4", (2, LANES)),  # by challenges, of the next and the previous seat's hands
        ("ruled_out", "f4", (5, 13)),  # scratch: by suit and rank, and then the wilds
        ("sizes", "i4", OPPONENTS + 1),
        ("score_gaps", "f4", OPPONENTS + 1),
        ("rounds_left", "f4"),
        ("target_gap", "f4"),
        ("stock_size", "f4"),
        ("held", "i8"),
        ("legal", "i8"),
        ("players", "i8"),
        ("suit", "i8"),
        ("top_card", "i8"),
        ("pending_draw", "i8"),
        ("attack_rank", "i8"),
        ("suit_before", "i8"),  # this, `shown` and the next two are set only with `challenge`
        ("proved_suits", "i8"),  # four bits for each row of `shown`
        ("has_shown", "?"),
        ("challenge", "?"),
        ("naming_colour", "?"),
        ("is_uno", "?"),
        ("free_draw", "?"),
        ("stacking", "?"),
        ("deciding", "?"),
    ],
    align=True,
)
_UNO_CARDS = WILD + 2
new_situation = record_maker(SITUATION)


@inline
def _whole(value: Any, low: int, high: int) -> int:
    """Round and clip a value. Users supply observations, so no index or count can be trusted."""
    return min(max(int64(value + float32(0.5)), low), high)


@inline
def row_of(situation: Any, place: int) -> int:
    """Where ``sizes`` and ``score_gaps`` hold a place; the last rows are the seats behind."""
    return min(place, max(OPPONENTS + 1 - (situation.players - place), OPPONENTS - BEHIND))


@inline
def belief_row(situation: Any, place: int) -> int:
    if place <= 2:
        return max(place - 1, 0)
    return 2 if place == situation.players - 1 else UNINFORMED


@inline
def _fill_belief(situation: Any, row: int) -> None:
    """Weigh each unseen card by the share of the hand that play has not ruled out for it."""
    unseen = load(situation.unseen, LANES)
    possible = unseen - unseen * load_at(situation.ruled_out, 0, LANES)
    store_row(situation.beliefs, row, possible * share(1, total(possible)))


@inline
def _read_shared(situation: Any, seen: Any, ranks: int) -> None:
    store(situation.hand, load(seen.hand, LANES))
    store(situation.unseen, load(seen.unseen, LANES))
    situation.held = above(load(seen.hand, LANES), 0.5) & ALL_CARDS
    situation.legal = above(load(seen.legal, LANES), 0.5)
    situation.deciding = has_bit(situation.legal, KEEP)
    situation.players = players = _whole(seen.players * PLAYER_UNIT, 2, MAX_PLAYERS)
    suits = above(load(seen.suit, 4), 0.5)
    situation.suit = lowest_bit(suits) & 3
    situation.naming_colour = suits == 0
    rank = min(lowest_bit(above(load(seen.top_rank, 16), 0.5)), ranks - 1)
    situation.top_card = 13 * situation.suit + rank if rank < 13 else WILD + rank - 13
    situation.pending_draw = _whole(seen.pending_draw * CARD_UNIT, 0, MAX_PACK)
    situation.free_draw = seen.free_draw > 0.5
    situation.stacking = seen.stacking > 0.5
    situation.rounds_left = seen.rounds_left
    situation.stock_size = seen.stock_size
    situation.sizes[0] = _whole(seen.hand_size * CARD_UNIT, 0, MAX_PACK)
    situation.score_gaps[0] = 0
    for row in range(OPPONENTS):
        situation.sizes[row + 1] = _whole(seen.hand_sizes[row] * CARD_UNIT, 1, MAX_PACK)
        situation.score_gaps[row + 1] = seen.score_gaps[row]

    unseen = load(seen.unseen, LANES)
    store_row(situation.beliefs, UNINFORMED, unseen * share(1, total(unseen)))
    for neighbour in range(min(NEIGHBOURS, players - 1)):
        row = row_of(situation, players - 1 if neighbour == 2 else neighbour + 1)
        by_rank = load_at(seen.lacks_rank, neighbour * ranks, 13)
        for suit in range(4):
            store_row(situation.ruled_out, suit, maximum(by_rank, seen.lacks_suit[row - 1, suit]))
        wilds = load_at(seen.lacks_rank, (neighbour + 1) * ranks - 2, 2)
        store_row(situation.ruled_out, 4, wilds * int64(situation.is_uno))
        _fill_belief(situation, neighbour)


@inline
def _read_uno(situation: Any, seen: Any) -> None:
    _read_shared(situation, seen, len(seen.top_rank))
    situation.target_gap = seen.target_gap
    situation.attack_rank = DRAW_TWO if situation.pending_draw else NONE


@subroutine
def _read_with_challenges(situation: Any, address: int) -> None:
    keep_out_of_line()
    seen = challenge_observation_at(address)
    _read_uno(situation, seen)
    before = above(load(seen.colour_before, 4), 0.5)
    situation.suit_before = lowest_bit(before) if before else NONE
    situation.proved_suits = known = above(load_at(seen.proved_colours, 0, 8), 0.5)
    for row in range(2):
        for card in range(LANES):
            situation.shown[row, card] = seen.shown_hands[row, card] if card < _UNO_CARDS else 0
        known |= above(load_at(situation.shown, row * LANES, LANES), 0.5)
    situation.has_shown = known != 0


@subroutine
def read_observation(situation: Any, address: int, layout: int) -> None:
    situation.is_uno = layout != ONE_CARD
    situation.challenge = layout == UNO_CHALLENGE
    if layout == UNO_CHALLENGE:
        _read_with_challenges(situation, address)
    elif layout == UNO:
        _read_uno(situation, uno_observation_at(address))
    else:
        one_card = one_card_observation_at(address)
        _read_shared(situation, one_card, len(one_card.top_rank))
        situation.target_gap = 0
        attack_rank = THREE if one_card.attack_rank[1] > 0.5 else TWO
        situation.attack_rank = attack_rank if situation.pending_draw else NONE


def game_of_layout(layout: str) -> str:
    return layout.partition("-")[0]
