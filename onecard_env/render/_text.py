"""A game as plain text."""

from collections.abc import Iterable

from .._words.wording import attack_words, counted, house_rules, round_words, status_words
from ..cards import WILD, card_name
from ._scene import GameOrView, Seat, last_move_words, names_for, seats_of


def text(game: GameOrView, *, names: Iterable[str] | None = None) -> str:
    """The game as plain text: every hand of a `Game`, or what a `View` shows."""
    seated = names_for(game, names)
    rules = game.rules
    top = card_name(game.top_card, rules.game)
    if game.top_card >= WILD:
        top += f" (colour: {game.colour or 'to be named'})"
    lines = [
        " | ".join([rules.title, round_words(rules, game.round), *house_rules(rules)]),
        f"Top card: {top} | stock {game.stock_size:,} | discard {game.discard_size:,} | "
        f"direction {game.direction:+}",
    ]
    if game.pending_draw:
        lines.append(f"Pending attack: {attack_words(game)}")
    seats = seats_of(game, seated)
    name_width = max(map(len, seated))
    score_width = max(len(str(seat.score)) for seat in seats)
    size_width = max(len(counted(seat.size)) for seat in seats)
    for seat in seats:
        cards = _cards_words(seat, rules.game)
        lines.append(
            f"{'>' if seat.on_turn else ' '} {seat.name:{name_width}}  "
            f"score {seat.score:{score_width}}  {counted(seat.size):{size_width}}  {cards}".rstrip()
        )
    lines.append(
        ". ".join(filter(None, [last_move_words(game, seated), status_words(game, seated)]))
    )
    return "\n".join(lines) + "."


def _cards_words(seat: Seat, game: str) -> str:
    """A star marks a card that can be played."""
    if seat.shown:
        return "shown: " + ", ".join(card_name(card, game) for card in seat.shown)
    return ", ".join(
        card_name(card, game) + ("*" if card in seat.playable else "") for card in seat.hand or ()
    )
