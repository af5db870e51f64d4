"""Who sits where: people and agents, and their names."""

import contextlib
import copy
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._players.compiled import is_compiled, parameters_of
from .._players.making import is_factory, is_strategy
from .._players.player import Player
from .._players.spec import fixed_name, resolve_agent
from .._state.errors import action_number, refusal
from .._support.text import printable
from ..agent import AgentError, make_agent
from ..game import Game
from ..records._format import MAX_NAME
from ..rules import Rules


def recorded_label(spec: str, rules: Rules) -> str:
    """An agent's name in a record: `best` as its network, and of a path only the last two parts."""
    parts = re.split(r"[\\/]+", fixed_name(spec, rules).rstrip("\\/"))
    return printable("/".join(parts[-2:]))[-MAX_NAME:]


class Bot:
    """An agent for tables. Whatever goes wrong in it becomes a one-line `AgentError`."""

    _agent: Any  # from `seated`

    def __init__(self, spec: str, rules: Rules) -> None:
        self.label = recorded_label(spec, rules)
        with self._faults(OSError, ValueError):
            self._source = resolve_agent(spec)

    def seated(self, seat: int, game: Game) -> "Bot":
        """An instance for one seat of one game. Its chance follows from the game's seed."""
        seed = int(np.random.SeedSequence(game.seed, spawn_key=(seat,)).generate_state(1)[0])
        with self._faults(OSError, ValueError):
            agent = make_agent(self._source, seed)
            if is_compiled(agent):
                parameters_of(agent, game.rules)  # refuses weights for the other game
            if not (is_factory(self._source) or is_strategy(self._source)):
                member = Player(self._source, game.rules, self.label)
                agent = copy.deepcopy(agent) if is_compiled(agent) else member.renewed(seed).agent
        twin = copy.copy(self)
        twin._agent = agent
        return twin

    def choose(self, game: Game) -> int:
        with self._faults(BrokenPipeError):  # from an agent that prints
            action = action_number(self._agent.act(game.view()))
            if action not in game.legal_actions():
                raise refusal(game, action)
        return action

    @contextlib.contextmanager
    def _faults(self, *unchanged: type[Exception]) -> Iterator[None]:
        try:
            yield
        except unchanged:
            raise
        except (Exception, SystemExit) as error:
            reason = printable(f"{type(error).__name__}: {error}")
            raise AgentError(f"agent {self.label} failed: {reason}") from error


def seat_bots(game: Game, specs: Sequence[str], is_demo: bool) -> list[Bot | None]:
    """The agents take the last seats. None stands for a person."""
    others = ["first" if is_demo else None] * (game.rules.players - len(specs))
    bots: list[Bot | None] = []
    start = os.getcwd()
    for seat, spec in enumerate([*others, *specs]):
        with contextlib.chdir(start):  # an agent may move to its own folder, and stays there
            bots.append(None if spec is None else Bot(spec, game.rules).seated(seat, game))
            folder = os.getcwd()
        if folder != start:
            os.chdir(folder)
    return bots


def check_names(names: Sequence[str]) -> None:
    if any(len(name) > MAX_NAME for name in names):
        raise ValueError(f"a name may have at most {MAX_NAME} characters")


def distinct(names: Sequence[str]) -> list[str]:
    """Empty names get their default, and a repeated one its seat's number."""
    taken: list[str] = []
    for seat, name in enumerate(names, 1):
        name = stem = name.strip() or f"Player {seat}"
        number = seat
        while name in taken:
            name, number = f"{stem[: MAX_NAME - 4]} {number}", number + 1
        taken.append(name)
    return taken
