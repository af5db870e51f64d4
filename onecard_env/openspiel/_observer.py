"""What a seat of the OpenSpiel games observes, as tensors and as strings."""

from typing import Any

import numpy as np

from ..cards import COLOURS, action_name, card_name
from ..game import Game
from ..history import Event
from ..rules import Rules
from ..view import View

_RECENT_EVENTS = 16  # in the information state tensor
_EVENT_KINDS = ("play", "draw", "name_colour", "challenge_upheld", "challenge_failed")


class Observer:
    """OpenSpiel's Python observer: `set_from` fills `tensor`, whose named parts are in `dict`.

    The parts are "observation" ``[features]`` and, if it `remembers`, "events" ``[16, width]``.
    """

    def __init__(self, rules: Rules, remembers: bool) -> None:
        self._remembers = remembers
        size = len(Game(rules, 0).view().observation())
        # An event is a one-hot kind, seat, card and named colour, and then the cards drawn / 8.
        self._starts = np.cumsum(
            [0, len(_EVENT_KINDS), rules.players, len(rules.pack), len(COLOURS)]
        )
        width = self._starts[-1] + 1
        events = _RECENT_EVENTS if remembers else 0
        self.tensor = np.zeros(size + events * width, np.float32)
        self.dict = {"observation": self.tensor[:size]}
        if remembers:
            self.dict["events"] = self.tensor[size:].reshape(_RECENT_EVENTS, width)

    def set_from(self, state: Any, player: int) -> None:
        self.tensor.fill(0)
        if state.is_chance_node():
            return
        view = state.view(player)
        self.dict["observation"][:] = view.observation()
        if self._remembers:
            events = [event for event in reversed(view.history) if event.kind in _EVENT_KINDS]
            for row, event in zip(self.dict["events"], events, strict=False):
                self._write_event(row, event, view)

    def _write_event(self, row: np.ndarray, event: Event, view: View) -> None:
        seat = ((event.seat or 0) - view.seat) % view.rules.players
        colour = None if event.colour is None else COLOURS.index(event.colour)
        indices = (_EVENT_KINDS.index(event.kind), seat, event.card, colour)
        for start, index in zip(self._starts, indices, strict=False):
            if index is not None:
                row[start + index] = 1
        row[-1] = event.cards / 8

    def string_from(self, state: Any, player: int) -> str:
        return state.text_for(player, self._remembers)


def _cards_text(cards: list[int], rules: Rules) -> str:
    return ", ".join([card_name(card, rules.game) for card in cards])


def hand_text(cards: list[int], rules: Rules) -> str:
    return f"hand {_cards_text(cards, rules)}\n"


def shown_text(view: View) -> str:
    hands = view.shown_hands.items()
    return "; ".join([f"{seat}: {_cards_text(cards, view.rules)}" for seat, cards in hands])


def events_text(events: list[Event], rules: Rules) -> str:
    text = ""
    for event in events:
        card = None if event.card is None else card_name(event.card, rules.game)
        words = (event.seat, event.kind, card, event.colour, event.cards or None)
        text += " ".join([str(word) for word in words if word is not None]) + "\n"
    return text


def view_text(view: View) -> str:
    rules = view.rules
    facts = {
        "seat": view.seat,
        "round": view.round,
        "scores": view.scores,
        "hand sizes": view.hand_sizes,
        "direction": view.direction,
        "top": card_name(view.top_card, rules.game),
        "colour": view.colour,
        "colour before": view.colour_before,
        "pending": view.pending_draw,
        "attack rank": view.attack_rank,
        "stock": view.stock_size,
        "shown": shown_text(view),
        "hand": _cards_text(view.hand, rules),
        "legal": ", ".join([action_name(action, rules.game) for action in view.legal_actions()]),
    }
    return "\n".join(
        [f"{name} {value}" for name, value in facts.items() if value not in (None, "")]
    )
