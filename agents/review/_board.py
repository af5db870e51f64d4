"""The board that the review page and the table in the browser share: its data and its files."""

from importlib import resources
from typing import Any

from onecard_env import Game, View
from onecard_env._words import wording


def board_data(position: Game | View) -> dict[str, Any]:
    """What ``drawBoard`` in board.js takes: of a `View` its one hand, and of a `Game` all."""
    if isinstance(position, View):
        hands, shown = {position.seat: position.hand}, position.shown_hands
    else:
        hands, shown = {seat: position.hand(seat) for seat in range(position.rules.players)}, {}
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


def page_files(package: str, name: str) -> dict[str, str]:
    """The html, css and js of a package's page. The last two begin with the board's."""
    own, shared = (resources.files(each) / "page" for each in (package, __package__))
    files = {kind: (own / f"{name}.{kind}").read_text("utf-8") for kind in ("html", "css", "js")}
    for kind in ("css", "js"):
        files[kind] = (shared / f"board.{kind}").read_text("utf-8") + files[kind]
    return files
