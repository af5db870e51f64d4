"""The ``onecard`` command."""

import argparse
import pkgutil
from collections.abc import Sequence

from .._support.commands import run_command
from .._support.extras import require_extra
from ._options import parse

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run ``onecard`` and return its exit status."""
    return run_command("onecard", lambda: _run(parse(argv)))


def _run(options: argparse.Namespace) -> None:
    if options.web:
        require_extra("web", "aiohttp", "filelock")
        # The table in the browser stands above this package, so it is found by name, as agents are.
        pkgutil.resolve_name("onecard_agents.web._serve:serve")(options)
        return
    from . import _session

    if options.replay is None:
        _session.play(options)
    else:
        _session.replay(options)
