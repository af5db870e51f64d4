"""The onecard-arena command."""

import argparse
import contextlib
import inspect
import sys
from collections.abc import Sequence

from onecard_env import AgentError, Record, render
from onecard_env._inference.estimator import DEFAULT_PLAYOUTS
from onecard_env._players.pool import checked_weights, weighted
from onecard_env._support.commands import Parser, run_command
from onecard_env._support.files import check_output, write_atomically
from onecard_env._words.rule_flags import (
    add_rule_flags,
    flag_of,
    given_rule_flags,
    rules_from_flags,
)
from onecard_env.agent import agent_names
from onecard_env.records import RecordError
from onecard_env.rules import Rules

from ._compare import DEFAULT_GAMES, Interrupted, NamedPool, compare
from ._exact import JSON_KIND, exact_report
from ._exploitability import DEFAULT_RESPONSE_GAMES
from ._output.report import Report
from ._output.saving import checked_outputs, save_fault, save_report
from ._output.text import show
from ._playing.entrants import named
from ._workers.worker import tell

__all__ = ["main"]

_NAME = "onecard-arena"
_KEYWORDS = inspect.signature(compare).parameters  # most have a flag of the same name


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(_NAME, lambda: _run(_parser().parse_intermixed_args(argv)))


def _parser() -> Parser:
    parser = Parser(
        prog=_NAME,
        description="Compare strategies on the same deals, with 95% intervals.",
        epilog=f"example: {_NAME} mine.py:play heuristic --against random",
    )
    add = parser.add_argument
    add(
        "entrants",
        nargs="+",
        metavar="AGENT",
        help=f"{', '.join(agent_names())}, saved weights, file.py:Thing, package.module:Thing, "
        "sb3:model.zip or torch:RUN (which are unpickled), search:AGENT or lbr:AGENT; "
        "a path may be a pattern, as in */agent.py:play",
    )
    either = parser.add_mutually_exclusive_group().add_argument
    either("--against", metavar="AGENT", help="fills the other seats; without it, a round robin")
    either("--pool", nargs="+", metavar="AGENT[=WEIGHT]", help="each other seat draws one of these")
    add("--tournament", action="store_true", help="seat different entrants at each table")
    add("--seed", type=int, default=0, metavar="S", help="chooses the deals (default 0)")
    add("--workers", type=int, metavar="W", help="cores to use (default all)")
    add("--ray", metavar="ADDRESS", help="play on a Ray cluster: auto, or HOST:PORT")

    add = parser.add_argument_group("how many games").add_argument
    add("--games", type=int, metavar="N", help=f"for each pairing (default {DEFAULT_GAMES:,})")
    add("--exact", action="store_true", help="none: exact figures from the tree of a small game")
    add("--precision", type=float, metavar="P", help="play until intervals are ±P, such as 0.002")
    add("--until-clear", action="store_true", help="stop once every comparison is decided")
    add("--estimator", default="plain", metavar="NAME", help="plain, or advantage for slow agents")
    add("--playouts", type=int, metavar="K", help=f"for advantage (default {DEFAULT_PLAYOUTS})")
    add(
        "--exploitability",
        type=int,
        nargs="?",
        const=DEFAULT_RESPONSE_GAMES,
        metavar="N",
        help="then play N games of a local best response against each entrant "
        f"(default {DEFAULT_RESPONSE_GAMES})",
    )

    add = parser.add_argument_group("faults").add_argument
    add("--move-time", type=float, metavar="SECONDS", help="the limit for each decision")
    add("--on-fault", default="stop", metavar="ACTION", help="stop the run, or forfeit that game")
    add("--memory-limit", type=float, metavar="GIB", help="the limit for each Python agent")

    add = parser.add_argument_group("output").add_argument
    add("--json", metavar="FILE", help="write the whole report; - for standard output")
    add("--csv", metavar="FILE", help="write the results; - for standard output")
    add("--plot", nargs="?", const="arena.png", metavar="FILE", help="draw a .png, .svg or .pdf")
    add_rule_flags(parser)
    return parser


def _run(args: argparse.Namespace) -> int:
    rules = rules_from_flags(args)
    if args.exact:
        return _run_exact(args, rules)
    outputs = checked_outputs(vars(args))
    with contextlib.redirect_stdout(sys.stderr):  # Ray prints its messages there
        report = _report(args, rules)
    is_piped = "-" in (args.json, args.csv)
    try:
        for form, path in outputs.items():
            if (saved := save_report(report, form, path)) != path:
                tell(f"{path} is kept, and the games finished so far are in {saved.name}")
    finally:
        for number, conduct in enumerate(report.conduct, 1):
            if conduct.record is not None:
                saved_as = save_fault(conduct.record, f"{number}-{conduct.agent}")
                tell(f"the game up to the first fault of {conduct.agent} {saved_as}")
        show(report, sys.stderr if is_piped else sys.stdout)
    if is_piped:
        sys.stdout.write(report.to_json() if args.json == "-" else report.to_csv())
    return 130 if report.interrupted else 0


def _run_exact(args: argparse.Namespace, rules: Rules) -> int:
    usual = _parser()
    allowed = ("entrants", "against", "exact", "json", *given_rule_flags(args))
    for name, value in vars(args).items():
        if name not in allowed and value != usual.get_default(name):
            raise ValueError(f"--exact plays no games, so it does not go with {flag_of(name)}")
    path = None if args.json in (None, "-") else check_output(args.json, *JSON_KIND)
    with contextlib.redirect_stdout(sys.stderr):  # an agent may print
        text, data = exact_report(args.entrants, args.against, rules)
    if path:
        write_atomically(path, data)
    print(data.rstrip() if args.json == "-" else text)
    return 0


def _report(args: argparse.Namespace, rules: Rules) -> Report:
    keywords = {name: value for name, value in vars(args).items() if name in _KEYWORDS}
    if args.pool:
        pairs = [
            (name, weight) for spec, weight in map(weighted, args.pool) for name in named(spec)
        ]
        keywords["against"] = NamedPool(checked_weights(dict(pairs)))
    try:
        return compare(rules=rules, progress=sys.stderr.isatty(), **keywords)
    except Interrupted as interruption:
        return interruption.report
    except AgentError as error:
        if (game := error.game) is None:
            raise
        try:
            saved_as = save_fault(Record.from_game(game), f"{game.seed:016x}")
        except RecordError as reason:
            saved_as = f"could not be saved: {reason}"
        raise ValueError(
            f"{error}\n\n{render.text(game).rstrip()}\n\nThe game up to this move {saved_as}. "
            "The agent was given\n  onecard_env.Record.load(path).game_after().view()"
        ) from None
