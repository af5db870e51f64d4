"""The board that the review page and the table in the browser share: its data and its files."""

from collections.abc import Sequence
from importlib import resources
from typing import Any

from onecard_env import KEEP, Game, View
from onecard_env._table.narration import Line, Narrator
from onecard_env._words import wording


def set_apart(names: Sequence[str]) -> list[str]:
    """Printable names for sentences, between the marks by which board.js knows them from cards."""
    return [f"\N{FIRST STRONG ISOLATE}{name}\N{POP DIRECTIONAL ISOLATE}" for name in names]


class PageNarrator(Narrator):
    """It sets names apart, and lets a player read of their own keep."""

    def __init__(self, game: Game, names: Sequence[str]) -> None:
        super().__init__(game, set_apart(names))

    def step(self, action: int) -> list[Line]:
        mover = self._game.current_player
        lines = super().step(action)
        if action == KEEP:
            lines[0] = lines[0]._replace(reader=mover)
        return lines


def board_data(position: Game | View) -> dict[str, Any]:
    """What ``drawBoard`` in board.js takes: of a `View` its one hand, and of a `Game` all."""
    if isinstance(position, View):
        hands = {position.seat: position.hand}
        shown = position.shown_hands
    else:
        hands = {seat: position.hand(seat) for seat in range(position.rules.players)}
        shown = {}
    way = "→" if position.direction > 0 else "←"  # along the seats, as the board lists them
    return {
        "hands": hands,
        "shown": shown,
        "drawn": position.drawn_card,
        "sizes": position.hand_sizes,
        "scores": position.scores,
        "mover": None if position.is_over else position.current_player,
        "winners": position.winners,
        "top": position.top_card,
        "colour": position.colour,
        "attack": wording.attack_words(position) if position.pending_draw else None,
        "facts": [
            wording.round_words(position.rules, position.round),
            f"Stock: {wording.counted(position.stock_size)}",
            f"Play goes {wording.direction_words(position)} {way}",
        ],
    }


def page_files(package: str, name: str, scripts: Sequence[str]) -> dict[str, str]:
    """The html, css and js of a package's page. The last two begin with the board's."""
    own = resources.files(package) / "page"
    shared = resources.files(__package__) / "page"
    parts = {
        "html": [own / f"{name}.html"],
        "css": [shared / "board.css", own / f"{name}.css"],
        "js": [shared / "board.js", *(own / f"{script}.js" for script in scripts)],
    }
    return {
        kind: "\n".join(file.read_text("utf-8") for file in files) for kind, files in parts.items()
    }
