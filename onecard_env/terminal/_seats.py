"""Who sits where: people and agents, and their names."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .._play.agent_loading import fixed_name
from .._play.compiled_agent import CompiledAgent, parameters_of
from .._state.errors import action_number, refusal
from .._support.streams import ReaderGone
from .._support.text import printable
from ..agent import AgentError, make_agent
from ..game import Game
from ..records._format import MAX_NAME
from ..rules import Rules
from ._screen import Screen


class Bot:
    """An agent in a seat. Whatever goes wrong in it becomes a one-line `AgentError`."""

    def __init__(self, spec: str, seat: int, rules: Rules, game_seed: int) -> None:
        fixed = fixed_name(spec, rules)
        self.label = printable(Path(fixed).name or fixed)
        self.is_alias = fixed != spec.strip()
        seed = int(np.random.SeedSequence(game_seed, spawn_key=(seat,)).generate_state(1)[0])
        try:
            self._agent = make_agent(spec, seed)
            if isinstance(self._agent, CompiledAgent):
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
        except ReaderGone:  # from an agent that prints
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
    return [
        None if spec is None else Bot(spec, seat, game.rules, game.seed)
        for seat, spec in enumerate([*others, *specs])
    ]


def recorded_names(names: Sequence[str], bots: Sequence[Bot | None]) -> list[str]:
    """A record outlives the meaning of "best", so it says which network sat there."""
    notes = [f" ({bot.label})" if bot is not None and bot.is_alias else "" for bot in bots]
    return [name[: MAX_NAME - len(note)] + note for name, note in zip(names, notes, strict=True)]


def check_names(names: Sequence[str]) -> None:
    for name in names:
        if len(name) > MAX_NAME:
            raise ValueError(f"a name may have at most {MAX_NAME} characters")


def ask_names(
    screen: Screen, given: Sequence[str], bots: Sequence[Bot | None], is_demo: bool
) -> list[str]:
    """Ask for the names not given: of people, and in demo mode of everyone."""
    names = list(given)
    has_input = True
    for seat in range(len(given), len(bots)):
        name = ""
        try:
            if has_input and (is_demo or bots[seat] is None):
                name = _ask_name(screen, seat)
        except EOFError:
            if not is_demo:
                raise
            has_input = not screen.has_keyboard  # a terminal would wait again after Ctrl-D
        names.append(name)
    return distinct(names)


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


def _ask_name(screen: Screen, seat: int) -> str:
    while len(name := screen.ask(f"Player {seat + 1}, your name is:")) > MAX_NAME:
        screen.say(f"A name may have at most {MAX_NAME} characters.")
    return name
