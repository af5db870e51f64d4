"""The public events of a round."""

import functools
import struct
from typing import Any, NamedTuple

import numpy as np

from ._kernel.rules.state import MOVE, NONE, OPENING, SEAT, STATE, offset_of
from .cards import CHALLENGE, COLOURS, DRAW, KEEP, action_card, action_suit

__all__ = ["Event"]

_NO_HISTORY = (
    "this round's moves were not kept, so it has no history; make the environment with record=True"
)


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


def forget_history(states: Any) -> None:
    """Mark games whose logs were not kept, unless nobody has moved in their round.

    `states` is one game's fields, or an array of them, here and in the next function.
    """
    opening = states["opening"]
    changes = [states[name] != opening[name] for name in ("turns", "deciding", "naming_colour")]
    opening["turns"] = np.where(np.any(changes, axis=0), NONE, opening["turns"])


def require_history(states: Any) -> None:
    if not has_history(states):
        raise ValueError(_NO_HISTORY)


def has_history(states: Any) -> bool:
    return bool(np.all(states["opening"]["turns"] != NONE))


def round_events(row: bytes, start: int, players: int, moves: int) -> list[Event]:
    """The events of a round. A game's row lies at `start` in `row`, and its log from `moves` on."""
    first_top_card, turns, *cuts = _opening_layout(players).unpack_from(row, start)
    if turns == NONE:
        raise ValueError(_NO_HISTORY)
    events = list(_opening_events(first_top_card, *cuts))
    for word in memoryview(row)[moves:].cast("q"):
        events += move_events(word)
    return events


@functools.cache
def _opening_layout(players: int) -> struct.Struct:
    """Reads the first top card, the opening's turns and each seat's cut card from a row."""
    turns = offset_of(STATE, "opening") + offset_of(OPENING, "turns")
    top_card = offset_of(STATE, "first_top_card")
    first_cut = STATE.itemsize + offset_of(SEAT, "cut_card")
    cuts = f"{SEAT.itemsize - 2}x".join("h" * players)
    return struct.Struct(f"={top_card}xb{turns - top_card - 1}xq{first_cut - turns - 8}x{cuts}")


@functools.lru_cache(maxsize=4096)
def _opening_events(first_top_card: int, *cuts: int) -> tuple[Event, ...]:
    events = [Event("cut", seat, card) for seat, card in enumerate(cuts) if card != NONE]
    return *events, Event("turn_up", card=first_top_card)


@functools.lru_cache(maxsize=16_384)
def move_events(word: int) -> tuple[Event, ...]:
    """The events of one entry of a log, which is given as one number. Few entries differ."""
    seat, action, drawer, _, drawn, reshuffled = np.array([word], np.int64).view(MOVE).item()
    events = []
    if action == CHALLENGE:
        events.append(Event("challenge_failed" if drawer == seat else "challenge_upheld", seat))
    elif action not in (DRAW, KEEP):
        colour = COLOURS[action_suit(action) or 0] if action > DRAW else None
        if drawer == NONE:
            events.append(Event("name_colour", seat, colour=colour))
        else:
            events.append(Event("play", seat, action_card(action), colour=colour))
    if reshuffled:
        events.append(Event("reshuffle", cards=reshuffled))
    if action in (DRAW, CHALLENGE) or drawn:
        events.append(Event("draw", drawer, cards=drawn))
    return tuple(events)
