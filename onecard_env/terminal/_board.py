"""The position as a player sees it before a move."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from .._words.wording import attack_words, counted, direction_words, round_words
from ..cards import WILD, card_name
from ..render._scene import GameOrView, seats_of
from ._screen import CARD_STYLES

_NAME_WIDTH = 24


def board(position: GameOrView, names: Sequence[str], width: int, styled: bool) -> Iterator[Text]:
    """Lines with every hand of a `Game`, or with the hand of a `View`."""
    kind = position.rules.game
    yield Text("")
    yield Text(
        f"== {round_words(position.rules, position.round)} ".ljust(min(width, 60), "="), "dim"
    )
    top = Text.assemble("Top card:  ", _card(position.top_card, kind, styled))
    if position.top_card >= WILD and position.colour:
        top += Text.assemble(", colour ", (position.colour, CARD_STYLES[position.colour]))
    yield top
    if position.pending_draw:
        yield Text(f"Attack:    {attack_words(position)}", "bold red")
    way = "down" if position.direction > 0 else "up"
    yield Text(f"Direction: {direction_words(position)}, {way} the list")
    yield Text(f"Stock:     {counted(position.stock_size)}")

    seats = seats_of(position, names)
    shows_all = all(seat.hand is not None for seat in seats)
    name_width = min(max(map(cell_len, names)), _NAME_WIDTH)
    for seat in seats:
        name = set_cell_size(seat.name, name_width)
        facts = f"{counted(seat.size):>8}  score {seat.score}"
        style = "bold" if seat.on_turn else "yellow" if seat.size == 1 else ""
        yield Text(f"{'>' if seat.on_turn else ' '} {name}  {facts}", style)
        if shows_all:
            yield from _cards(seat.hand or [], seat.playable, kind, width, styled)
    for seat in seats:
        if seat.shown:
            yield Text(f"{seat.name} showed you these cards, and still holds them:")
            yield from _cards(seat.shown, set(), kind, width, styled)
    for seat in seats:
        if seat.hand is not None and not shows_all:
            yield Text("Your hand (* can be played):")
            yield from _cards(seat.hand, seat.playable, kind, width, styled)


def _card(card: int, kind: str, styled: bool) -> Text:
    name = card_name(card, kind)
    return Text.assemble((f" -{name} " if styled else f"-{name}", CARD_STYLES[name.split()[0]]))


def _cards(
    cards: list[int], playable: set[int], kind: str, width: int, styled: bool
) -> Iterator[Text]:
    """The cards, wrapped so that none is split."""
    line = Text("  ")
    for card in cards:
        entry = Text("  ") + _card(card, kind, styled)
        if card in playable:
            entry.append("*", "green")
            entry.stylize("bold")
        if len(line) + len(entry) >= width:
            yield line
            line = Text("  ")
        line += entry
    yield line
