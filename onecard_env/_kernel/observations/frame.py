"""The canonical frame: an order of the suits and ranks that follows from a seat's view.

A frame is one word. For each place in the order, it names the real rank or suit that stands there::

    bits  0-51  the rank at each of 13 places, in 4 bits each
    bits 52-59  the suit at each of 4 places, in 2 bits each

So it maps canonical ids to real ones, and its `inverse` maps real ids to canonical ones.
"""

from typing import Any

import numpy as np
from numba import float32, int64

from ...cards import DRAW, KEEP, WILD
from ..machine.bits import count_bits, either, has_bit, lowest_bit, without_lowest
from ..machine.compiler import inline, subroutine
from ..machine.memory import array_viewer, record_maker
from ..machine.simd import above, load, load_at, minimum, only, store, total
from ..rules.card_sets import ONE_SUIT, RANK_OF_CARD, SUIT_OF_ACTION
from ..rules.effects import EFFECTS
from ..rules.state import NONE, State, seat_of

SUITS = 4
RANKS = 13
NO_FRAME = 0  # no order gives this word
_FIRST_SUIT_BIT = 4 * RANKS
_FIRST_WILD_ACTION = DRAW + 1

# What may be exchanged. The members of a class share out the places of that class.
SYMMETRY = np.dtype(
    [
        ("rank_class", "f4", 16),  # the lowest rank that plays like each rank
        ("like_suit", "i8", SUITS),  # the set of suits that play like each suit
        ("like_rank", "i8", RANKS),
        ("suit_places", "u1", (SUITS, SUITS)),  # the same sets, as sorted lists
        ("rank_places", "u1", (RANKS, RANKS)),
    ],
    align=True,
)
_symmetries_at = array_viewer(SYMMETRY, 1)
_new_keys = record_maker(np.dtype([("ranks", "f4", 16), ("suits", "i8", SUITS)], align=True))
_LATER_RANKS = np.arange(15, -1, -1, dtype=np.float32)  # these break the last ties
_KEY_BITS = 24


def symmetry_of(pack: list[int], is_uno: bool, exchanges_ranks: bool) -> np.ndarray:
    """An array of one `SYMMETRY`, for a pack with so many copies of each card."""
    copies = np.reshape(pack[:WILD], (SUITS, RANKS))
    same_suit = (copies[:, None] == copies).all(axis=2)
    same_rank = np.eye(RANKS, dtype=bool)
    if exchanges_ranks:
        is_plain = np.array([not any(effect) for effect in EFFECTS[int(is_uno), :RANKS].tolist()])
        same_rank |= np.outer(is_plain, is_plain) & (copies.T[:, None] == copies.T).all(axis=2)
    symmetry = np.zeros(1, SYMMETRY)
    symmetry["rank_class"][0, :RANKS] = same_rank.argmax(axis=1)
    for name, same in (("suit", same_suit), ("rank", same_rank)):
        symmetry[f"like_{name}"] = same @ (1 << np.arange(len(same)))
        symmetry[f"{name}_places"] = np.argsort(~same, axis=1, kind="stable")
    return symmetry


@inline
def map_suit(frame: int, suit: int) -> int:
    return (frame >> (_FIRST_SUIT_BIT + 2 * suit)) & 3


@inline
def map_rank(frame: int, rank: int) -> int:
    return (frame >> (4 * rank)) & 15


@inline
def map_card(frame: int, card: int) -> int:
    if card >= WILD:
        return int64(card)
    suit = map_suit(frame, int64(SUIT_OF_ACTION[card]))
    return RANKS * suit + map_rank(frame, int64(RANK_OF_CARD[card]))


@inline
def map_action(frame: int, action: int) -> int:
    """Any number that is no action stays as it is."""
    if 0 <= action < DRAW:
        return map_card(frame, action)
    if _FIRST_WILD_ACTION <= action < KEEP:
        colour = int64(SUIT_OF_ACTION[action])
        return action - colour + map_suit(frame, colour)
    return int64(action)


@subroutine
def map_actions(frame: int, actions: int) -> int:
    """`map_action` for each member of a set."""
    mapped = 0
    while actions:
        mapped |= 1 << map_action(frame, lowest_bit(actions))
        actions = without_lowest(actions)
    return mapped


@inline
def inverse(frame: int) -> int:
    places = 0
    for place in range(RANKS):
        places |= place << (4 * map_rank(frame, place))
    for place in range(SUITS):
        places |= place << (_FIRST_SUIT_BIT + 2 * map_suit(frame, place))
    return places


