"""The public events of a round."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ._kernel.rules.state import NONE
from .cards import CHALLENGE, COLOURS, DRAW, KEEP, action_card, action_suit

__all__ = ["Event"]


class Event(NamedTuple):
    """Something that the whole table saw.

    `kind` says which other fields are set:

    - "cut": `seat` cut `card` for the lead (One Card's first round);
    - "turn_up": `card` became the round's first top card;
    - "play": `seat` played `card`, naming `colour` if it was a wild;
    - "draw": `seat` drew `cards` cards;
    - "reshuffle": `cards` cards became the new stock, during the draw that follows;
    - "name_colour": `seat` named `colour` for a wild that was turned up;
    - "challenge_upheld", "challenge_failed": `seat` challenged a wild draw four, which was or was
      not a bluff. The penalty follows as a draw.
    """

    kind: str
    seat: int | None = None
    card: int | None = None
    cards: int = 0
    colour: str | None = None


def forget_history(state: Any) -> None:
    """Mark a game whose log was not kept, unless nobody has moved in its round."""
    opening = state["opening"]
    if any(state[name] != opening[name] for name in ("turns", "deciding", "naming_colour")):
        opening["turns"] = NONE


def has_history(state: Any) -> bool:
    return bool(state["opening"]["turns"] != NONE)


def require_history(state: Any) -> None:
    if not has_history(state):
        raise ValueError(
            "this round's moves were not kept, so it has no history; "
            "make the environment with record=True"
        )


def _opening_events(state: Any) -> list[Event]:
    cuts = enumerate(state["seats"]["cut_card"].tolist())
    events = [Event("cut", seat, card) for seat, card in cuts if card != NONE]
    return [*events, Event("turn_up", card=int(state["first_top_card"]))]


def _move_events(moves: Iterable[tuple[int, ...]]) -> list[Event]:
    """Events from the kernel's log entries."""
    events = []
    for seat, action, drawer, _, drawn, reshuffled in moves:
        if action == CHALLENGE:
            events.append(Event("challenge_failed" if drawer == seat else "challenge_upheld", seat))
        elif action not in (DRAW, KEEP):
            colour = COLOURS[action_suit(action) or 0] if action > DRAW else None
            kind, card = ("name_colour", None) if drawer == NONE else ("play", action_card(action))
            events.append(Event(kind, seat, card, colour=colour))
        if reshuffled:
            events.append(Event("reshuffle", cards=reshuffled))
        if action in (DRAW, CHALLENGE) or drawn:
            events.append(Event("draw", drawer, cards=drawn))
    return events
