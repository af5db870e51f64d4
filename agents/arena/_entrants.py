"""The agents of a run: their names, and a fresh copy of each on demand."""

import contextlib
import copy
import glob
import os
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import onecard_env
from onecard_env._play.agent_loading import (
    LOADERS,
    agent_label,
    is_bundled,
    registered_names,
    resolve_agent,
)
from onecard_env._play.batched_agents import observer_for
from onecard_env._play.compiled_agent import bind, is_compiled
from onecard_env.agent import make_agent
from onecard_env.rules import Rules

from ._activity import LOADING, running

_OUR_FOLDERS = Path(onecard_env.__file__).parent, Path(__file__).parent


def name_of(spec: Any) -> str:
    return agent_label(spec).strip()


def named(entrants: Any) -> dict[str, Any]:
    """The entrants by name, with patterns expanded. A name that comes again is numbered."""
    if isinstance(entrants, Mapping):
        pairs = [(str(name), spec) for name, spec in entrants.items()]
    else:
        is_one = isinstance(entrants, str | os.PathLike) or not hasattr(entrants, "__iter__")
        given = [entrants] if is_one else entrants
        pairs = [(name_of(spec), spec) for pattern in given for spec in _expanded(pattern)]
    specs: dict[str, Any] = {}
    numbers: dict[str, int] = {}
    for name, spec in pairs:
        unique = name
        while unique in specs:
            numbers[name] = numbers.get(name, 1) + 1
            unique = f"{name} #{numbers[name]}"
        specs[unique] = spec
    return specs


def split_spec(spec: Any) -> tuple[str, str, str]:
    """A spec's text before its path, the path, and the text after it."""
    text = str(spec).strip()
    loader, _, saved = text.partition(":")
    if saved and loader.lower() in registered_names(LOADERS):
        return f"{loader}:", saved, ""
    source, _, attribute = text.rpartition(":")
    if source and all(map(str.isidentifier, attribute.split("."))):
        return "", source, f":{attribute}"
    return "", text, ""


def _expanded(spec: Any) -> list[Any]:
    """A shell cannot expand ``*/agent.py:play``, because no file's name ends in ``:play``."""
    if not isinstance(spec, str | os.PathLike):
        return [spec]
    before, path, after = split_spec(spec)
    path = os.path.expanduser(path)
    if set(path).isdisjoint("*?[") or os.path.exists(path):
        return [spec]
    if not (paths := sorted(glob.glob(path, recursive=True))):
        raise ValueError(f"no file matches {path}")
    return [before + each + after for each in paths]


def runs_users_code(spec: Any) -> bool:
    """False for the bundled compiled agents and for saved weights, however they are given."""
    if isinstance(spec, str | os.PathLike):
        return not is_bundled(spec)
    return not (is_compiled(spec) and type(spec).__module__.startswith("onecard_agents."))


class Entrant:
    """An agent that plays in this process. Once it is loaded, a compiled one is `compiled`."""

    def __init__(self, name: str, spec: Any, rules: Rules) -> None:
        self.name, self.spec, self._rules = name, spec, rules
        self.is_users = runs_users_code(spec)
        self.compiled: Any = None
        self._source: Any = None

    def load(self) -> None:
        """Load the agent, unless that is done, and check that it starts."""
        if self._source is not None:
            return
        with running(self.name, LOADING) if self.is_users else contextlib.nullcontext():
            source = resolve_agent(self.spec)
            with self._starting():
                # Not a copy, so that a `@strategy` keeps its compiled code for the next run.
                agent = source if is_compiled(source) else make_agent(source, 0)
                if hasattr(agent, "act_batch"):
                    observer_for(agent, self._rules)
            if is_compiled(agent):
                bind(agent, self._rules)
                self.compiled = agent
        self._source = source

    def fresh(self, seed: int) -> Any:
        """The agent with no memory of earlier games."""
        with running(self.name, LOADING), self._starting():
            return make_agent(self._source if self.compiled else self._copy(), seed)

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


def source_line(error: BaseException | None) -> str:
    """Where in its own code an agent raised. A traceback cannot be sent between processes."""
    frames = traceback.extract_tb(error.__traceback__) if error else []
    theirs = [
        frame
        for frame in frames
        if not any(Path(frame.filename).is_relative_to(ours) for ours in _OUR_FOLDERS)
    ]
    if not theirs:
        return ""
    last = [frame for frame in theirs if frame.filename == theirs[0].filename][-1]
    return f" ({Path(last.filename).name}, line {last.lineno})"
