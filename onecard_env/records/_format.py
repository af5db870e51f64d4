"""A record's JSON text, both ways. In memory cards and actions are ids; in the text, names."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from .._state.positions import as_list, one_per_seat
from .._support.text import printable
from .._support.validation import suggestion, whole_number
from ..cards import action_id, action_name, card_id, card_name
from ..rules import Rules, make_rules

if TYPE_CHECKING:
    from ..game import Game

FORMAT, VERSION = "onecard-env record", 2
MAX_MOVES = 5_000_000
MAX_BYTES = 160 * 2**20  # room for MAX_MOVES of the longest name
MAX_NAME = 200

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
Agents = tuple[str | None, ...] | None
Hints = tuple[int, ...] | None
Names = tuple[str, ...] | None
Parts = tuple[Rules, int, tuple[int, ...], Names, Fields | None, Fields, Agents, Hints]


def standing(game: "Game") -> Fields:
    """What a replay must arrive at."""
    hands = [game.hand(seat) for seat in range(game.rules.players)]
    return {name: getattr(game, name) for name in _END_KEYS} | {"hands": hands}


def compare_ends(stated: Fields, reached: Fields, rules: Rules) -> None:
    stated, reached = (_convert_cards(end, card_name, rules) for end in (stated, reached))
    for key, value in reached.items():
        if stated[key] != value:
            raise ValueError(
                f"end: the moves lead to {key} {_shown(value)}, but the record has "
                f"{_shown(stated[key])}; moves are missing, or something was changed"
            )


def checked_names(names: Iterable[str] | None, rules: Rules) -> tuple[str, ...] | None:
    if names is None:
        return None
    listed = one_per_seat("names", names, rules)
    for name in listed:
        if not isinstance(name, str):
            raise TypeError(f"a name must be text, not {name!r}")
        if len(name) > MAX_NAME:
            raise ValueError(f"a name may have at most {MAX_NAME} characters, not {len(name):,}")
    return tuple(listed)


def checked_agents(agents: Iterable[str | None] | None, rules: Rules) -> Agents:
    if agents is None:
        return None
    listed = one_per_seat("agents", agents, rules)
    checked_names(["" if agent is None else agent for agent in listed], rules)
    return tuple(agent or None for agent in listed)


def checked_hints(hints: Iterable[int] | None, rules: Rules) -> Hints:
    if hints is None:
        return None
    counts = one_per_seat("hints", hints, rules)
    return tuple(whole_number("a count of hints", count, 0, MAX_MOVES) for count in counts)


def too_long(moves: int) -> str:
    return f"a record holds at most {MAX_MOVES:,} moves, and this game has {moves:,}"


@contextlib.contextmanager
def place(where: str) -> Iterator[None]:
    """Say which part of the record an error is about."""
    try:
        yield
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"{where}: {printable(str(error)[:300])}") from None


def write(
    rules: Rules,
    seed: int,
    actions: Sequence[int],
    names: Sequence[str] | None,
    position: Fields | None,
    end: Fields,
    agents: Agents,
    hints: Hints,
) -> str:
    move_names = {action: action_name(action, rules.game) for action in set(actions)}
    document = {
        "format": FORMAT,
        "version": VERSION,
        "rules": rules.to_dict(),
        "seed": str(seed),  # many JSON tools round numbers of 64 bits
        "names": names,
        "agents": agents,
        "hints": hints,
        "position": position and _convert_cards(position, card_name, rules),
        "moves": [move_names[action] for action in actions],
        "end": _convert_cards(end, card_name, rules),
    }
    entries = []
    for key, value in document.items():
        text = json.dumps(value, ensure_ascii=False)
        if key == "moves" and value:
            text = "[\n    " + text[1:-1].replace(", ", ",\n    ") + "\n  ]"
        entries.append(f'  "{key}": {text}')
    # A lone surrogate in a name has no UTF-8 form, and this writes it as a JSON escape.
    return ("{\n" + ",\n".join(entries) + "\n}\n").encode(errors="backslashreplace").decode()


def parse(text: str) -> Parts:
    """A record's parts, each well formed. Whether they make a game is not checked here."""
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
        _check_keys(document, _KEYS, ("names", "agents", "hints", "position"))
    with place("rules"):
        rules = make_rules(**_object(document["rules"]))
    with place("seed"):
        seed = document["seed"]
        if isinstance(seed, str) and re.fullmatch(r"\s*[0-9]{1,20}\s*", seed):
            seed = int(seed)
        seed = whole_number("it", seed, 0, 2**64 - 1)
    with place("names"):
        names = checked_names(document.get("names"), rules)
    with place("agents"):
        agents = checked_agents(document.get("agents"), rules)
    with place("hints"):
        hints = checked_hints(document.get("hints"), rules)
    if (position := document.get("position")) is not None:
        with place("position"):
            _check_keys(position, ("hands", "top"), _POSITION_KEYS)
            position = _convert_cards(position, card_id, rules)
    actions = _actions(document["moves"], rules)
    with place("end"):
        _check_keys(document["end"], (*_END_KEYS, "hands"))
        end = _convert_cards(document["end"], card_id, rules)
    return rules, seed, actions, names, position, end, agents, hints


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
