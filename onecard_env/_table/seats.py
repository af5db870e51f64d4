"""Who sits where: people and agents, and their names."""

import contextlib
import copy
import re
from collections.abc import Iterator, Sequence

import numpy as np

from .._players.blame import reason_for
from .._players.player import Player
from .._players.spec import AgentSpec
from .._state.seating import MAX_NAME
from .._support.text import printable, visible
from ..agent import AgentError
from ..batch import GameBatch
from ..game import Game
from ..rules import Rules


def recorded_label(spec: str, rules: Rules) -> str:
    """An agent's name in a record: `best` as its network, and of a path only the last two parts."""
    parts = re.split(r"[\\/]+", AgentSpec.parse(spec).fixed_name(rules).rstrip("\\/"))
    return printable("/".join(parts[-2:]))[-MAX_NAME:]


class Bot:
    """An agent for tables. Whatever goes wrong in it becomes a one-line `AgentError`."""

    def __init__(self, spec: str, rules: Rules) -> None:
        self.label = recorded_label(spec, rules)
        with self._faults():
            self._player = Player(spec, rules, self.label)

    def seated(self, seat: int, game: Game) -> "Bot":
        """An instance for one seat of one game. Its chance follows from the game's seed."""
        seed = int(np.random.SeedSequence(game.seed, spawn_key=(seat,)).generate_state(1)[0])
        twin = copy.copy(self)
        with self._faults():
            twin._player = self._player.for_one_seat(seed)
        return twin

    def choose(self, game: Game) -> int:
        try:
            return int(self._player.choose(GameBatch.of([game]), np.arange(1))[0])
        except AgentError as error:
            if isinstance(error.__cause__, BrokenPipeError):  # from an agent that prints
                raise error.__cause__ from None
            raise AgentError(printable(str(error))) from error.__cause__

    @contextlib.contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError):
            raise
        except (Exception, SystemExit) as error:
            raise AgentError(
                f"agent {self.label} failed: {printable(reason_for(error))}"
            ) from error


def seat_bots(game: Game, specs: Sequence[str], is_demo: bool) -> list[Bot | None]:
    """The agents take the last seats. None stands for a person."""
    others = ["bundled:first" if is_demo else None] * (game.rules.players - len(specs))
    return [
        None if spec is None else Bot(spec, game.rules).seated(seat, game)
        for seat, spec in enumerate([*others, *specs])
    ]


def check_names(names: Sequence[str]) -> None:
    if any(len(name) > MAX_NAME for name in names):
        raise ValueError(f"a name may have at most {MAX_NAME} characters")


def distinct(names: Sequence[str]) -> list[str]:
    """Empty names get their default, and a repeated one its seat's number."""
    taken: dict[str, str] = {}  # by how it looks
    for seat, given in enumerate(names, 1):
        stem = given.strip() if visible(given) else f"Player {seat}"
        name = stem
        number = seat
        while visible(name) in taken:
            name = f"{stem[: MAX_NAME - 4]} {number}"
            number += 1
        taken[visible(name)] = name
    return list(taken.values())
