"""A review as one web page. All that it shows is worked out here; its script only displays it."""

import html
import json
from collections.abc import Iterator, Sequence
from string import Template
from typing import Any

from onecard_env import KEEP, Record, action_card, card_name
from onecard_env._support.text import printable
from onecard_env._table.narration import Narrator
from onecard_env._words import wording

from ._board import board_data, page_files
from ._choices import Choice, total_of


def page(record: Record, seats: Sequence[int], moves: Sequence[Choice], agent: str) -> str:
    rules, names, end = record.rules, player_names(record), record.game_after()
    shares = [(seat in end.winners) / max(len(end.winners), 1) for seat in range(len(names))]
    data = {
        "names": names,
        "seats": seats,
        "cards": [card_name(card, rules.game) for card in range(len(rules.pack))],
        "positions": list(_positions(record, names)),
        "moves": [_verdict(move) for move in moves],
        "totals": {seat: _total(moves, seat, names[seat]) for seat in seats},
        "results": shares if end.is_over else None,
    }
    files = page_files(__package__, "review")
    return Template(files["html"]).substitute(
        title=html.escape(f"{rules.title}: {', '.join(names)}"),
        summary=html.escape(summary(record, has_length=False)),
        agent=html.escape(printable(agent)),
        data=html.escape(json.dumps(data, separators=(",", ":")), quote=False).replace(
            "'", "&#39;"
        ),
        style=files["css"],
        script=files["js"],
    )


def player_names(record: Record) -> list[str]:
    return wording.seat_names(record.rules, record.names)


def summary(record: Record, has_length: bool = True) -> str:
    """The rules, the length and the result. The length counts keeps, which other seats miss."""
    rules, end = record.rules, record.game_after()
    facts = [f"{rules.title} for {rules.players}", *wording.house_rules(rules)]
    facts += [wording.counted(len(record.actions), "move")] * has_length
    result = wording.status_words(end, player_names(record)) if end.is_over else "Unfinished"
    return f"{', '.join(facts)}. {result}."


def points(share: float, low: float, high: float) -> str:
    return f"{100 * share:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def _total(moves: Sequence[Choice], seat: int, name: str) -> str:
    total = total_of(name, [[move for move in moves if move.seat == seat and move.options > 1]])
    counts = wording.counted(total.choices, "choice"), wording.counted(total.mistakes, "mistake")
    given_up = points(total.given_up_per_game, *total.ci95)
    return f"{name}: {', '.join(counts)}, {given_up} points given up."


def _verdict(move: Choice) -> dict[str, Any]:
    given_up, is_behind = points(move.given_up, *move.given_up_ci95), move.given_up >= 0.0005
    if move.options == 1:
        words = "The only legal move."
    elif move.best_action == move.action:
        words = f"The best of {move.options} moves, as far as the playouts show."
    elif not is_behind:
        words = f"As good as {move.best_name}, as far as the playouts show."
    else:
        cost = f"This gave up {given_up} points."
        words = (
            f"Mistake: {move.best_name} was better. {cost}"
            if move.is_mistake
            else f"Perhaps {move.best_name} was better, but that may be noise. {cost}"
        )
    return {
        "move": move.move,
        "seat": move.seat,
        "isForced": move.options == 1,
        "isMistake": move.is_mistake,
        "played": move.name,
        "best": move.best_name if is_behind else "the same",
        "bestCard": action_card(move.best_action) if move.is_mistake else None,
        "chance": round(move.chance, 4),
        "givenUp": round(move.given_up, 4),
        "points": given_up,
        "words": f"{words} Chance of winning after it: {move.chance:.0%}.",
    }


def _positions(record: Record, names: list[str]) -> Iterator[dict[str, Any]]:
    """The board before each move, and the last one, with only the hands that have changed.

    `lines` tell the move, each as its full words, its public words and the seat that may read the
    full ones. `shown` has the cards that challenges showed, by the seat that saw them.
    """
    game = record.game_after(0)
    narrator, known = Narrator(game, names), dict[int, list[int]]()
    challengers = range(len(names) if getattr(game.rules, "challenge", False) else 0)
    for action in (*record.actions, None):
        position = board_data(game)
        hands, mover = position["hands"], game.current_player
        position["hands"] = {seat: hand for seat, hand in hands.items() if hand != known.get(seat)}
        shown = {seat: game.view(seat).shown_hands for seat in challengers}
        position["shown"], known = {seat: cards for seat, cards in shown.items() if cards}, hands
        if action is None:
            words = wording.status_words(game, names)
            position["lines"] = [(words, words if game.is_over else "It is unfinished", mover)]
        else:
            position["played"] = None if wording.is_naming_colour(game) else action_card(action)
            lines = narrator.step(action)
            if action == KEEP:
                lines[0] = lines[0]._replace(reader=mover)
            position["lines"] = [(line.full, line.public, line.reader) for line in lines]
        yield position
