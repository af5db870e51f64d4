"""The agents of a run: their names, and how each is loaded."""

import contextlib
import glob
import itertools
import os
import queue
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import onecard_env
from onecard_env._players.compiled import CompiledAgent, bind
from onecard_env._players.player import Player
from onecard_env._players.spec import (
    LOADERS,
    agent_label,
    fixed_name,
    is_bundled,
    registered_names,
)
from onecard_env.rules import Rules

_OUR_FOLDERS = {Path(onecard_env.__file__).parent, Path(__file__).parents[1]}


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
    for name, spec in pairs:
        numbered = itertools.chain([name], (f"{name} #{number}" for number in itertools.count(2)))
        specs[next(each for each in numbered if each not in specs)] = spec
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
    before, path, after = split_spec(str(spec).strip("'"))  # cmd.exe leaves these quotes in place
    path = os.path.expanduser(path)
    if set(path).isdisjoint("*?[") or os.path.exists(path):
        return [spec]
    if not (paths := sorted(glob.glob(path, recursive=True))):
        raise ValueError(f"no file matches {path}")
    return [before + each + after for each in paths]


class LoadFailure(ValueError):
    """An agent cannot be loaded or made. The arguments are its name and the reason."""

    def __str__(self) -> str:
        return f"cannot start agent {self.args[0]}: {self.args[1]}"


def load_member(name: str, spec: Any, rules: Rules, kind: type[Player] = Player) -> Player:
    """Load an agent into this process, and check that it starts. Raises `LoadFailure`."""
    try:
        member = kind(spec, rules, name)
        if member.form.method == "compiled":
            bind(member.agent, rules)
    except (OSError, ValueError, ImportError) as error:
        raise LoadFailure(name, str(error)) from error
    except (Exception, SystemExit) as error:
        raise LoadFailure(name, f"{type(error).__name__}: {error}") from error
    return member


class Entrant:
    """An agent of a run. Once loaded, it is `member` in this process, or else it has workers."""

    def __init__(self, name: str, spec: Any, rules: Rules) -> None:
        self.name, self.spec = name, spec
        self.network = fixed if (fixed := fixed_name(spec, rules)) != name_of(spec) else None
        self.member: Any = None
        self.idle_workers: queue.SimpleQueue[Player] = queue.SimpleQueue()

    @property
    def is_users(self) -> bool:
        """False for the bundled compiled agents and for saved weights, however they are given."""
        if isinstance(self.spec, str | os.PathLike):
            return not is_bundled(self.spec)
        is_ours = type(self.spec).__module__.startswith("onecard_agents.")
        return not (is_ours and isinstance(self.spec, CompiledAgent))

    @property
    def is_network(self) -> bool:
        """Whether it is a torch or Stable-Baselines3 model, which is quick in large batches."""
        is_named = str(self.spec).strip().lower().startswith(("torch:", "sb3:"))
        return is_named if isinstance(self.spec, str) else hasattr(self.spec, "_skips_forced")

    @property
    def is_compiled(self) -> bool:
        return self.member is not None and self.member.form.method == "compiled"

    @contextlib.contextmanager
    def borrowed(self) -> Iterator[Player]:
        """The member that plays for it. A worker serves one thread at a time."""
        if self.member is not None:
            yield self.member
            return
        worker = self.idle_workers.get()
        try:
            yield worker
        finally:
            self.idle_workers.put(worker)


def source_line(error: BaseException | None) -> str:
    """Where in its own code an agent raised. A traceback cannot be sent between processes."""
    frames = traceback.extract_tb(error.__traceback__) if error else []
    theirs = [frame for frame in frames if _OUR_FOLDERS.isdisjoint(Path(frame.filename).parents)]
    if not theirs:
        return ""
    last = [frame for frame in theirs if frame.filename == theirs[0].filename][-1]
    return f" ({Path(last.filename).name}, line {last.lineno})"