@inline
def _by_rank(counts: Any, suit: int) -> Any:
    """One suit's part of an array by card, as a lane for each rank."""
    return only(load_at(counts, RANKS * suit, 16), ONE_SUIT)


@inline
def _played(state: State, suit: int) -> Any:
    return _by_rank(state.copies, suit) - _by_rank(state.hidden, suit)


@inline
def _key_part(lanes: Any) -> int:
    return min(int64(total(lanes)), (1 << _KEY_BITS) - 1)


@inline
def _order_suits(state: State, hand: Any, drawn: int, traits: Any, symmetry: Any) -> int:
    """The suit in force comes first, and then the longest. `traits` tell the ranks apart."""
    keys = _new_keys().suits
    for suit in range(SUITS):
        held = _by_rank(hand, suit)
        played = _played(state, suit)
        key = int64((suit == state.suit) & (not state.naming_colour))
        key = 2 * key + (suit == state.suit_before)
        key = 2 * key + (drawn // RANKS == suit)
        key = (key << 11) + int64(total(held))  # a pack has fewer than 2**11 cards of a suit
        key = (key << _KEY_BITS) + _key_part(held * held * traits)
        keys[suit] = (key << _KEY_BITS) + _key_part(played * played * traits)
    frame = 0
    for suit in range(SUITS):
        ahead = 0
        for other in range(SUITS):
            is_ahead = keys[other] + (other < suit) > keys[suit]
            ahead += is_ahead & has_bit(symmetry.like_suit[suit], other)
        frame |= suit << (_FIRST_SUIT_BIT + 2 * int64(symmetry.suit_places[suit, ahead]))
    return frame


@inline
def _order_ranks(state: State, hand: Any, keys: Any, suit_order: int, symmetry: Any) -> int:
    """`keys` decide first, and then the cards held and played in each suit, in `suit_order`.

    The final keys are whole numbers below 2**24, which a float holds exactly.
    """
    for place in range(SUITS):
        keys = keys * 4 + minimum(_by_rank(hand, map_suit(suit_order, place)), 3)
    for place in range(SUITS):
        keys = keys * 4 + minimum(_played(state, map_suit(suit_order, place)), 3)
    listed = _new_keys().ranks
    for rank in range(16):
        listed[rank] = _LATER_RANKS[rank]
    keys = keys * 16 + load(listed, 16)
    store(listed, keys)
    frame = 0
    for rank in range(RANKS):
        ahead = count_bits(above(keys, listed[rank]) & symmetry.like_rank[rank])
        frame |= rank << (4 * int64(symmetry.rank_places[rank, ahead]))
    return frame


@inline
def _has_earlier_points(state: State) -> bool:
    """As a position may have, also in a game of one round. The points then decide who wins."""
    points = 0
    for index in range(state.players):
        seat = seat_of(state, index)
        points |= seat.score - seat.round_points
    return points != 0


@subroutine
def find_frame(state: State, viewer: int, symmetries: Any) -> int:
    """It reads only the viewer's own hand, the cards played, and what lies on the table.

    The top card's rank comes first, then that of a card just drawn, then those held most often.
    `symmetries` has the usual `SYMMETRY`, and the one for when points count.
    """
    symmetry = symmetries[int64(_has_earlier_points(state))]
    hand = seat_of(state, viewer).counts
    drawn = either(viewer == state.current_player, state.drawn_card, NONE)
    held = _by_rank(hand, 0) + _by_rank(hand, 1) + _by_rank(hand, 2) + _by_rank(hand, 3)
    played = _played(state, 0) + _played(state, 1) + _played(state, 2) + _played(state, 3)
    ones = held * 0 + 1
    is_top = only(ones, 1 << RANK_OF_CARD[state.top_card])
    is_drawn = only(ones - is_top, 0 if drawn == NONE else 1 << RANK_OF_CARD[drawn])
    rank_keys = is_top * 10 + is_drawn * 5 + minimum(held, 4)

    # Like the keys, these do not depend on which member of its class a rank is.
    traits = rank_keys * 19 + load(symmetry.rank_class, 16) * float32(47) + played * 3 + 1
    suit_order = _order_suits(state, hand, drawn, traits, symmetry)
    return suit_order | _order_ranks(state, hand, rank_keys, suit_order, symmetry)


@inline
def find_frame_at(state: State, viewer: int, symmetries: int) -> int:
    """`find_frame`, given the address of the two symmetries, which lies on a cache line."""
    return find_frame(state, viewer, _symmetries_at(symmetries & -64, (2,)))
