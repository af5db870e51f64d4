"""The onecard-advise command."""

import argparse
import dataclasses
import json
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from onecard_env._engine.rule_flags import add_rule_flags, rules_from_flags
from onecard_env._support.commands import Parser, run_command
from onecard_env._support.text import printable

from ._estimates import DEFAULT_DEALS, Advice, advise
from ._position import describe_view

__all__ = ["main"]

_EXAMPLE = 'example: onecard-advise --hand "spade 2, spade Jack" --top "spade 9" --others 3,5,1'


def _cards(text: str) -> list[str]:
    return [card.strip() for card in text.split(",") if card.strip()]


def _numbers(text: str) -> list[int]:
    try:
        return [int(word) for word in text.replace(",", " ").split()]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is no list of numbers like 3,5,1") from None


def _parser() -> Parser:
    parser = Parser(
        prog="onecard-advise",
        description="Rank your legal moves by their estimated chance of winning the game.",
        epilog=_EXAMPLE,
    )
    add = parser.add_argument_group("the position").add_argument
    add("--hand", type=_cards, required=True, metavar="CARDS", help="yours, with commas between")
    add("--top", required=True, metavar="CARD", help="the top card")
    add("--others", type=_numbers, required=True, metavar="N,N", help="hand sizes, in play order")
    add("--seen", type=_cards, default=[], metavar="CARDS", help="the cards beneath the top one")
    add("--pending-draw", "--pending", type=int, default=0, metavar="N", help="the attack on you")
    add("--attack-rank", type=int, metavar="N", help="2 or 3, if a Jack or Queen passed it on")
    add("--colour", "--color", help="UNO: the colour named with a wild on top")
    add("--drawn-card", metavar="CARD", help="UNO: the card in your hand that you just drew")
    add("--round", type=int, default=1, metavar="N", help="the round in play (default 1)")
    add("--scores", type=_numbers, metavar="N,N", help="totals, yours first: --scores=-3,0,-8,-2")
    add = parser.add_argument_group("the estimate").add_argument
    add("--deals", type=int, default=DEFAULT_DEALS, metavar="N", help="a move (default 20000)")
    add("--agent", default="champion", help="who plays the games out (default champion)")
    add("--seed", type=int, default=0, metavar="N", help="default 0")
    add("--json", action="store_true", help="print JSON in place of the table")
    add_rule_flags(parser)
    return parser


def _verdict(ranked: list[Advice]) -> str:
    best, *rest = ranked
    if not rest:
        return f"Your only move is {best.name}."
    close = [move.name for move in rest if move.behind_ci95[0] <= 0]
    if close:
        return f"{best.name} leads, but it is too close to call against {', '.join(close)}."
    return f"The best move is {best.name}."


def _print_table(ranked: list[Advice], agent: str) -> None:
    table = Table("move", "chance", "95% interval", "points behind", box=box.SIMPLE_HEAD)
    for move in ranked:
        low, high = (100 * bound for bound in move.behind_ci95)
        behind = "" if move is ranked[0] else f"{100 * move.behind:.1f} ({low:.1f} to {high:.1f})"
        table.add_row(
            move.name, f"{move.chance:.1%}", "{:.1%} to {:.1%}".format(*move.ci95), behind
        )
    console = Console(highlight=False)
    with console.capture() as capture:
        console.print(table)
    print(capture.get() + _verdict(ranked))
    print(f"Each move was played out on {ranked[0].deals:,} deals by {printable(agent)}.")


def _run(flags: argparse.Namespace) -> None:
    if flags.players is None:
        flags.players = len(flags.others) + 1
    details = "seen", "pending_draw", "attack_rank", "colour", "drawn_card", "round", "scores"
    view = describe_view(
        flags.hand,
        flags.top,
        flags.others,
        rules=rules_from_flags(flags),
        **{name: getattr(flags, name) for name in details},
    )
    ranked = advise(view, deals=flags.deals, agent=flags.agent, seed=flags.seed)
    if flags.json:
        print(json.dumps({"version": 1, "moves": [dataclasses.asdict(move) for move in ranked]}))
    else:
        _print_table(ranked, flags.agent)


def main(arguments: Sequence[str] | None = None) -> int:
    flags = _parser().parse_args(arguments)
    return run_command("onecard-advise", lambda: _run(flags))
