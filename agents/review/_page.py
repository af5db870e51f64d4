"""A review as one web page. All that it shows is worked out here; its script only displays it."""

import html
import itertools
import json
from collections.abc import Iterator, Sequence
from string import Template
from typing import Any, NamedTuple

from onecard_env import KEEP, Record, action_card, card_name
from onecard_env._support.text import printable
from onecard_env._table.seats import distinct
from onecard_env._words import wording

from ._board import PageNarrator, board_data, page_files, set_apart
from ._choices import Choice, total_of


class Links(NamedTuple):
    """For a page that the table serves."""

    back: str
    record: str
    command: str  # that gives the same figures


def page(
    record: Record,
    seats: Sequence[int],
    moves: Sequence[Choice],
    agent: str,
    links: Links | None = None,
) -> str:
    rules = record.rules
    names = player_names(record)
    end = record.game_after()
    shares = [(seat in end.winners) / max(len(end.winners), 1) for seat in range(len(names))]
    data = {
        "names": names,
        "seats": seats,
        "cards": [card_name(card, rules.game) for card in range(len(rules.pack))],
        "positions": list(_positions(record, names)),
        "moves": [_verdict(move) for move in moves],
        "totals": {seat: _total(moves, seat, names[seat]) for seat in seats},
        "results": shares if end.is_over else None,
        "links": links and links._asdict(),
    }
    data_text = html.escape(json.dumps(data, separators=(",", ":")), quote=False)
    files = page_files(__package__, "review", ["graph", "review"])
    return Template(files["html"]).substitute(
        title=html.escape(f"{rules.title}: {', '.join(names)}"),
        summary=html.escape(summary(record)),
        agent=html.escape(printable(agent)),
        data=data_text.replace("'", "&#39;"),
        style=files["css"],
        script=files["js"],
    )


def player_names(record: Record) -> list[str]:
    return distinct(wording.seat_names(record.rules, record.names))


def shown_numbers(record: Record) -> list[int]:
    """The number under which each move of the record is shown, on the page and in the terminal.

    A keep has the number of its draw. Otherwise the numbers would tell the other seats of it.
    """
    return list(itertools.accumulate(int(action != KEEP) for action in record.actions))


def summary(record: Record) -> str:
    """The rules, the length and the result."""
    rules = record.rules
    end = record.game_after()
    length = wording.counted(max(shown_numbers(record), default=0), "move")
    facts = [f"{rules.title} for {rules.players}", *wording.house_rules(rules), length]
    result = wording.status_words(end, player_names(record)) if end.is_over else "Unfinished"
    return f"{', '.join(facts)}. {result}."


def points(share: float, low: float, high: float) -> str:
    return f"{100 * share:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def _total(moves: Sequence[Choice], seat: int, name: str) -> str:
    total = total_of(name, [[move for move in moves if move.seat == seat and move.options > 1]])
    choices = wording.counted(total.choices, "choice")
    mistakes = wording.counted(total.mistakes, "mistake")
    given_up = points(total.given_up_per_game, *total.ci95)
    return f"{name}: {choices}, {mistakes}, {given_up} points given up."


def _verdict(move: Choice) -> dict[str, Any]:
    given_up = points(move.given_up, *move.given_up_ci95)
    is_behind = move.given_up >= 0.0005  # a smaller gap would be shown as 0.0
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
    narrator = PageNarrator(game, names)
    challengers = range(len(names) if getattr(game.rules, "challenge", False) else 0)
    earlier_hands: dict[int, list[int]] = {}
    for action, number in itertools.zip_longest([*record.actions, None], shown_numbers(record)):
        position = board_data(game)
        position["number"] = number
        hands = position["hands"]
        position["hands"] = {
            at: hand for at, hand in hands.items() if hand != earlier_hands.get(at)
        }
        earlier_hands = hands
        shown = {seat: game.view(seat).shown_hands for seat in challengers}
        position["shown"] = {seat: cards for seat, cards in shown.items() if cards}
        if action is None:
            words = wording.status_words(game, set_apart(names))
            public = words if game.is_over else "It is unfinished"
            position["lines"] = [(words, public, game.current_player)]
        else:
            position["played"] = None if wording.is_naming_colour(game) else action_card(action)
            lines = narrator.step(action)
            position["lines"] = [(line.full, line.public, line.reader) for line in lines]
        yield position
