"""The command line, and the rules that it asks for."""

import argparse
from collections.abc import Sequence

from .._engine.settings import rules_class_of, setting_names
from .._support.commands import Parser
from .._support.numbers import real, whole, within
from ..rules import OneCardRules, Rules, UnoRules

DEFAULT_LOG = "onecard.log"

_CLASSIC_MINIMUMS = {"players": 3, "initial_cards": 2, "decks": 2}
_SIZES = {
    "players": ("-n", "--player-number", "players: 3 to 32, default 4 (UNO: 2 to 10)"),
    "initial_cards": ("-c", "--initial-cards", "cards dealt: at least 2, default 5 (UNO: 1 and 7)"),
    "decks": ("-d", "--decks", "decks: 2 to 64, default 2 (UNO: 1 to 32, default 1)"),
    "rounds": ("-r", "--rounds", "rounds: 1 to 1,000,000, default 1"),
}
_HOUSE_RULES = {
    "free_draw": "a player may draw while holding a playable card",
    "mixed_stacking": "One Card: a 2 answers a 3, and a 3 a 2, in the top card's suit",
    "stacking": "UNO: a draw two answers a draw two, and a wild draw four another",
    "action_copies": "UNO: 2 for the 108-card deck (default), 1 for the 96-card deck",
    "target_score": "UNO: play rounds until a total reaches N; 500 is usual",
    "max_turns": "stop without a winner if a round takes N turns (default: 100 for each card)",
}
_FIXED_BY_A_RECORD = (*_SIZES, *_HOUSE_RULES, "game", "seed", "bots", "record")

_EPILOG = """\
At the prompt, type a card (spade 2, 2 of spades, 2s; red 5, wild blue),
NaN draw or draw, hint, help or quit.

other commands:
  onecard-train   train an agent
  onecard-arena   compare agents over many games
  onecard-advise  get advice on a position
  unolang         run programs in the UNO language
"""


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """The options, with `rules` unless a record is replayed. Bad ones exit with status 2."""
    parser = _parser()
    options = parser.parse_args(argv)
    try:
        if options.replay is None:
            options.rules = _rules(options)
            check_seats("--bots", options.bots, options.rules)
            check_seats("--names", options.names, options.rules)
        for name in _FIXED_BY_A_RECORD:
            if options.replay is not None and getattr(options, name) is not None:
                raise ValueError(
                    f"{_flag(name)} does not go with --replay, which shows a past game"
                )
    except ValueError as error:
        parser.error(str(error))
    return options


def check_seats(flag: str, entries: list[str] | None, rules: Rules) -> None:
    if entries and len(entries) > rules.players:
        raise ValueError(f"{flag} lists {len(entries):,}, but there are {rules.players} players")


def _parser() -> Parser:
    parser = Parser(
        prog="onecard",
        usage="%(prog)s [options]",
        description="Play One Card or UNO in the terminal, or watch agents play.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--log", type=_file, metavar="filename", help=f"the game as text (default: {DEFAULT_LOG})")
    for name, (short, long, summary) in _SIZES.items():
        add(short, long, dest=name, type=int, metavar=short[1], help=summary)
    add("-a", "--auto", action="store_true", help="demo mode: agents play every seat")

    add = parser.add_argument_group("the table").add_argument
    add("--game", metavar="{onecard,uno}", help="default: onecard")
    add(
        "--bots",
        type=_bots,
        metavar="AGENT,...",
        help="agents for the last seats: random, first, aggressive, defensive, heuristic, "
        "champion, search, saved weights or module:Thing (other seats in demo mode: first)",
    )
    add("--names", type=_listed, metavar="NAME,...", help="names, from the first seat on")
    add("--seed", type=within(whole, 0, 2**64 - 1), metavar="N", help="repeat the same deals")
    add("--show-hands", action="store_true", help="show everyone's cards at every turn")
    add(
        "--delay",
        type=within(real, 0, 60),
        default=0,
        metavar="SECONDS",
        help="wait before each move that no person makes (default: 0)",
    )
    add("--record", type=_file, metavar="FILE", help="save the game as JSON")
    add("--replay", type=_file, metavar="FILE", help="show a saved game, move by move")

    add = parser.add_argument_group("house rules").add_argument
    for name, summary in _HOUSE_RULES.items():
        if name in OneCardRules._RANGES | UnoRules._RANGES:
            add(_flag(name), type=int, metavar="N", help=summary)
        else:
            add(_flag(name), action="store_true", default=None, help=summary)
    return parser


def _rules(options: argparse.Namespace) -> Rules:
    kind = rules_class_of("onecard" if options.game is None else options.game)
    given = {name: getattr(options, name) for name in (*_SIZES, *_HOUSE_RULES)}
    given = {name: value for name, value in given.items() if value is not None}
    for name, value in given.items():
        if name not in setting_names(kind):
            owner = "uno" if kind is OneCardRules else "onecard"
            raise ValueError(f"{_flag(name)} is for --game {owner}, not for {kind.title}")
        if name in kind._RANGES:
            low, high = kind._RANGES[name]
            low = _CLASSIC_MINIMUMS.get(name, low) if kind is OneCardRules else low
            if not low <= value <= high:
                limit = f"at least {low}" if value < low else f"at most {high:,}"
                raise ValueError(f"{_flag(name)} must be {limit} in {kind.title}, not {value:,}")
    return kind(**given)


def _flag(name: str) -> str:
    return "/".join(_SIZES[name][:2]) if name in _SIZES else "--" + name.replace("_", "-")


def _file(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("the file name is empty")
    return text


def _listed(text: str) -> list[str]:
    return [entry.strip() for entry in text.split(",")]


def _bots(text: str) -> list[str]:
    if not all(entries := _listed(text)):
        raise argparse.ArgumentTypeError("expected agents between commas, as in heuristic,champion")
    return entries
