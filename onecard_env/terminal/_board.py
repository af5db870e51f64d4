"""The table as a player sees it before a move."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from ..cards import WILD, card_name
from ..render._scene import (
    Seat,
    Table,
    attack_words,
    counted,
    direction_words,
    round_words,
    seats_of,
)
from ._screen import CARD_STYLES

_NAME_WIDTH = 24


def board(table: Table, names: Sequence[str], width: int, styled: bool) -> Iterator[Text]:
    """Lines with every hand of a `Game`, or with the hand of a `View`."""
    kind = table.rules.game
    yield Text("")
    yield Text(f"== {round_words(table.rules, table.round)} ".ljust(min(width, 60), "="), "dim")
    top = Text.assemble("Top card:  ", _card(table.top_card, kind, styled))
    if table.top_card >= WILD and table.colour:
        top += Text.assemble(", colour ", (table.colour, CARD_STYLES[table.colour]))
    yield top
    if table.pending_draw:
        yield Text(f"Attack:    {attack_words(table)}", "bold red")
    yield Text(
        f"Direction: {direction_words(table)}, {'down' if table.direction > 0 else 'up'} the list"
    )
    yield Text(f"Stock:     {counted(table.stock_size)}")

    seats = seats_of(table, names)
    shows_all = all(seat.hand is not None for seat in seats)
    name_width = min(max(map(cell_len, names)), _NAME_WIDTH)
    for seat in seats:
        name = set_cell_size(seat.name, name_width)
        facts = f"{counted(seat.size):>8}  score {seat.score}"
        style = "bold" if seat.on_turn else "yellow" if seat.size == 1 else ""
        yield Text(f"{'>' if seat.on_turn else ' '} {name}  {facts}", style)
        if shows_all:
            yield from _hand(seat, kind, width, styled)
    for seat in seats:
        if seat.hand is not None and not shows_all:
            yield Text("Your hand (* can be played):")
            yield from _hand(seat, kind, width, styled)


def _card(card: int, kind: str, styled: bool) -> Text:
    name = card_name(card, kind)
    return Text.assemble((f" -{name} " if styled else f"-{name}", CARD_STYLES[name.split()[0]]))


def _hand(seat: Seat, kind: str, width: int, styled: bool) -> Iterator[Text]:
    """The cards, wrapped so that none is split."""
    line = Text("  ")
    for card in seat.hand or ():
        entry = Text("  ") + _card(card, kind, styled)
        if card in seat.playable:
            entry.append("*", "green")
            entry.stylize("bold")
        if len(line) + len(entry) >= width:
            yield line
            line = Text("  ")
        line += entry
    yield line
