"""A record's JSON text, both ways. In memory cards and actions are ids; in the text, names."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from .._state.positions import as_list
from .._state.seating import SEATING, checked_seating
from .._support.text import printable
from .._support.validation import suggestion, whole_number
from ..cards import action_id, action_name, card_id, card_name
from ..rules import Rules, make_rules

if TYPE_CHECKING:
    from ..game import Game

FORMAT = "onecard-env record"
VERSION = 3
MAX_MOVES = 5_000_000
MAX_BYTES = 160 * 2**20  # room for MAX_MOVES of the longest name

_KEYS = ("format", "version", "rules", "seed", "moves", "end")
_END_KEYS = (
    *("round", "turns", "current_player", "top_card", "colour", "pending_draw"),
    *("scores", "is_over", "truncated", "winners"),
)
_POSITION_KEYS = (
    *("current_player", "direction", "pending_draw", "attack_rank", "colour", "round", "scores"),
    *("stock", "discard", "drawn_card", "turns", "starter", "colour_before"),
)
_CARD_NESTING = {"top": 0, "top_card": 0, "drawn_card": 0, "stock": 1, "discard": 1, "hands": 2}

Fields = dict[str, Any]


def standing(game: "Game") -> Fields:
    """What a replay must arrive at."""
    hands = [game.hand(seat) for seat in range(game.rules.players)]
    return {name: getattr(game, name) for name in _END_KEYS} | {"hands": hands}


def compare_ends(stated: Fields, reached: Fields, rules: Rules) -> None:
    stated = _convert_cards(stated, card_name, rules)
    reached = _convert_cards(reached, card_name, rules)
    for key, value in reached.items():
        if stated[key] != value:
            raise ValueError(
                f"end: the moves lead to {key} {_shown(value)}, but the record has "
                f"{_shown(stated[key])}; moves are missing, or something was changed"
            )


def too_long(moves: int) -> str:
    return f"a record holds at most {MAX_MOVES:,} moves, and this game has {moves:,}"


@contextlib.contextmanager
def place(where: str) -> Iterator[None]:
    """Say which part of the record an error is about."""
    try:
        yield
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"{where}: {printable(str(error)[:300])}") from None


def write(fields: Fields) -> str:
    """The text for the fields of a `Record`."""
    rules = fields["rules"]
    actions = fields["actions"]
    position = fields["_position"]
    seating = {key: fields[key] for key in SEATING if fields[key] is not None}
    if "stand_ins" in seating:
        seating["stand_ins"] = [each._asdict() for each in seating["stand_ins"]]
    move_names = {action: action_name(action, rules.game) for action in set(actions)}
    document = {
        "format": FORMAT,
        "version": VERSION,
        "rules": rules.to_dict(),
        "seed": str(fields["seed"]),  # many JSON tools round numbers of 64 bits
        **dict.fromkeys(("names", "agents", "hints")),
        **seating,
        "position": position and _convert_cards(position, card_name, rules),
        "moves": [move_names[action] for action in actions],
        "end": _convert_cards(fields["_end"], card_name, rules),
    }
    entries = []
    for key, value in document.items():
        text = json.dumps(value, ensure_ascii=False)
        if key == "moves" and value:
            text = "[\n    " + text[1:-1].replace(", ", ",\n    ") + "\n  ]"
        entries.append(f'  "{key}": {text}')
    # A lone surrogate in a name has no UTF-8 form, and this writes it as a JSON escape.
    return ("{\n" + ",\n".join(entries) + "\n}\n").encode(errors="backslashreplace").decode()


def parse(text: str) -> Fields:
    """The fields of a `Record`, each well formed. Whether they make a game is not checked here."""
    document = _decode(text)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'not a game record: it lacks "format": "{FORMAT}"')
    with place("version"):
        version = whole_number("it", document.get("version"), 1)
    if version > VERSION:
        raise ValueError(
            f"version: this record has version {version}, and this release of onecard-env reads "
            f"up to {VERSION}; install a newer release"
        )
    with place("the record"):
        _check_keys(document, _KEYS, (*SEATING, "position"))
    with place("rules"):
        rules = make_rules(**_object(document["rules"]))
    with place("seed"):
        seed = document["seed"]
        if isinstance(seed, str) and re.fullmatch(r"\s*[0-9]{1,20}\s*", seed):
            seed = int(seed)
        seed = whole_number("it", seed, 0, 2**64 - 1)
    seating = {}
    for key in SEATING:
        with place(key):
            seating[key] = checked_seating(key, document.get(key), rules)
    if (position := document.get("position")) is not None:
        with place("position"):
            _check_keys(position, ("hands", "top"), _POSITION_KEYS)
            position = _convert_cards(position, card_id, rules)
    actions = _actions(document["moves"], rules)
    with place("end"):
        _check_keys(document["end"], (*_END_KEYS, "hands"))
        end = _convert_cards(document["end"], card_id, rules)
    game = {"rules": rules, "seed": seed, "actions": actions, "_position": position, "_end": end}
    return game | seating


def _decode(text: str) -> Any:
    text = text.removeprefix("\ufeff").rstrip()
    if not text:
        raise ValueError("not a game record: it is empty")
    try:
        return json.loads(text, object_pairs_hook=_without_repeats, parse_int=_short_int)
    except json.JSONDecodeError as error:
        reason = f"not valid JSON ({error.msg.removesuffix(' at')})"
        if text.lstrip().startswith("{") and text.count("{") > text.count("}"):
            reason = "the record is cut off" if "\n" not in text[error.pos :] else reason
        raise ValueError(f"line {error.lineno:,}, column {error.colno:,}: {reason}") from None
    except RecursionError:
        raise ValueError("not a game record: its brackets are nested too deeply") from None


def _short_int(digits: str) -> int:
    if len(digits) > 100:
        raise ValueError(f"not a game record: the number {digits[:20]}... is far too long")
    return int(digits)


def _without_repeats(pairs: list[tuple[str, Any]]) -> Fields:
    fields: Fields = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"{_shown(key)} is given twice")
        fields[key] = value
    return fields


def _object(value: Any) -> Fields:
    if not isinstance(value, dict):
        raise TypeError(f"it must be a JSON object, not {_shown(value)}")
    return value


def _check_keys(value: Any, required: Sequence[str], optional: Sequence[str] = ()) -> None:
    known = [*required, *optional]
    for key in _object(value):
        if key not in known:
            raise ValueError(f"unknown key {_shown(key)}; {suggestion(key, known)}")
    for key in required:
        if key not in value:
            raise ValueError(f"{_shown(key)} is missing")


def _actions(moves: Any, rules: Rules) -> tuple[int, ...]:
    if not isinstance(moves, list):
        raise ValueError(f"moves: it must be a list, not {_shown(moves)}")
    if len(moves) > MAX_MOVES:
        raise ValueError(f"moves: {too_long(len(moves))}")
    known = {action_name(action, rules.game): action for action in range(rules.num_actions)}
    actions = []
    for number, move in enumerate(moves, 1):
        action = known.get(move) if isinstance(move, str) else None
        if action is None:
            with place(f"move {number:,}"):
                action = action_id(move, rules.game)
        actions.append(action)
    return tuple(actions)


def _convert_cards(fields: Fields, convert: Callable[[Any, str], Any], rules: Rules) -> Fields:
    def walk(key: str, value: Any, depth: int) -> Any:
        if depth == 0:
            return convert(value, rules.game)
        return [walk(key, part, depth - 1) for part in as_list(key, value)]

    return fields | {
        key: walk(key, fields[key], depth)
        for key, depth in _CARD_NESTING.items()
        if fields.get(key) is not None
    }


def _shown(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= 120 else text[:117] + "..."
