"""The facts that everyone at the table knows, shared by `Game` and `View`."""

from typing import Any

import numpy as np

from .._kernel.machine.bits import members
from .._kernel.rules.state import NONE, side_between
from .._support.validation import whole_number
from ..cards import COLOURS
from ..rules import Rules

_CARD_IDS = np.arange(64)


def cards_in(counts: np.ndarray) -> list[int]:
    """Sorted card ids, with duplicates repeated, from the copies of each."""
    cards: list[int] = _CARD_IDS.repeat(counts).tolist()
    return cards


def shown_hands(state: Any, viewer: int) -> dict[int, list[int]]:
    """By seat, the cards that the viewer knows from challenges to be in that seat's hand."""
    players = int(state["players"])
    hands = {}
    for holder in range(players if state["was_challenged"] else 0):
        side = side_between(players, holder, viewer)
        if side != NONE and (cards := cards_in(state["shown"]["counts"][holder, side])):
            hands[holder] = cards
    return hands


class PublicFacts:
    """Read-only properties over one game's row."""

    __slots__ = ("_rows", "_rules", "_state")
    _rows: np.ndarray
    _rules: Rules
    _state: Any

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def current_player(self) -> int:
        """The seat on turn; after the end, the last to move."""
        return int(self._state["current_player"])

    @property
    def top_card(self) -> int:
        return int(self._state["top_card"])

    @property
    def pending_draw(self) -> int:
        """Cards that the pending attack costs; 0 without one."""
        return int(self._state["pending_draw"])

    @property
    def direction(self) -> int:
        """+1 while play goes to rising seat numbers, else -1."""
        return int(self._state["direction"])

    @property
    def stock_size(self) -> int:
        return int(self._state["stock_size"])

    @property
    def discard_size(self) -> int:
        """Cards in the discard pile, leaving out the top card."""
        return int(self._state["discard_size"])

    @property
    def discard(self) -> list[int]:
        """The discard pile as sorted card ids, leaving out the top card."""
        counts = self._state["copies"] - self._state["hidden"]
        counts[self.top_card] -= 1
        return cards_in(counts)

    @property
    def attack_rank(self) -> int | None:
        """One Card: 2 or 3 while an attack is pending."""
        rank = int(self._state["attack_rank"])
        return None if rank == NONE or self._rules.game == "uno" else rank + 2

    @property
    def colour(self) -> str | None:
        """UNO: the colour in force, such as "red". None while an opening wild waits for one."""
        has_colour = self._rules.game == "uno" and not self._state["naming_colour"]
        return COLOURS[self._state["suit"]] if has_colour else None

    @property
    def colour_before(self) -> str | None:
        """UNO: the colour that a wild draw four was played on, while it can be challenged."""
        suit = int(self._state["suit_before"])
        return None if suit == NONE else COLOURS[suit]

    @property
    def drawn_card(self) -> int | None:
        """UNO: the card just drawn, while its player chooses to play or keep it."""
        card = int(self._state["drawn_card"])
        return None if card == NONE else card

    @property
    def hand_sizes(self) -> list[int]:
        """By seat."""
        return self._by_seat("size")

    @property
    def round(self) -> int:
        """Counts from 1."""
        return int(self._state["round"])

    @property
    def turns(self) -> int:
        """Turns taken in this round."""
        return int(self._state["turns"])

    @property
    def scores(self) -> list[int]:
        """Totals by seat, over the rounds that have ended."""
        return self._by_seat("score")

    @property
    def round_points(self) -> list[int]:
        """Points by seat from the last round that ended."""
        return self._by_seat("round_points")

    @property
    def is_over(self) -> bool:
        return bool(self._state["is_over"])

    @property
    def truncated(self) -> bool:
        """Whether the game ended at the turn limit, without winners."""
        return bool(self._state["truncated"])

    @property
    def winners(self) -> list[int]:
        """The winning seats; empty until the end."""
        return members(int(self._state["winners"]))

    def legal_actions(self) -> list[int]:
        """Sorted. Empty after the end, and in the view of a seat that is not on turn."""
        return members(int(self._state["legal"]))

    def _by_seat(self, field: str) -> list[int]:
        values: list[int] = self._state["seats"][field].tolist()
        return values

    def _hand(self, seat: int) -> list[int]:
        return cards_in(self._state["seats"]["counts"][seat])

    def _checked_seat(self, seat: int) -> int:
        if type(seat) is int and 0 <= seat < self._rules.players:
            return seat
        return whole_number("seat", seat, 0, self._rules.players - 1)
