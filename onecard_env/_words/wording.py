"""The words for positions and events, shared by text, pictures, the table game and reviews."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._state.facts import PublicFacts
from .._state.settings import OFFICIAL, changed_settings
from .._support.text import printable
from ..cards import COLOURS, WILD, action_name, action_suit, card_name
from ..rules import Rules, UnoRules

if TYPE_CHECKING:
    from ..history import Event


def counted(count: int, noun: str = "card") -> str:
    return f"{count:,} {noun}" if abs(count) == 1 else f"{count:,} {noun}s"


def seat_names(rules: Rules, names: Sequence[str] | None) -> list[str]:
    """Printable names, by default "Seat 0" and so on."""
    given = names or [""] * rules.players
    return [printable(name).strip() or f"Seat {seat}" for seat, name in enumerate(given)]


def house_rules(rules: Rules) -> list[str]:
    """The switches that are changed, and a pack of its own. The printed rules count as one."""
    switches = [each for each in changed_settings(rules).items() if isinstance(each[1], bool)]
    names = [name if is_on else f"no {name}" for name, is_on in switches]
    names += [f"pack of {rules.pack_size:,}"] if rules.cards else []
    if OFFICIAL.keys() <= set(names):
        names = ["official rules", *(name for name in names if name not in OFFICIAL)]
    return [name.replace("_", " ") for name in names]


def deck_words(rules: Rules) -> str:
    """The setting `cards`, as in "2 x red 1, 1 x wild"."""
    copies = Counter(rules.cards).items()
    return ", ".join(f"{count} x {card_name(card, rules.game)}" for card, count in copies)


def round_words(rules: Rules, number: int) -> str:
    if isinstance(rules, UnoRules) and rules.target_score:
        return f"Round {number:,}, playing to {rules.target_score:,}"
    return f"Round {number:,} of {rules.rounds:,}"


def is_naming_colour(position: PublicFacts) -> bool:
    """Whether the round began with a wild that still needs its colour."""
    return position.top_card == WILD and position.colour is None


def attack_words(position: PublicFacts) -> str:
    words = counted(position.pending_draw)
    if position.colour_before is not None:
        return f"{words}, played on {position.colour_before}"
    return words if position.attack_rank is None else f"{words}, from a {position.attack_rank}"


def direction_words(position: PublicFacts) -> str:
    return "counter-clockwise" if position.direction > 0 else "clockwise"


def move_words(position: PublicFacts, action: int) -> str:
    """An action's name. Naming the opening colour plays no wild, so it is just that colour."""
    if is_naming_colour(position):
        return COLOURS[action_suit(action) or 0]
    return action_name(action, position.rules.game)


def status_words(position: PublicFacts, names: Sequence[str]) -> str:
    """Whose turn it is, or how the game ended."""
    if position.truncated:
        return "Stopped at the turn limit: no winner"
    if position.is_over:
        *others, last = (names[seat] for seat in position.winners)
        return f"{', '.join(others)} and {last} win" if others else f"{last} wins"
    name = names[position.current_player]
    if position.drawn_card is not None:
        return f"{name} may play or keep {card_name(position.drawn_card, 'uno')}"
    if position.colour_before is not None:
        return f"{name} may draw or challenge"
    return f"{name} to name the colour" if is_naming_colour(position) else f"{name} to play"


def event_words(event: "Event", names: Sequence[str], game: str, dash: str = "") -> str:
    """One event as a sentence. `dash` goes before a card's name."""
    name = "" if event.seat is None else names[event.seat]
    card = "" if event.card is None else dash + card_name(event.card, game)
    match event.kind:
        case "reshuffle":
            return f"The discard pile is shuffled into a new stock of {counted(event.cards)}"
        case "draw":
            return f"{name} draws {counted(event.cards)}"
        case "turn_up":
            return f"The first card is {card}"
        case "cut":
            return f"{name} cuts {card}"
        case "name_colour":
            return f"{name} names {event.colour}"
        case "challenge_upheld":
            return f"{name} challenges, and it was a bluff"
        case "challenge_failed":
            return f"{name} challenges, but it was no bluff"
    return f"{name} plays {card}" + (f" and names {event.colour}" if event.colour else "")
