"""What play has shown about hidden hands.

Think of a hand as ordered from its oldest card to its newest. ``ruled_out[card] == k`` says that
the oldest k cards cannot be that card. Lane ``SUIT_LANE + suit`` says so for a whole suit. This is
public: it follows from the moves alone. The count stops at 255, which only weakens it.

A reshuffle tells each seat more, in private: the stock was empty, so every card that the seat
had not seen was in another hand.
"""

from ..cards import WILD
from .compiler import inline, kernel
from .lanes import lower_above, set_where
from .state import CARDS, Seat, State, seat_of

SUIT_LANE = WILD + 4


@inline
def note_lack(seat: Seat, cards: int) -> None:
    """The seat holds none of these cards, or suits."""
    set_where(seat.ruled_out, cards, min(seat.size, 255))


@inline
def note_play(seat: Seat, card: int) -> None:
    """Take the card to be the oldest that it can be, which claims the least about the others."""
    lower_above(seat.ruled_out, seat.ruled_out[card])


@kernel
def note_play_after_reshuffle(state: State, mover: int, card: int) -> None:
    for index in range(state.players):
        seat = seat_of(state, index)
        if index != mover and seat.known_elsewhere[card] > 0:
            seat.known_elsewhere[card] -= 1


@kernel
def note_reshuffle(state: State) -> None:
    state.was_reshuffled = True
    for index in range(state.players):
        seat = seat_of(state, index)
        seat.drawn_since_reshuffle = 0
        seat.absent_at_reshuffle = 0
        for card in range(CARDS):
            seat.known_elsewhere[card] = state.hidden[card] - seat.counts[card]
            seat.absent_at_reshuffle |= (seat.known_elsewhere[card] == 0) << card
