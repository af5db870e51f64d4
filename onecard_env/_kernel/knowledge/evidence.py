"""What play has shown about hidden hands.

Think of a hand as ordered from its oldest card to its newest. ``ruled_out[card] == k`` says that
the oldest k cards cannot be that card. Lane ``SUIT_LANE + suit`` says so for a whole suit. This is
public: it follows from the moves alone. The count stops at 255, which only weakens it.

That is only what is certain. ``lacks_suit`` and ``lacks_rank`` hold the likely as well: the number
of cards in the hand that can be expected not to be of each suit or rank, beyond mere chance.

A reshuffle tells each seat more, in private: the stock was empty, so every card that the seat
had not seen was in another hand.

A challenge shows the challenger a hand, in private. Its verdict tells everyone whether that hand
had the colour. Both are kept in the seat's `SHOWN` record.
"""

from typing import Any

from numba import float32, int64

from ...cards import WILD
from ..machine.compiler import inline, subroutine
from ..machine.simd import load, lower_above, maximum, minimum, only, set_where, store
from ..rules.card_sets import ONE_SUIT, cards_of_suit
from ..rules.state import CARDS, NONE, Seat, State, seat_of, shown_of, side_of

SUIT_LANE = WILD + 4
# A card is more likely to be the one played if few others fit. So a play makes each other card
# less likely to have fitted: by a half in a hand of two, and by about a third in a large one.
_DOUBT = 0.4
_FREE_DRAW_DOUBT = 0.8  # a player who may draw freely mostly does so because nothing fits


@inline
def _whole_ranks(cards: int) -> int:
    """The ranks with all four suits in the set, and its wilds."""
    suited = cards & (cards >> 13) & (cards >> 26) & (cards >> 39) & ONE_SUIT
    wilds = (cards >> WILD) & 3
    return suited | (wilds << 13)


@inline
def _raised(lacking: Any, size: int, lanes: int) -> Any:
    """Without the added zero, LLVM would use a masked store, which is slow on AMD processors."""
    return maximum(lacking, only(maximum(lacking, size), lanes)) + 0


@inline
def note_lack(state: State, seat: Seat, cards: int) -> None:
    """The seat holds none of these cards, or suits."""
    set_where(seat.ruled_out, cards, min(seat.size, 255))
    if state.unobserved:
        return
    suits, ranks = load(seat.lacks_suit, 4), load(seat.lacks_rank, 16)
    store(seat.lacks_suit, _raised(suits, seat.size, cards >> SUIT_LANE))
    store(seat.lacks_rank, _raised(ranks, seat.size, _whole_ranks(cards)))


@inline
def note_free_draw(state: State, seat: Seat, cards: int) -> None:
    """The seat drew by choice, so it is likely, but not certain, to lack these cards or suits."""
    if state.unobserved:
        return
    suits = load(seat.lacks_suit, 4)
    ranks = load(seat.lacks_rank, 16)
    size = float32(seat.size)
    store(seat.lacks_suit, suits - only((suits - size) * _FREE_DRAW_DOUBT, cards >> SUIT_LANE))
    store(seat.lacks_rank, ranks - only((ranks - size) * _FREE_DRAW_DOUBT, _whole_ranks(cards)))


@inline
def note_suit_lack(state: State, seat: Seat, suit: int) -> None:
    note_lack(state, seat, cards_of_suit(suit) | 1 << SUIT_LANE + suit)


@inline
def _after_play(lacking: Any, too_old: Any, chance: Any, fitted: int, size: Any) -> Any:
    """Any card but the `too_old` ones was the one played with this `chance`."""
    lacking = minimum(lacking - maximum(lacking - too_old, 0) * chance, size)
    return lacking - only((lacking - size) * _DOUBT, fitted)


@inline
def note_play(state: State, seat: Seat, card: int, fitting: int) -> None:
    """The card has left the hand, which could have played any of the `fitting` cards, or suits.

    For what is certain, take it to be the oldest that it can be, which claims the least.
    """
    size = float32(seat.size)
    too_old = float32(seat.ruled_out[card])
    lower_above(seat.ruled_out, seat.ruled_out[card])
    if state.unobserved:
        return
    chance = float32(1) / (size + float32(1) - too_old)
    suits, ranks = load(seat.lacks_suit, 4), load(seat.lacks_rank, 16)
    store(seat.lacks_suit, _after_play(suits, too_old, chance, fitting >> SUIT_LANE, size))
    store(seat.lacks_rank, _after_play(ranks, too_old, chance, _whole_ranks(fitting), size))


@inline
def note_play_after_reshuffle(state: State, mover: int, card: int) -> None:
    for index in range(state.players):
        seat = seat_of(state, index)
        if index != mover and seat.known_elsewhere[card] > 0:
            seat.known_elsewhere[card] -= 1


@subroutine
def note_reshuffle(state: State) -> None:
    state.was_reshuffled = True
    for index in range(state.players):
        seat = seat_of(state, index)
        seat.drawn_since_reshuffle = 0
        seat.absent_at_reshuffle = 0
        for card in range(CARDS):
            seat.known_elsewhere[card] = state.hidden[card] - seat.counts[card]
            seat.absent_at_reshuffle |= (seat.known_elsewhere[card] == 0) << card


@inline
def note_challenge(state: State, challenger: int, accused: int, was_bluff: bool) -> None:
    state.was_challenged = True
    seat = seat_of(state, accused)
    shown = shown_of(state, accused)
    side = side_of(state, accused, challenger)
    for card in range(CARDS):
        shown.counts[side, card] = seat.counts[card]
    if was_bluff:
        shown.proved_suits |= 1 << state.suit_before
    else:
        note_suit_lack(state, seat, int64(state.suit_before))


@inline
def note_play_after_challenge(state: State, mover: int, card: int) -> None:
    """The card may have been one that was shown, or the one that made a bluff."""
    shown = shown_of(state, mover)
    for side in range(2):
        shown.counts[side, card] -= shown.counts[side, card] > 0
    shown.proved_suits &= ~(1 << card // 13)


@inline
def shown_cards(state: State, holder: int, viewer: int, card: int) -> int:
    """How many copies of the card the viewer knows from a challenge to be in the holder's hand."""
    side = side_of(state, holder, viewer)
    if side == NONE or not state.was_challenged:
        return 0
    return int64(shown_of(state, holder).counts[side, card])
