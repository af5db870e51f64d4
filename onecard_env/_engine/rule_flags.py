"""The command-line flags that choose a game and its settings."""

import argparse

from .._support.commands import Parser
from ..rules import Rules
from .settings import rules_class_of, setting_names

_RELEASED = (
    "--game --players --initial-cards --decks --rounds --max-turns --action-copies --target-score "
    "--free-draw --mixed-stacking --stacking"
)
_NUMBERS = {
    "players": "seats at the table (default 4)",
    "initial_cards": "cards dealt to each seat (default 5, or 7 in UNO)",
    "decks": "decks in the pack (default 2, or 1 in UNO)",
    "rounds": "rounds in a game (default 1)",
    "max_turns": "the most turns in a round (default 100 for each card in the pack)",
    "action_copies": "UNO: copies of each coloured action card in a deck, 1 or 2 (default 2)",
    "target_score": "UNO: play rounds until a total reaches N",
}
_SWITCHES = {
    "free_draw": "a seat may draw even when it can play",
    "mixed_stacking": "One Card: a 2 and a 3 may answer each other",
    "stacking": "UNO: a draw card may be answered with another",
}


def add_rule_flags(parser: Parser) -> None:
    """Add ``--game`` and a flag for each setting. A flag that is not given parses as None."""
    parser.released.update(_RELEASED.split())
    group = parser.add_argument_group("rules")
    group.add_argument("--game", metavar="NAME", help="onecard (default) or uno")
    for name, meaning in _NUMBERS.items():
        group.add_argument(_flag(name), type=int, metavar="N", help=meaning)
    for name, meaning in _SWITCHES.items():
        group.add_argument(_flag(name), action="store_true", default=None, help=meaning)


def rules_from_flags(args: argparse.Namespace) -> Rules:
    """The rules that the flags ask for. A flag of the other game is a ValueError."""
    rules_class = rules_class_of("onecard" if args.game is None else args.game)
    given = {name: getattr(args, name) for name in (*_NUMBERS, *_SWITCHES)}
    settings = {name: value for name, value in given.items() if value is not None}
    for name in settings:
        if name not in setting_names(rules_class):
            other = "uno" if rules_class.game == "onecard" else "onecard"
            raise ValueError(
                f"{rules_class.title} has no setting {_flag(name)}; it goes with --game {other}"
            )
    return rules_class(**settings)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
