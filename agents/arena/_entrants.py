"""The agents of a run: their names, and a fresh copy of each on demand."""

import contextlib
import copy
import os
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from onecard_env._engine.agent_loading import agent_label, resolve_agent
from onecard_env._engine.compiled_agent import bind, is_compiled
from onecard_env.agent import make_agent
from onecard_env.rules import Rules

MAX_ENTRANTS = 32


def name_of(spec: Any) -> str:
    return agent_label(spec).strip()


def named(entrants: Any) -> dict[str, Any]:
    """The entrants by name. A name that comes again is numbered."""
    if isinstance(entrants, Mapping):
        pairs = [(str(name), spec) for name, spec in entrants.items()]
    else:
        is_one = isinstance(entrants, str | os.PathLike) or not hasattr(entrants, "__iter__")
        pairs = [(name_of(spec), spec) for spec in ([entrants] if is_one else entrants)]
    if not 1 <= len(pairs) <= MAX_ENTRANTS:
        raise ValueError(f"a run takes from 1 to {MAX_ENTRANTS} entrants, not {len(pairs):,}")
    specs: dict[str, Any] = {}
    for name, spec in pairs:
        unique, number = name, 1
        while unique in specs:
            number += 1
            unique = f"{name} #{number}"
        specs[unique] = spec
    return specs


class Entrant:
    """An agent, loaded and known to start. `compiled` is the agent itself if it is a kernel."""

    def __init__(self, name: str, spec: Any, rules: Rules) -> None:
        self.name, self.spec = name, spec
        self._source = resolve_agent(spec)
        with self._starting():
            agent: Any = make_agent(self._source, 0)
        self.compiled = agent if is_compiled(agent) else None
        if self.compiled is not None:
            bind(agent, rules)

    def fresh(self, seed: int) -> Any:
        """The agent with no memory of earlier games, under its name in this run."""
        if self.compiled is not None:
            return self.compiled
        with self._starting():
            agent = make_agent(self._copy(), seed)
        methods = {name: getattr(agent, name, None) for name in ("act", "act_batch")}
        return SimpleNamespace(
            __name__=self.name, **{name: method for name, method in methods.items() if method}
        )

    def _copy(self) -> Any:
        try:
            return copy.deepcopy(self._source)
        except Exception as error:
            raise ValueError(
                f"it cannot be copied ({error}); pass its class, or a function that calls it"
            ) from error

    @contextlib.contextmanager
    def _starting(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, ImportError) as error:
            raise ValueError(f"cannot start agent {self.name}: {error}") from error
        except (Exception, SystemExit) as error:
            reason = f"{type(error).__name__}: {error}"
            raise ValueError(f"cannot start agent {self.name}: {reason}") from error
