"""What an agent is, and how a name, a file or a function becomes one."""

import functools
import hashlib
import importlib
import importlib.machinery
import importlib.metadata
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from .rules import _suggestion

if TYPE_CHECKING:
    from .game import Game
    from .view import View

__all__ = ["Agent", "AgentError", "agent_names", "make_agent"]


@runtime_checkable
class Agent(Protocol):
    """Anything with ``act(view)``.

    It may also offer ``act_batch(observations, masks) -> actions``, which batches of games then
    call once for all the games that wait on it.
    """

    def act(self, view: "View") -> int: ...


class AgentError(ValueError):
    """An agent raised or chose an illegal action. `game` is a copy of the game at that moment."""

    def __init__(self, message: str, game: "Game | None" = None) -> None:
        super().__init__(message)
        self.game = game


class _FunctionAgent:
    def __init__(self, function: Callable[["View"], int]) -> None:
        self.function = function

    def act(self, view: "View") -> int:
        return self.function(view)


class _BatchOnlyAgent:
    def __init__(self, agent: Any) -> None:
        self.act_batch = agent.act_batch

    def act(self, view: "View") -> int:
        return int(self.act_batch(view.observation()[None], view.action_mask()[None])[0])


def agent_names() -> list[str]:
    """The bundled agents, and those that other installed packages register."""
    return sorted(_entry_points("onecard_env.agents"))


def make_agent(spec: Any, seed: int | None = None) -> Agent:
    """An agent from any of these:

    - a name from `agent_names`;
    - the path of saved weights, or of a training run's folder;
    - ``"package.module:Thing"`` or ``"file.py:Thing"``, which runs that code;
    - ``"sb3:model.zip"``, which unpickles a Stable-Baselines3 model;
    - a class, an object with ``act(view)``, or a function of a view.

    A class gets `seed` if its constructor has a parameter of that name.
    """
    thing = _resolve(spec)
    if isinstance(thing, type | functools.partial) and _is_factory(thing):
        thing = thing(seed=seed) if _wants_seed(thing) else thing()
    if callable(getattr(thing, "act", None)):
        agent: Agent = thing
        return agent
    if callable(getattr(thing, "act_batch", None)):
        return _BatchOnlyAgent(thing)
    if callable(thing):
        return _FunctionAgent(thing)
    raise TypeError(f"{spec!r} is no agent: it needs act(view), or to be a function of a view")


def _is_factory(thing: Any) -> bool:
    return isinstance(thing.func if isinstance(thing, functools.partial) else thing, type)


def _wants_seed(factory: Any) -> bool:
    if isinstance(factory, functools.partial) and "seed" in factory.keywords:
        return False
    try:
        return "seed" in inspect.signature(factory).parameters
    except ValueError:  # a class written in C may have no signature
        return False


def _label(spec: Any) -> str:
    """What to call an agent in a message."""
    if isinstance(spec, str | os.PathLike):
        return str(spec)
    return str(getattr(spec, "__name__", type(spec).__name__))


@functools.cache
def _entry_points(group: str) -> dict[str, importlib.metadata.EntryPoint]:
    return {point.name.lower(): point for point in importlib.metadata.entry_points(group=group)}


def _resolve(spec: Any) -> Any:
    """The class, factory, function or object that `spec` stands for."""
    if not isinstance(spec, str | os.PathLike):
        return spec
    text = str(spec).strip()
    names, loaders = _entry_points("onecard_env.agents"), _entry_points("onecard_env.loaders")
    name = text.lower().removesuffix("-v0")
    if isinstance(spec, str) and name in names:
        return names[name].load()
    prefix, _, rest = text.partition(":")
    if rest and prefix.lower() in loaders:
        return functools.partial(loaders[prefix.lower()].load(), os.path.expanduser(rest))

    path = Path(os.path.expanduser(text))
    source, _, attribute = text.rpartition(":")
    if source and all(map(str.isidentifier, attribute.split("."))) and not os.path.exists(path):
        return _attribute(_import(source), source, attribute)
    if path.suffix.lower() == ".zip":
        raise ValueError(f"loading an SB3 model unpickles it; if you trust it, write 'sb3:{text}'")
    if path.suffix.lower() == ".py":
        raise ValueError(f"name the agent in the file, as in '{text}:MyAgent'")
    if text and (os.path.exists(path) or path.suffix.lower() == ".safetensors" or os.sep in text):
        return functools.partial(loaders["safetensors"].load(), path)
    if not names:
        raise ValueError(f"unknown agent {text!r}: install onecard-env to register its agents")
    raise ValueError(
        f"unknown agent {text!r}; {_suggestion(text, names)} "
        "(or give the path of saved weights, or 'module:Thing')"
    )


def _import(source: str) -> Any:
    try:
        if source.lower().endswith(".py"):
            return _import_file(Path(source).expanduser().resolve())
        # Unlike ``python -m``, an installed command does not look in the working folder.
        package = source.partition(".")[0]
        is_here = os.path.isdir(package) or os.path.isfile(f"{package}.py")
        if is_here and package not in sys.modules and importlib.util.find_spec(package) is None:
            sys.path.append(os.getcwd())
        return importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot load {source}: {type(error).__name__}: {error}") from error


def _import_file(path: Path) -> Any:
    """Run a file as a module, once for each content. Its folder's modules can be imported."""
    source = path.read_bytes()
    name = "_onecard_agent_" + hashlib.sha256(os.fsencode(path) + source).hexdigest()[:16]
    if name not in sys.modules:
        module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, None))
        module.__file__ = str(path)
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        sys.modules[name] = module
        try:
            exec(compile(source, path, "exec"), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _attribute(module: Any, source: str, attribute: str) -> Any:
    try:
        return functools.reduce(getattr, attribute.split("."), module)
    except AttributeError:
        public = [name for name in vars(module) if not name.startswith("_")]
        hint = _suggestion(attribute, public) if public else "it defines nothing"
        raise ValueError(f"{source} has no {attribute!r}; {hint}") from None
