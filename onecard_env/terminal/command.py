"""The ``onecard`` command."""

import argparse
from collections.abc import Sequence

from .._support.commands import run_command
from ._options import parse

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run ``onecard`` and return its exit status."""
    return run_command("onecard", lambda: _run(parse(argv)))


def _run(options: argparse.Namespace) -> None:
    from . import _session

    if options.replay is None:
        _session.play(options)
    else:
        _session.replay(options)
