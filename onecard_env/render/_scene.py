"""What there is to show of a game or a view, and the words for it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .._engine.record_format import checked_names
from .._support.text import printable
from ..cards import KEEP, action_card, card_name
from ..game import Game
from ..history import Event
from ..rules import Rules, UnoRules
from ..view import View

Table = Game | View

_HOUSE_RULES = ("free_draw", "mixed_stacking", "stacking")


class Seat(NamedTuple):
    name: str
    size: int
    hand: list[int] | None  # None where it is hidden
    playable: set[int]
    score: int
    on_turn: bool
    has_won: bool


def seat_names(table: Table, names: Iterable[str] | None) -> list[str]:
    """Printable names, by default "Seat 0" and so on."""
    if not isinstance(table, Game | View):
        raise TypeError(f"expected a Game or a View, not a {type(table).__name__}")
    given = checked_names(names, table.rules) or [""] * table.rules.players
    return [printable(name).strip() or f"Seat {seat}" for seat, name in enumerate(given)]


def seats_of(table: Table, names: Sequence[str]) -> list[Seat]:
    playable = {card for card in map(action_card, table.legal_actions()) if card is not None}
    sizes, scores, winners = table.hand_sizes, table.scores, table.winners
    seats = []
    for seat, name in enumerate(names):
        if isinstance(table, Game):
            hand: list[int] | None = table.hand(seat)
        else:
            hand = table.hand if seat == table.seat else None
        on_turn = seat == table.current_player and not table.is_over
        marked = playable if on_turn else set()
        seats.append(Seat(name, sizes[seat], hand, marked, scores[seat], on_turn, seat in winners))
    return seats


def counted(count: int, noun: str = "card") -> str:
    return f"{count:,} {noun}" + "s" * (abs(count) != 1)


def house_rules(rules: Rules) -> list[str]:
    return [name.replace("_", " ") for name in _HOUSE_RULES if getattr(rules, name, False)]


def round_words(rules: Rules, number: int) -> str:
    if isinstance(rules, UnoRules) and rules.target_score:
        return f"Round {number:,}, playing to {rules.target_score:,}"
    return f"Round {number:,} of {rules.rounds:,}"


def attack_words(table: Table) -> str:
    rank = "" if table.attack_rank is None else f", from a {table.attack_rank}"
    return counted(table.pending_draw) + rank


def direction_words(table: Table) -> str:
    return "counter-clockwise" if table.direction > 0 else "clockwise"


def status_words(table: Table, names: Sequence[str]) -> str:
    """Whose turn it is, or how the game ended."""
    if table.truncated:
        return "Stopped at the turn limit: no winner"
    if table.is_over:
        *others, last = (names[seat] for seat in table.winners)
        return f"{', '.join(others)} and {last} win" if others else f"{last} wins"
    name = names[table.current_player]
    if table.drawn_card is not None:
        return f"{name} may play or keep {card_name(table.drawn_card, 'uno')}"
    return f"{name} to play"


def event_words(event: Event, names: Sequence[str], game: str, dash: str = "") -> str:
    """One event as a sentence. `dash` goes before a card's name."""
    if event.kind == "reshuffle":
        return f"The discard pile is shuffled into a new stock of {counted(event.cards)}"
    name = "" if event.seat is None else names[event.seat]
    if event.card is None:
        return f"{name} draws {counted(event.cards)}"
    card = dash + card_name(event.card, game)
    if event.kind == "turn_up":
        return f"The first card is {card}"
    if event.kind == "cut":
        return f"{name} cuts {card}"
    return f"{name} plays {card}" + (f" and names {event.colour}" if event.colour else "")


def last_move_words(table: Table, names: Sequence[str]) -> str:
    """The last move; empty before the first."""
    if isinstance(table, View):
        events = [event for event in table.history[-1:] if event.kind in ("play", "draw")]
        return "".join(event_words(event, names, table.rules.game) for event in events)
    move = table._state["move"]
    events = [event for event in table.last_events if event.kind != "reshuffle"]
    words = "; ".join(event_words(event, names, table.rules.game) for event in events)
    if move["action"] == KEEP:
        words = f"{names[move['seat']]} keeps the card"
    if move["ended_round"] and not table.is_over:
        words += f", which ends round {table.round - 1:,}"
    return words
