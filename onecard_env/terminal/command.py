"""The ``onecard`` command."""

import argparse
import sys
from collections.abc import Sequence

from .._cli import run_command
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
    from . import _sitting  # loads the engine, which --help and a bad flag need not wait for

    if options.replay is None:
        _sitting.play(options)
    else:
        _sitting.replay(options)
