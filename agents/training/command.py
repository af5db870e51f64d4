"""The ``onecard-train`` command, which ``train.py`` calls."""

import argparse
import contextlib
import sys
from collections.abc import Sequence
from typing import Any

from onecard_env._players.spec import name_for_path
from onecard_env._support.commands import Parser, run_command
from onecard_env._support.text import printable
from onecard_env._words.rule_flags import add_rule_flags
from onecard_env.agent import agent_names

from .._network.shipped import load_compiled
from ._runs.finished import Run
from ._runs.stopping import Stopped
from ._settings import (
    DECLARATIONS,
    DEFAULT_STEPS,
    LEARNING,
    MACHINE,
    MMD,
    MMD_DEFAULTS,
    NETWORK,
    OUR_NETWORK_DEFAULTS,
    PPO,
    RUN,
    USERS_NETWORK_DEFAULTS,
    Settings,
)
from ._train import train
from ._values import nonempty
from .comparison import compare_runs

__all__ = ["main"]

_NAME = "onecard-train"


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(_NAME, lambda: _train_and_report(argv))


def _train_and_report(argv: Sequence[str] | None) -> int:
    try:
        done = train(**vars(_parser().parse_args(argv)))
    except Stopped as stop:
        with contextlib.suppress(OSError):  # after SIGHUP there is no terminal
            print(printable(f"{_NAME}: {stop}"), file=sys.stderr)
        return stop.status
    runs = done if isinstance(done, list) else [done]
    first = runs[0]
    folder = printable(str(first.folder.parent if runs is done else first.folder))
    print(compare_runs({folder: runs}) if runs[1:] or first._settings.task else first)
    print(f"Saved in {folder}. Give {printable(_name_of(first))} wherever an agent is asked for.")
    return 0


def _name_of(run: Run) -> str:
    """The one under which it plays compiled, if it can."""
    try:
        load_compiled(run.folder)
    except ValueError:
        return f"torch:{run.folder}"
    return name_for_path(run.folder)


def _parser() -> Parser:
    parser = Parser(prog=_NAME, description="Train an agent, and evaluate it.")
    groups = {RUN: parser.add_argument_group(RUN)}
    _add_folder_flags(groups[RUN])
    _add_opponent_flags(parser.add_argument_group("opponents"))
    add_rule_flags(parser)
    for title in (LEARNING, PPO, NETWORK, MMD, MACHINE):
        groups[title] = parser.add_argument_group(title)
    for name, declaration in DECLARATIONS.items():
        if declaration.group:
            groups[declaration.group].add_argument(
                f"--{name.replace('_', '-')}",
                help=declaration.meaning + _defaults_of(name),
                **declaration.kind.flag(),
            )
    groups[MACHINE].add_argument(
        "--workers", type=int, metavar="N", help="runs of --seeds at once (default: by the cores)"
    )
    groups[MACHINE].add_argument("--ray", metavar="ADDRESS", help="train on this Ray cluster")
    return parser


def _defaults_of(name: str) -> str:
    declared = DEFAULT_STEPS if name == "steps" else getattr(Settings, name)
    with_network = USERS_NETWORK_DEFAULTS.get(name, declared)
    is_for_network = DECLARATIONS[name].group == NETWORK
    usual = with_network if is_for_network else OUR_NETWORK_DEFAULTS.get(name, declared)
    cases = {
        "": usual,
        " with --network": with_network,
        " with mmd": MMD_DEFAULTS.get(name, declared),
    }
    texts = [
        f"{value:,}{case}" if type(value) is int else f"{value}{case}"
        for case, value in cases.items()
        if type(value) in (int, float, str) and (not case or value != usual)
    ]
    return f" (default {'; '.join(texts)})" if texts else ""


def _add_folder_flags(group: Any) -> None:
    folder: dict[str, Any] = {"type": nonempty, "metavar": "FOLDER"}
    group.add_argument("--out", **folder, help="where the run goes (default runs/GAME-1, -2, ...)")
    group.add_argument("--overwrite", action="store_true", help="replace the run in --out")
    group.add_argument("--resume", **folder, help="go on from that run's last checkpoint")
    group.add_argument(
        "--members",
        type=_member,
        nargs="+",
        metavar="NAME=AGENT",
        help="with --resume: the code that a callback has added to the pool",
    )
    group.add_argument(
        "--config", type=nonempty, metavar="FILE", help="start from the settings.json of a run"
    )
    group.add_argument(
        "--seeds", type=int, metavar="N", help="train N runs, from --seed on, into FOLDER/seed-K"
    )


def _add_opponent_flags(group: Any) -> None:
    either = group.add_mutually_exclusive_group()
    either.add_argument(
        "--opponents",
        nargs="+",
        metavar="AGENT",
        help="self, league, or an agent for all other seats or for each: "
        f"{', '.join(agent_names())}, saved weights, or module:Thing (default heuristic)",
    )
    either.add_argument(
        "--pool",
        nargs="+",
        metavar="AGENT[=WEIGHT]",
        help="each other seat draws one of these at each deal; self is the learner",
    )
    either.add_argument(
        "--exploit", metavar="AGENT", help="train a best response, and report its gain over chance"
    )


def _member(text: str) -> tuple[str, str]:
    name, equals, agent = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=AGENT, not {text!r}")
    return name, agent
