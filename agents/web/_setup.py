"""The rules, the agents and the names that a server's flags ask for."""

import argparse
from pathlib import Path

from onecard_env import Game
from onecard_env._inference.models import require_short_game
from onecard_env._players.registry import AGENTS, BUNDLED, BundledName
from onecard_env._players.spec import AgentSpec
from onecard_env._support.text import visible
from onecard_env._table.seats import Bot

MAX_NAME = 40
_AWAY_AFTER = 20  # seconds


class Setup:
    """What the flags ask for. Making it checks them, and touches no file."""

    def __init__(self, options: argparse.Namespace) -> None:
        options.away_after = options.away_after or _AWAY_AFTER
        self.options = options
        self.rules = options.rules
        require_short_game(self.rules, 1, "a game in the browser can be reviewed")
        self.folder = Path(options.study or "onecard-games").expanduser().resolve()
        self.names = dict(enumerate(map(checked_name, options.names or [])))
        specs = options.bots or [BundledName("best")]
        self.people = min(len(self.names) or 1, self.rules.players - len(specs))  # by default
        if self.people < 1 and not options.study:
            raise ValueError("--bots fills all seats, and leaves none for a visitor")
        # Seating them now shows a fault to the host, and not to a visitor.
        chosen = [Bot(spec, self.rules).seated(0, Game(self.rules, 0)) for spec in specs]
        self.lineup = [bot.label for bot in chosen]
        different = {AgentSpec.parse(spec).fixed_name(self.rules) for spec in specs}
        if len(set(self.lineup)) < len(different):
            raise ValueError("two of --bots have paths that end alike, so rename one")
        self.bots = {bot.label: bot for bot in [*self._bundled_bots(), *chosen]}

    def _bundled_bots(self) -> list[Bot]:
        """For the games of earlier runs."""
        return [Bot(BundledName(name), self.rules) for name in BUNDLED[AGENTS]]


def checked_name(name: str) -> str:
    """A name of which nothing can be seen is no name."""
    name = " ".join(name.split())
    if len(name) > MAX_NAME:
        raise ValueError(f"A name may have at most {MAX_NAME} characters.")
    return name if visible(name) else ""
