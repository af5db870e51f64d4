"""Train a champion. This is a short form of ``onecard-train --recipe RECIPE --out FOLDER``."""

import errno
import os
from collections.abc import Sequence

from onecard_env._support.commands import Parser, run_command

from ..command import carry_out
from ._recipes import RECIPES, schedule_for

_NAME = "python -m onecard_agents.training.champion"
_DEFAULT_UPDATES = 24_000  # from scratch; a recipe that fine-tunes keeps its own length


def main(argv: Sequence[str] | None = None) -> int:
    return run_command("champion", lambda: _train(argv), outlive_output=True)


def _train(argv: Sequence[str] | None) -> int:
    parser = Parser(prog=_NAME, description=__doc__, released="--updates --seed")
    parser.add_argument("game", choices=list(RECIPES), type=str.lower, help="the recipe")
    parser.add_argument("out", help="a folder that does not exist yet")
    parser.add_argument("--updates", type=int, help="default: 24,000 for onecard and uno")
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    flags = parser.parse_args(argv)
    if (flags.updates is not None and flags.updates < 1) or flags.seed < 0:
        parser.error("--updates must be at least 1, and --seed at least 0")
    if os.path.lexists(flags.out):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), flags.out)
    recipe = RECIPES[flags.game]
    schedule = schedule_for(recipe.init, recipe.recent_moves)
    updates = flags.updates or (None if recipe.init else _DEFAULT_UPDATES)
    length = [f"--steps={updates * schedule.positions}"] if updates else []
    return carry_out(
        ["--recipe", flags.game, f"--out={flags.out}", f"--seed={flags.seed}", *length]
    )
