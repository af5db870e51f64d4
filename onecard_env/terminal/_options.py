"""The command line, and the rules that it asks for."""

import argparse
import re
from collections.abc import Sequence

from .._players.registry import AGENTS, BUNDLED
from .._state.settings import Setting, settings_of
from .._support.commands import Parser, real, whole, within
from .._words.rule_flags import (
    add_rule_flags,
    declarations,
    flag_of,
    given_rule_flags,
    settings_from_flags,
)
from ..rules import OneCardRules, Rules

DEFAULT_LOG = "onecard.log"

_CLASSIC_MINIMUMS = {"players": 3, "initial_cards": 2, "decks": 2}
_CLASSIC_FLAGS = {
    "players": ("-n", "--player-number"),
    "initial_cards": ("-c", "--initial-cards"),
    "decks": ("-d", "--decks"),
    "rounds": ("-r", "--rounds"),
}

_EPILOG = """\
At the prompt, type a card (spade 2, 2 of spades, 2s; red 5, wild blue),
NaN draw or draw, keep, challenge, hint, help or quit.

other commands:
  onecard-train   train an agent
  onecard-arena   compare agents over many games
  onecard-advise  get advice on a position
  onecard-review  find the mistakes in a saved game
  onecard-study   win rates of people, from saved games
  unolang         run programs in the UNO language
"""


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """The options, with `rules` unless a record is replayed. Bad ones exit with status 2."""
    parser = _parser()
    options = parser.parse_args(argv)
    try:
        _check_web(options)
        if options.replay is None:
            options.rules = _rules(options)
            check_seats("--bots", None if options.study else options.bots, options.rules)
            check_seats("--names", options.names, options.rules)
        else:
            others = [
                name for name in ("seed", "bots", "record") if vars(options)[name] is not None
            ]
            if unfit := [*given_rule_flags(options), *others]:
                flag = _flag(unfit[0])
                raise ValueError(f"{flag} does not go with --replay, which shows a past game")
    except ValueError as error:
        parser.error(str(error))
    return options


def _check_web(options: argparse.Namespace) -> None:
    """Refuse the flags that mean nothing where the game is played."""
    options.web |= options.study is not None
    unfit = ["host", "port", "public_url", "away_after"]
    reason = "needs --web"
    if options.web:
        unfit = ["auto", "replay", "log", "record", "overwrite"]
        unfit += ["names", "show_hands"] if options.study else []
        reason = f"does not go with --{'study' if options.study else 'web'}, which saves each game"
    for name in unfit:
        if vars(options)[name] is not None and vars(options)[name] is not False:
            raise ValueError(f"{_flag(name)} {reason}")


def check_seats(flag: str, entries: list[str] | None, rules: Rules) -> None:
    if entries and len(entries) > rules.players:
        raise ValueError(f"{flag} lists {len(entries):,}, but there are {rules.players} players")


def _parser() -> Parser:
    parser = Parser(
        prog="onecard",
        usage="%(prog)s [options]",
        description="Play One Card or UNO in the terminal or the browser, or watch agents play.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--log", type=_file, metavar="filename", help=f"the game as text (default: {DEFAULT_LOG})")
    for name, (short, long) in _CLASSIC_FLAGS.items():
        add(short, long, dest=name, type=int, metavar=short[1], help=_classic_help(name))
    add("-a", "--auto", action="store_true", help="demo mode: agents play every seat")

    add = parser.add_argument_group("players, display and files").add_argument
    add(
        "--bots",
        type=_bots,
        metavar="AGENT,...",
        help=f"agents for the last seats: {', '.join(BUNDLED[AGENTS])}, "
        "saved weights or module:Thing (other seats in demo mode: first)",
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
    add("--overwrite", action="store_true", help="let --record replace an earlier game")
    add("--replay", type=_file, metavar="FILE", help="show a saved game, move by move")

    add = parser.add_argument_group("in the browser").add_argument
    add("--web", action="store_true", help="serve the table, and print its address")
    add("--host", metavar="ADDRESS", help="where to listen (default: 127.0.0.1, only this machine)")
    add("--port", type=within(whole, 0, 65535), metavar="N", help="default: 8000; 0 is a free one")
    add("--public-url", type=_url, metavar="URL", help="the address of a proxy or tunnel before it")
    add(
        "--away-after",
        type=within(real, 1, 3600),
        metavar="SECONDS",
        help="a person whose page is silent for so long is away (default: 20)",
    )
    add("--study", type=_file, metavar="FOLDER", help="balance seats, give no hints, and save here")

    add_rule_flags(parser, without=_CLASSIC_FLAGS)
    return parser


def _classic_help(name: str) -> str:
    by_game = declarations()[name]
    ranges = {
        kind.title: "{:,} to {:,}, default {}".format(*_limits(kind, setting), setting.default)
        for kind, setting in by_game.items()
    }
    first, *_ = ranges.values()
    others = "".join(f" ({title}: {words})" for title, words in ranges.items() if words != first)
    return f"{by_game[OneCardRules].meaning}: {first}{others}"


def _limits(kind: type[Rules], setting: Setting) -> tuple[int, int]:
    low, high = setting.limits or (0, 1)
    return _CLASSIC_MINIMUMS.get(setting.name, low) if kind is OneCardRules else low, high


def _rules(options: argparse.Namespace) -> Rules:
    kind, given = settings_from_flags(options)
    for setting in settings_of(kind):
        if setting.limits is None or "cards" in given:  # the classic limits are for the usual pack
            continue
        low, high = _limits(kind, setting)
        if not low <= (value := given.get(setting.name, low)) <= high:
            limit = f"at least {low}" if value < low else f"at most {high:,}"
            raise ValueError(
                f"{_flag(setting.name)} must be {limit} in {kind.title}, not {value:,}"
            )
    return kind(**given)


def _flag(name: str) -> str:
    return "/".join(_CLASSIC_FLAGS.get(name, [flag_of(name)]))


def _file(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("the file name is empty")
    return text


def _url(text: str) -> str:
    """With a final slash, and spelt as a browser spells it."""
    form = r"(https?)://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d{1,5})?((?:/[\w.~@%+-]+)*)/?"
    if not (match := re.fullmatch(form, text.strip(), re.ASCII | re.IGNORECASE)):
        raise argparse.ArgumentTypeError(
            f"expected an address such as https://example.org/cards/, not {text[:80]!r}"
        )
    scheme, host, port, path = match.groups("")
    if (scheme.lower(), port) in (("http", ":80"), ("https", ":443")):
        port = ""
    return f"{scheme}://{host}{port}".lower() + f"{path}/"


def _listed(text: str) -> list[str]:
    return [entry.strip() for entry in text.split(",")]


def _bots(text: str) -> list[str]:
    if not all(entries := _listed(text)):
        raise argparse.ArgumentTypeError("expected agents between commas, as in heuristic,best")
    return entries
