"""The onecard-arena command."""

import argparse
import contextlib
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from onecard_env import AgentError, Game, Record, render
from onecard_env._engine.rule_flags import add_rule_flags, rules_from_flags
from onecard_env._support.commands import Parser, run_command
from onecard_env._support.extras import require_extra
from onecard_env._support.files import replacing, why_unwritable, write_atomically
from onecard_env.agent import agent_names

from ._compare import DEFAULT_GAMES, Interrupted, compare
from ._report import Report
from ._tables import show

__all__ = ["main"]

_NAME = "onecard-arena"
_PICTURES = (".png", ".svg", ".pdf")


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_intermixed_args(argv)
    return run_command(_NAME, lambda: _run(args))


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
        "or sb3:model.zip (which is unpickled)",
    )
    add("--against", metavar="AGENT", help="fills the other seats; without it, a round robin")
    add("--games", type=count, metavar="N", help=f"for each pairing (default {DEFAULT_GAMES:,})")
    add("--precision", type=float, metavar="P", help="play until intervals are ±P, such as 0.002")
    add("--seed", type=int, default=0, metavar="S", help="chooses the deals (default 0)")
    add("--workers", type=int, metavar="W", help="cores to use (default all)")
    add("--ray", metavar="ADDRESS", help="play on a Ray cluster: auto, or HOST:PORT")
    add("--json", metavar="FILE", help="write the whole report; - for standard output")
    add("--csv", metavar="FILE", help="write the results; - for standard output")
    add(
        "--plot",
        nargs="?",
        const="arena.png",
        metavar="FILE",
        help="draw a .png, .svg or .pdf (default arena.png)",
    )
    add_rule_flags(parser)
    return parser


def count(text: str) -> int:
    """A whole number, also as 1,000,000 or 1e6. Argparse puts this name in its error."""
    head, *thousands = text.strip().split(",")
    number = float(head + "".join(thousands))
    if not number.is_integer() or any(len(group) != 3 for group in thousands):
        raise ValueError(text)
    return int(number)


def _run(args: argparse.Namespace) -> int:
    rules = rules_from_flags(args)
    _check_outputs(args)
    sys.path.append(os.getcwd())  # for package.module:Thing, as under `python -m`
    try:
        with contextlib.redirect_stdout(sys.stderr):  # where the agents' own prints go
            report = compare(
                args.entrants,
                args.against,
                rules=rules,
                games=args.games,
                precision=args.precision,
                seed=args.seed,
                workers=args.workers,
                ray=args.ray,
                progress=sys.stderr.isatty(),
            )
    except Interrupted as interruption:
        report = interruption.report
    except AgentError as error:
        if error.game is None:
            raise
        position = render.text(error.game).rstrip()
        raise ValueError(f"{error}\n\n{position}\n\n{_save_fault(error.game)}") from None
    try:
        _write_files(report, args)
    finally:
        show(report, sys.stderr if "-" in (args.json, args.csv) else sys.stdout)
    if "-" in (args.json, args.csv):
        sys.stdout.write(report.to_json() if args.json == "-" else report.to_csv())
    return 130 if report.interrupted else 0


def _check_outputs(args: argparse.Namespace) -> None:
    """Refuse before the games what could not be written after them."""
    if args.plot is not None:
        if Path(args.plot).suffix.lower() not in _PICTURES:
            raise ValueError(f"--plot needs a name that ends in .png, .svg or .pdf: {args.plot}")
        require_extra("plot", "matplotlib")
    if args.json == args.csv == "-":
        raise ValueError("only one of --json and --csv can go to standard output")
    specs = [*args.entrants, args.against or ""]
    parts = [part for spec in specs for part in (spec, *spec.partition(":"), *spec.rsplit(":", 1))]
    taken = {os.path.realpath(part) for part in parts if os.path.isfile(part)}
    for path in (args.json, args.csv, args.plot):
        if path in (None, "-"):
            continue
        target = os.path.realpath(path)
        if target in taken:
            raise ValueError(f"cannot write {path}: it is also an agent or another output")
        taken.add(target)
        if reason := why_unwritable(path):
            raise ValueError(f"cannot write {path or repr(path)}: {reason}")


def _write_files(report: Report, args: argparse.Namespace) -> None:
    for path, content in ((args.json, report.to_json), (args.csv, report.to_csv)):
        if path not in (None, "-"):
            write_atomically(path, content())
    if args.plot is not None:
        with replacing(args.plot) as scratch:
            report.plot().savefig(scratch, dpi=150, format=Path(args.plot).suffix[1:].lower())


def _save_fault(game: Game) -> str:
    """Save the game up to the failed move, here or else among the temporary files."""
    for folder in (Path(), Path(tempfile.gettempdir())):
        try:
            record = Record.from_game(game)
            path = folder / f"arena-fault-{game.seed:016x}-{len(record.actions)}.json"
            record.save(path)
        except (OSError, ValueError) as error:
            reason = error
        else:
            return (
                f"The game up to this move is saved as {path}. The agent was given\n"
                f"  onecard_env.Record.load({str(path)!r}).game_after().view()"
            )
    return f"The game could not be saved: {reason}"
