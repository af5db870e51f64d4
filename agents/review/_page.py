"""A review as one web page. All that it shows is worked out here; its script only displays it."""

import base64
import functools
import html
import io
import json
from collections.abc import Iterator, Sequence
from importlib import resources
from string import Template
from typing import Any

from PIL import Image

from onecard_env import KEEP, Game, Record, action_card, card_name, render
from onecard_env._support.text import printable
from onecard_env._words import wording

from ._choices import Choice

_CARD_WIDTH = 128  # pixels, which is sharp on a phone's dense screen


def page(record: Record, seats: Sequence[int], moves: Sequence[Choice], agent: str) -> str:
    rules, names = record.rules, player_names(record)
    end = record.game_after()
    data = {
        "names": names,
        "seats": seats,
        "cards": [card_name(card, rules.game) for card in range(len(rules.pack))],
        "faces": [_face(card, rules.game) for card in range(len(rules.pack))],
        "back": _face(None, rules.game),
        "positions": list(_positions(record, names, seats)),
        "moves": [_verdict(move) for move in moves],
        "results": [(seat in end.winners) / max(len(end.winners), 1) for seat in range(len(names))]
        if end.is_over
        else None,
    }
    files = resources.files(__package__) / "page"
    return Template((files / "review.html").read_text("utf-8")).substitute(
        title=html.escape(f"{rules.title}: {', '.join(names)}"),
        summary=html.escape(summary(record)),
        agent=html.escape(printable(agent)),
        data=html.escape(json.dumps(data, separators=(",", ":")), quote=False).replace(
            "'", "&#39;"
        ),
        style=(files / "review.css").read_text("utf-8"),
        script=(files / "review.js").read_text("utf-8"),
    )


def player_names(record: Record) -> list[str]:
    return wording.seat_names(record.rules, record.names)


def summary(record: Record) -> str:
    """The rules, the length and the result, in two sentences."""
    rules, end = record.rules, record.game_after()
    facts = [f"{rules.title} for {rules.players}", *wording.house_rules(rules)]
    result = wording.status_words(end, player_names(record)) if end.is_over else "Unfinished"
    return f"{', '.join(facts)}, {wording.counted(len(record.actions), 'move')}. {result}."


def points_given_up(move: Choice) -> str:
    low, high = move.given_up_ci95
    return f"{100 * move.given_up:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def _verdict(move: Choice) -> dict[str, Any]:
    if move.options == 1:
        words = "The only legal move."
    elif move.best_action == move.action:
        words = f"The best of {move.options} moves, as far as the playouts show."
    else:
        cost = f"This gave up {points_given_up(move)} points."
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
        "best": move.best_name,
        "bestCard": action_card(move.best_action) if move.is_mistake else None,
        "chance": round(move.chance, 4),
        "givenUp": round(move.given_up, 4),
        "points": points_given_up(move),
        "words": f"{words} Chance of winning after it: {move.chance:.0%}.",
    }


def _positions(record: Record, names: list[str], seats: Sequence[int]) -> Iterator[dict[str, Any]]:
    """The position before each move, and the last one. A hand is given only when it changes."""
    game = record.game_after(0)
    known: dict[int, list[int]] = {}
    for action in (*record.actions, None):
        mover = game.current_player
        viewer = mover if mover in seats else seats[0]
        hands = {seat: game.hand(seat) for seat in range(len(names))}
        position = {
            "hands": {seat: hand for seat, hand in hands.items() if hand != known.get(seat)},
            "viewer": viewer,
            "shown": game.view(viewer).shown_hands,
            "mover": None if game.is_over else mover,
            "top": game.top_card,
            "colour": game.colour,
            "scores": game.scores,
            "facts": _facts(game),
            "played": None,
            "words": wording.status_words(game, names),
        }
        if action is not None:
            game.step(action)
            events = game.last_events
            told = (wording.event_words(event, names, game.rules.game) for event in events)
            position["words"] = (
                f"{names[mover]} keeps the card" if action == KEEP else ". ".join(told)
            )
            position["played"] = events[0].card if events else None
        known = hands
        yield position


def _facts(game: Game) -> list[str]:
    way = "down" if game.direction > 0 else "up"
    facts = [wording.round_words(game.rules, game.round), f"Stock: {game.stock_size:,}"]
    facts.append(f"Play goes {way} the list")
    if game.colour is not None:
        facts.append(f"Colour: {game.colour}")
    if game.pending_draw:
        facts.append(f"Attack: {wording.attack_words(game)}")
    return facts


@functools.cache
def _face(card: int | None, game: str) -> str:
    file = io.BytesIO()
    image = render.card_image(card, game, width=_CARD_WIDTH)
    image.quantize(64, Image.Quantize.FASTOCTREE).save(file, "PNG")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
