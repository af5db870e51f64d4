"""The onecard-advise command."""

import argparse
import dataclasses
import json
from collections.abc import Sequence
from typing import Any

from onecard_env import Record, View, render
from onecard_env._players.spec import AgentSpec
from onecard_env._support.commands import Parser, run_command, whole
from onecard_env._support.text import printable
from onecard_env._support.validation import whole_number
from onecard_env._words.rule_flags import (
    add_rule_flags,
    flag_of,
    given_rule_flags,
    settings_from_flags,
)
from onecard_env._words.wording import is_naming_colour

from ._estimates import DEFAULT_DEALS, Advice, advise
from ._position import describe_view, game_of, rules_for_position
from ._terminal import add_playout_flags, playout_keywords, print_table

__all__ = ["main"]

_EXAMPLES = """examples:
  onecard-advise --hand "spade 2, spade Jack" --top "spade 9" --others 3,5,1
  onecard-advise --record game.json --move 12"""
_REQUIRED = ("hand", "top", "others")
_DETAILS = (
    *("seen", "pending_draw", "attack_rank", "colour", "drawn_card", "round", "scores"),
    "colour_before",
)
_SHOWN = ("shown_next", "shown_previous")


def _cards(text: str) -> list[str]:
    return [card.strip() for card in text.split(",") if card.strip()]


def _wholes(text: str) -> list[int]:
    return [whole(word) for word in text.replace(",", " ").split()]


def _parser() -> Parser:
    parser = Parser(
        prog="onecard-advise",
        usage="%(prog)s (--hand CARDS --top CARD --others N,N | --record FILE) [options]",
        description="Rank your legal moves by their estimated chance of winning the game.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument_group("a position that you describe").add_argument
    add("--hand", type=_cards, metavar="CARDS", help="your cards, with commas between")
    add("--top", metavar="CARD", help="the top card; a wild with its colour, as in 'wild red'")
    add("--others", type=_wholes, metavar="N,N", help="the other hands' sizes, in order of play")
    add("--seen", type=_cards, metavar="CARDS", help="the cards beneath the top one")
    add("--pending-draw", "--pending", type=int, metavar="N", help="cards in the attack on you")
    add("--attack-rank", type=int, metavar="N", help="2 or 3, if a Jack or Queen passed it on")
    add("--colour", "--color", help="UNO: the colour named with a wild on top")
    add("--drawn-card", metavar="CARD", help="UNO: the card in your hand that you just drew")
    add(
        "--colour-before",
        "--color-before",
        metavar="COLOUR",
        help="UNO: you may challenge the wild draw four on top, which was played on this colour",
    )
    for name in _SHOWN:
        words = f"UNO: cards that a challenge showed you and the {name[6:]} player still holds"
        add(flag_of(name), type=_cards, metavar="CARDS", help=words)
    add("--round", type=int, metavar="N", help="the round in play (default 1)")
    add("--scores", type=_wholes, metavar="N,N", help="totals, yours first, as in -3,0,-8,-2")
    add = parser.add_argument_group("a position from a saved game").add_argument
    add("--record", metavar="FILE", help="a record, as from onecard --record")
    add("--move", type=int, metavar="N", help="advise on move N, from 1 (default: the next move)")
    estimate = parser.add_argument_group("the estimate")
    add = estimate.add_argument
    add(
        "--deals",
        type=int,
        default=DEFAULT_DEALS,
        metavar="N",
        help=f"deals on which each move is played out (default {DEFAULT_DEALS:,})",
    )
    add_playout_flags(estimate)
    add("--json", action="store_true", help="print JSON in place of the table")
    add_rule_flags(parser)
    return parser


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    flags = parser.parse_args(arguments)
    if flags.record is None:
        for name in _given(flags, "move", "opponents"):
            parser.error(f"{flag_of(name)} needs --record")
        if missing := [flag_of(name) for name in _REQUIRED if getattr(flags, name) is None]:
            parser.error(f"the following arguments are required: {', '.join(missing)}")
        if not flags.others:
            parser.error("--others needs the size of at least one other hand")
    elif given := [*_given(flags, *_REQUIRED, *_DETAILS, *_SHOWN), *given_rule_flags(flags)]:
        parser.error(f"{flag_of(given[0])} does not go with --record, which has the whole position")
    return flags


def _given(flags: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(flags, name) for name in names if getattr(flags, name) is not None}


def _described_view(flags: argparse.Namespace) -> View:
    if flags.players is None:
        flags.players = len(flags.others) + 1
    if flags.game is None and not flags.official:
        flags.game = game_of(flags.top, *flags.hand)
    rules = rules_for_position(*settings_from_flags(flags), flags.round or 1)
    if flags.colour_before is not None and not getattr(rules, "challenge", False):
        raise ValueError("--colour-before is for a challenge, so add --official or --challenge")
    shown: dict[int, list[str]] = {}
    for seat, cards in ((1, flags.shown_next), (len(flags.others), flags.shown_previous)):
        if cards:
            shown.setdefault(seat, []).extend(cards)
    details = _given(flags, *_DETAILS)
    return describe_view(
        flags.hand, flags.top, flags.others, rules=rules, shown_hands=shown, **details
    )


def _recorded_view(record: Record, move: int | None) -> View:
    moves = len(record.actions)
    last = moves if record.game_after().is_over else moves + 1
    if move is None and last == moves:
        raise ValueError(f"the game is over, so choose a move with --move, from 1 to {last:,}")
    number = last if move is None else whole_number("--move", move, 1, last)
    return record.game_after(number - 1).view()


def _verdict(ranked: list[Advice]) -> str:
    best, *rest = ranked
    if not rest:
        return f"Your only move is {best.name}."
    close = [move.name for move in rest if move.behind_ci95[0] <= 0]
    if close:
        return f"{best.name} leads, but it is too close to call against {', '.join(close)}."
    return f"The best move is {best.name}."


def _print_table(ranked: list[Advice], agent: str) -> None:
    rows = []
    for move in ranked:
        low, high = (100 * bound for bound in move.behind_ci95)
        behind = "" if move is ranked[0] else f"{100 * move.behind:.1f} ({low:.1f} to {high:.1f})"
        rows.append(
            (move.name, f"{move.chance:.1%}", "{:.1%} to {:.1%}".format(*move.ci95), behind)
        )
    print_table(("move", "chance", "95% interval", "points behind"), rows)
    print(_verdict(ranked))
    print(f"Each move was played out on {ranked[0].deals:,} deals by {printable(agent)}.")


def _run(flags: argparse.Namespace) -> None:
    record = None if flags.record is None else Record.load(flags.record)
    view = _described_view(flags) if record is None else _recorded_view(record, flags.move)
    ranked = advise(view, deals=flags.deals, **playout_keywords(flags))
    agent = AgentSpec.parse(flags.agent).fixed_name(view.rules)
    if flags.json:
        moves = [dataclasses.asdict(move) for move in ranked]
        print(json.dumps({"version": 1, "agent": agent, "moves": moves}))
        return
    if record is not None:
        print(render.text(view, names=record.names))
    elif is_naming_colour(view):
        print("No --colour was given, so the wild is the round's first card, and you name one.")
    _print_table(ranked, agent)


def main(arguments: Sequence[str] | None = None) -> int:
    return run_command("onecard-advise", lambda: _run(_parse(arguments)))
