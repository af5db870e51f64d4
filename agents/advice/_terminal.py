"""What onecard-advise and onecard-review share: the flags for the playouts, and tables."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from onecard_env._players.registry import BundledName
from onecard_env._support.extras import MissingExtra
from onecard_env.agent import make_agent

DEFAULT_AGENT = BundledName("best")


def add_playout_flags(group: Any) -> None:
    add = group.add_argument
    add("--agent", default=DEFAULT_AGENT, help="who plays the games out (default %(default)s)")
    add(
        "--opponents",
        metavar="AGENT",
        help="infer the hidden hands from a record's moves, as if this agent had made them "
        f"(default {DEFAULT_AGENT}); none turns that off",
    )
    add("--seed", type=int, default=0, metavar="N", help="chooses the deals (default 0)")


def playout_keywords(flags: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `advise` and `review`. An agent that cannot be made is a ValueError."""
    model = DEFAULT_AGENT if flags.opponents is None else flags.opponents
    opponents = None if model.strip().lower() == "none" else model
    for spec in {flags.agent, opponents} - {None}:
        try:
            make_agent(spec, 0)
        except (OSError, ValueError, MissingExtra):
            raise
        except (Exception, SystemExit) as error:
            raise ValueError(f"cannot load {spec}: {type(error).__name__}: {error}") from None
    return {"agent": flags.agent, "opponents": opponents, "seed": flags.seed}


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*headings, box=box.SIMPLE_HEAD, collapse_padding=True)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*map(Text, row), style="bold red" if row[-1:] == ("mistake",) else None)
    console = Console(width=None if sys.stdout.isatty() else 1000)
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))
