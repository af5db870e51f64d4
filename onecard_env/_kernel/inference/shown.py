"""Giving an opponent's positions in a replay the cards that its challenge of the viewer showed."""

from typing import Any

from numba import int64

from ...cards import CHALLENGE, DRAW
from ..machine.compiler import inline, kernel, subroutine
from ..machine.memory import clear, record_maker
from ..rules.card_sets import CARD_OF_ACTION
from ..rules.state import CARDS, NONE, SEAT, State, seat_of, shown_of, side_of, state_in
from .replay import Replay, position_of

_new_hand = record_maker(SEAT)


@inline
def _own_card(moves: Any, index: int, viewer: int) -> int:
    """The card that the viewer played in this move, or NONE."""
    move = moves[index]
    return int64(CARD_OF_ACTION[move.action]) if move.seat == viewer else NONE


@subroutine
def _find_shown_hand(
    view: State, viewer: int, side: int, moves: Any, start: int, hand: Any
) -> None:
    """The viewer's hand at the challenge ``moves[start]``.

    A view keeps the shown cards less those played since. Where that leaves open whether a played
    card was shown or drawn later, the earliest plays count as shown.
    """
    left = shown_of(view, viewer).counts[side]
    unknown = int64(seat_of(view, viewer).size)
    for card in range(CARDS):
        hand.counts[card] = left[card]
        unknown -= left[card]
    for index in range(start, len(moves)):
        card = _own_card(moves, index, viewer)
        if moves[index].drawer == viewer:
            unknown -= moves[index].drawn
        if card != NONE and left[card]:
            hand.counts[card] += 1
        elif card != NONE:
            unknown += 1
    for index in range(start + 1, len(moves)):
        card = _own_card(moves, index, viewer)
        was_just_drawn = moves[index - 1].action == DRAW and moves[index - 1].seat == viewer
        if unknown > 0 and card != NONE and not (left[card] or was_just_drawn):
            hand.counts[card] += 1
            unknown -= 1


@subroutine
def _show_to(replay: Replay, view: State, moves: Any, start: int) -> None:
    """For the challenge ``moves[start]``, which is its seat's last one of the viewer."""
    viewer = replay.viewer
    challenger = int64(moves[start].seat)
    side = side_of(view, viewer, challenger)
    hand = _new_hand()
    clear(hand.counts)
    _find_shown_hand(view, viewer, side, moves, start, hand)
    followed = start + 1
    for index in range(replay.decision_count):
        position = position_of(replay, index)
        while followed < position.logged:
            card = _own_card(moves, followed, viewer)
            if card != NONE and hand.counts[card]:
                hand.counts[card] -= 1
            followed += 1
        if position.logged > start:
            for card in range(CARDS):
                shown_of(position, viewer).counts[side, card] = hand.counts[card]


@kernel
def show_challenged_hands(replays: Any, views: Any, moves: Any) -> None:
    """A view tells only what each neighbour saw last, so earlier challenges show nothing."""
    replay = replays[0]
    view = state_in(views, 0)
    challengers = 0
    for index in range(len(moves) - 1, 0, -1):
        seat = int64(moves[index].seat)
        is_of_viewer = moves[index].action == CHALLENGE and moves[index - 1].seat == replay.viewer
        if is_of_viewer and not (challengers >> seat) & 1:
            challengers |= 1 << seat
            _show_to(replay, view, moves, index)
