"""What there is to show of a game or a view."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .._state.seating import checked_seating
from .._words.wording import event_words, is_naming_colour, seat_names
from ..cards import KEEP, action_card
from ..game import Game
from ..history import has_history
from ..view import View

GameOrView = Game | View


class Seat(NamedTuple):
    name: str
    size: int
    hand: list[int] | None  # None where it is hidden
    shown: list[int]  # of a hidden hand, the cards that the viewer saw in a challenge
    playable: set[int]
    score: int
    on_turn: bool
    has_won: bool


def names_for(position: GameOrView, names: Iterable[str] | None) -> list[str]:
    """Check a public function's arguments, and give each seat a printable name."""
    if not isinstance(position, GameOrView):
        raise TypeError(f"expected a Game or a View, not a {type(position).__name__}")
    return seat_names(position.rules, checked_seating("names", names, position.rules))


def seats_of(position: GameOrView, names: Sequence[str]) -> list[Seat]:
    if isinstance(position, View):
        hands = {position.seat: position.hand}
        shown = position.shown_hands
    else:
        hands = {seat: position.hand(seat) for seat in range(len(names))}
        shown = {}
    actions = [] if is_naming_colour(position) else position.legal_actions()
    playable = {card for card in map(action_card, actions) if card is not None}
    sizes = position.hand_sizes
    scores = position.scores
    winners = position.winners
    on_turn = None if position.is_over else position.current_player
    return [
        Seat(
            name=name,
            size=sizes[seat],
            hand=hands.get(seat),
            shown=shown.get(seat, []),
            playable=playable if seat == on_turn else set(),
            score=scores[seat],
            on_turn=seat == on_turn,
            has_won=seat in winners,
        )
        for seat, name in enumerate(names)
    ]


def last_move_words(position: GameOrView, names: Sequence[str]) -> str:
    """The last move; empty before the first."""
    is_view = isinstance(position, View)
    if is_view and not has_history(position._state):
        return ""
    recent = position.history[-3:] if isinstance(position, View) else position.last_events
    events = [event for event in recent if event.kind not in ("cut", "turn_up", "reshuffle")]
    if is_view:  # only a challenge is one move of two events
        is_challenge = len(events) > 1 and events[-2].kind.startswith("challenge")
        events = events[-2:] if is_challenge else events[-1:]
    words = "; ".join(event_words(event, names, position.rules.game) for event in events)
    if is_view:
        return words
    move = position._state["move"]
    if move["action"] == KEEP:
        words = f"{names[move['seat']]} keeps the card"
    if move["ended_round"] and not position.is_over:
        words += f", which ends round {position.round - 1:,}"
    return words
