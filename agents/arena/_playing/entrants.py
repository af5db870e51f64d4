"""The agents of a run: their names, and how each is loaded."""

import contextlib
import itertools
import os
import queue
from collections.abc import Iterator, Mapping
from typing import Any

from onecard_env._players.blame import reason_for
from onecard_env._players.compiled import bind
from onecard_env._players.player import Player
from onecard_env._players.spec import AgentSpec
from onecard_env.rules import Rules


def named(entrants: Any) -> dict[str, AgentSpec]:
    """The entrants by name, with patterns expanded. A name that comes again is numbered."""
    if isinstance(entrants, Mapping):
        pairs = [(str(name), AgentSpec.parse(given)) for name, given in entrants.items()]
    else:
        is_one = isinstance(entrants, str | os.PathLike) or not hasattr(entrants, "__iter__")
        patterns = map(_pattern, [entrants] if is_one else entrants)
        pairs = [(spec.label, spec) for pattern in patterns for spec in pattern.expanded()]
    specs: dict[str, AgentSpec] = {}
    for name, spec in pairs:
        numbered = itertools.chain([name], (f"{name} #{number}" for number in itertools.count(2)))
        specs[next(each for each in numbered if each not in specs)] = spec
    return specs


def _pattern(given: Any) -> AgentSpec:
    """cmd.exe leaves the quotes around a pattern in place."""
    is_quoted = isinstance(given, str) and given.startswith("'") and given.endswith("'")
    return AgentSpec.parse(given[1:-1] if is_quoted else given)


class LoadFailure(ValueError):
    """An agent cannot be loaded or made. The arguments are its name and the reason."""

    def __str__(self) -> str:
        return f"cannot start agent {self.args[0]}: {self.args[1]}"


def load_player(name: str, spec: Any, rules: Rules, kind: type[Player] = Player) -> Player:
    """Load an agent into this process, and check that it starts. Raises `LoadFailure`."""
    try:
        player = kind(spec, rules, name)
        if player.is_compiled:
            bind(player.agent, rules)
    except (OSError, ValueError, ImportError) as error:
        raise LoadFailure(name, str(error)) from error
    except (Exception, SystemExit) as error:
        raise LoadFailure(name, reason_for(error)) from error
    return player


class Entrant:
    """An agent of a run. Once loaded, it is `player` in this process, or else it has workers.

    `network` is what "best" stands for, if the spec names that.
    """

    def __init__(self, name: str, spec: Any, rules: Rules) -> None:
        self.name = name
        self.spec = AgentSpec.parse(spec)
        fixed = self.spec.fixed_name(rules)
        self.network = None if self.spec.label.endswith(fixed) else fixed
        self.player: Any = None
        self.idle_workers: queue.SimpleQueue[Player] = queue.SimpleQueue()

    @property
    def is_compiled(self) -> bool:
        return self.player is not None and self.player.is_compiled

    @contextlib.contextmanager
    def borrowed(self) -> Iterator[Player]:
        """The player that plays for it. A worker serves one thread at a time."""
        if self.player is not None:
            yield self.player
            return
        worker = self.idle_workers.get()
        try:
            yield worker
        finally:
            self.idle_workers.put(worker)
