"""The ``onecard`` command."""

import argparse
import sys
from collections.abc import Sequence

from .._support.commands import run_command
from ._options import parse

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run ``onecard`` and return its exit status."""
    options = parse(argv)
    if sys.stdout is None:
        print("onecard: standard output is closed", file=sys.stderr)
        return 1
    return run_command("onecard", lambda: _run(options))


def _run(options: argparse.Namespace) -> None:
    from . import _session

    if options.replay is None:
        _session.play(options)
    else:
        _session.replay(options)
