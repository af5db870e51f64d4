"""The onecard-arena command."""

import argparse
import contextlib
import ctypes
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from onecard_env import AgentError, Game, Record, render
from onecard_env._play.advantage import DEFAULT_PLAYOUTS
from onecard_env._support.commands import Parser, run_command
from onecard_env._support.extras import require_extra
from onecard_env._support.files import replacing, why_unwritable, write_atomically
from onecard_env._words.rule_flags import add_rule_flags, rules_from_flags
from onecard_env.agent import agent_names
from onecard_env.rules import Rules

from ._activity import tell
from ._compare import DEFAULT_GAMES, Interrupted, compare
from ._entrants import named, runs_users_code, split_spec
from ._report import Report
from ._settings import DEFAULT_MEMORY_LIMIT
from ._supervisor import supervised
from ._text import show

__all__ = ["main"]

_NAME = "onecard-arena"
_PICTURES = (".png", ".svg", ".pdf")
_KEYWORDS = (  # of `compare`, each with a flag of the same name
    *("games", "precision", "until_clear", "seed", "workers", "ray", "tournament"),
    *("move_time", "on_fault", "memory_limit", "estimator", "playouts"),
)


def main(argv: Sequence[str] | None = None) -> int:
    """Without `argv`, this is taken to be the process's whole job."""
    return run_command(_NAME, lambda: _run(_parser().parse_intermixed_args(argv), argv is None))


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
        "or sb3:model.zip (which is unpickled); a path may be a pattern, as in */agent.py:play",
    )
    add("--against", metavar="AGENT", help="fills the other seats; without it, a round robin")
    add("--tournament", action="store_true", help="seat different entrants at each table")
    add("--seed", type=int, default=0, metavar="S", help="chooses the deals (default 0)")
    add("--workers", type=int, metavar="W", help="cores to use (default all)")
    add("--ray", metavar="ADDRESS", help="play on a Ray cluster: auto, or HOST:PORT")

    add = parser.add_argument_group("how many games").add_argument
    add(
        "--games",
        type=int,
        metavar="N",
        help=f"for each pairing, or each entrant of a tournament (default {DEFAULT_GAMES:,})",
    )
    add("--precision", type=float, metavar="P", help="play until intervals are ±P, such as 0.002")
    add("--until-clear", action="store_true", help="stop once every comparison is decided")
    add(
        "--estimator",
        default="plain",
        metavar="NAME",
        help="plain (default), or advantage, which needs far fewer games of a slow agent",
    )
    add(
        "--playouts",
        type=int,
        metavar="K",
        help=f"for advantage: more take longer and leave less luck (default {DEFAULT_PLAYOUTS})",
    )

    add = parser.add_argument_group(
        "faults", "A move time or forfeits put each Python agent in a process of its own."
    ).add_argument
    add("--move-time", type=float, metavar="SECONDS", help="the limit for each decision")
    add(
        "--on-fault",
        default="stop",
        metavar="ACTION",
        help="stop (default), or forfeit: the agent loses that game, and the run goes on",
    )
    add(
        "--memory-limit",
        type=float,
        metavar="GIB",
        help=f"for each such process (default {DEFAULT_MEMORY_LIMIT:g})",
    )

    add = parser.add_argument_group("output").add_argument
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


def _run(args: argparse.Namespace, owns_process: bool) -> int:
    rules = rules_from_flags(args)
    specs = [*named(args.entrants).values(), *filter(None, [args.against])]
    _check_outputs(args, specs)
    sys.path.append(os.getcwd())  # for package.module:Thing, as under `python -m`
    is_at_risk = owns_process and any(map(runs_users_code, specs))
    with supervised() if is_at_risk else contextlib.nullcontext():
        with _output_diverted():
            report = _report(args, rules)
        try:
            _write(report, args)
        finally:
            if is_at_risk:  # an agent may still print, from a thread or at exit
                sys.stdout.flush()
                os.dup2(2, 1)
    return 130 if report.interrupted else 0


def _report(args: argparse.Namespace, rules: Rules) -> Report:
    keywords = {name: getattr(args, name) for name in _KEYWORDS}
    try:
        return compare(
            args.entrants, args.against, rules=rules, progress=sys.stderr.isatty(), **keywords
        )
    except Interrupted as interruption:
        return interruption.report
    except AgentError as error:
        if error.game is None:
            raise
        position = render.text(error.game).rstrip()
        raise ValueError(f"{error}\n\n{position}\n\n{_save_fault(error.game)}") from None


@contextlib.contextmanager
def _output_diverted() -> Iterator[None]:
    """Send whatever the agents print to standard error, also from C and from their children."""
    sys.stdout.flush()
    output = os.dup(1)
    try:
        os.dup2(2, 1)
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        with contextlib.suppress(AttributeError, OSError, TypeError, ValueError):
            sys.__stdout__.flush()  # type: ignore[union-attr]
            ctypes.CDLL(None).fflush(None)
        os.dup2(output, 1)
        os.close(output)


def _check_outputs(args: argparse.Namespace, specs: list[str]) -> None:
    """Refuse before the games what could not be written after them."""
    if args.plot is not None:
        if Path(args.plot).suffix.lower() not in _PICTURES:
            raise ValueError(f"--plot needs a name that ends in .png, .svg or .pdf: {args.plot}")
        require_extra("plot", "matplotlib")
    if args.json == args.csv == "-":
        raise ValueError("only one of --json and --csv can go to standard output")
    paths = [*specs, *(split_spec(spec)[1] for spec in specs)]
    parts = [os.path.expanduser(part) for path in paths for part in (path, *path.split("+"))]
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


def _write(report: Report, args: argparse.Namespace) -> None:
    is_piped = "-" in (args.json, args.csv)
    try:
        for path, content in ((args.json, report.to_json), (args.csv, report.to_csv)):
            if path not in (None, "-"):
                write_atomically(path, content())
        if args.plot is not None:
            with replacing(args.plot) as scratch:
                report.plot().savefig(scratch, dpi=150, format=Path(args.plot).suffix[1:].lower())
    finally:
        _save_first_faults(report)
        show(report, sys.stderr if is_piped else sys.stdout)
    if is_piped:
        sys.stdout.write(report.to_json() if args.json == "-" else report.to_csv())
    sys.stdout.flush()


def _save_first_faults(report: Report) -> None:
    for number, conduct in enumerate(report.conduct, 1):
        if conduct.record is not None:
            label = re.sub(r"\W+", "-", conduct.agent, flags=re.ASCII)[-60:].strip("-")
            try:
                path = _save(conduct.record, f"{number}-{label}")
                tell(f"the first fault of {conduct.agent} is saved as {path}")
            except (OSError, ValueError) as error:
                tell(f"the first fault of {conduct.agent} could not be saved: {error}")


def _save_fault(game: Game) -> str:
    """Save the game up to the failed move. Returns what to tell the user."""
    try:
        record = Record.from_game(game)
        path = _save(record, f"{game.seed:016x}-{len(record.actions)}")
    except (OSError, ValueError) as error:
        return f"The game could not be saved: {error}"
    return (
        f"The game up to this move is saved as {path}. The agent was given\n"
        f"  onecard_env.Record.load({str(path)!r}).game_after().view()"
    )


def _save(record: Record, label: str) -> Path:
    """Save a fault's record in the working folder, or else among the temporary files."""
    path = Path(f"arena-fault-{label}.json")
    if why_unwritable(path):
        path = tempfile.gettempdir() / path
    record.save(path)
    return path
