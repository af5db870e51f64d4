"""Who sits where: people and agents, and their names."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .._play.agent_loading import fixed_name
from .._play.compiled_agent import is_compiled, parameters_of
from .._state.errors import action_number, refusal
from .._support.text import printable
from ..agent import AgentError, make_agent
from ..game import Game
from ..records._format import MAX_NAME
from ..rules import Rules


class Bot:
    """An agent in a seat. Whatever goes wrong in it becomes a one-line `AgentError`."""

    def __init__(self, spec: str, seat: int, rules: Rules, game_seed: int) -> None:
        fixed = fixed_name(spec, rules)
        self.label = printable(Path(fixed).name or fixed)
        self.is_alias = fixed != spec.strip()
        seed = int(np.random.SeedSequence(game_seed, spawn_key=(seat,)).generate_state(1)[0])
        try:
            self._agent = make_agent(spec, seed)
            if is_compiled(self._agent):
                parameters_of(self._agent, rules)  # refuses weights for the other game
        except (OSError, ValueError):
            raise
        except (Exception, SystemExit) as error:
            raise self._fault(error) from error

    def choose(self, game: Game) -> int:
        try:
            action = action_number(self._agent.act(game.view()))
            if action not in game.legal_actions():
                raise refusal(game, action)
        except BrokenPipeError:  # from an agent that prints
            raise
        except (Exception, SystemExit) as error:
            raise self._fault(error) from error
        return action

    def _fault(self, error: BaseException) -> AgentError:
        reason = printable(f"{type(error).__name__}: {error}")
        return AgentError(f"agent {self.label} failed: {reason}")


def seat_bots(game: Game, specs: Sequence[str], is_demo: bool) -> list[Bot | None]:
    """The agents take the last seats. None stands for a person."""
    others = ["first" if is_demo else None] * (game.rules.players - len(specs))
    bots: list[Bot | None] = []
    start = os.getcwd()
    for seat, spec in enumerate([*others, *specs]):
        with contextlib.chdir(start):  # an agent may move to its own folder, and stays there
            bots.append(None if spec is None else Bot(spec, seat, game.rules, game.seed))
            folder = os.getcwd()
        if folder != start:
            os.chdir(folder)
    return bots


def recorded_names(names: Sequence[str], bots: Sequence[Bot | None]) -> list[str]:
    """A record outlives the meaning of "best", so it says which network sat there."""
    notes = [f" ({bot.label})" if bot is not None and bot.is_alias else "" for bot in bots]
    return [name[: MAX_NAME - len(note)] + note for name, note in zip(names, notes, strict=True)]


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
