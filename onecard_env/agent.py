"""What an agent is, and how a name, a file or a function becomes one."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from ._engine.agent_loading import AGENTS, registered_names, resolve_agent
from ._engine.errors import AgentError

if TYPE_CHECKING:
    from .view import View

__all__ = ["Agent", "AgentError", "agent_names", "make_agent"]


@runtime_checkable
class Agent(Protocol):
    """Anything with ``act(view)``.

    It may also offer ``act_batch(observations, masks) -> actions``, which batches of games then
    call once for all the games that wait on it.
    """

    def act(self, view: "View") -> int: ...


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
    return sorted(registered_names(AGENTS))


def make_agent(spec: Any, seed: int | None = None) -> Agent:
    """An agent from any of these:

    - a name from `agent_names`;
    - the path of saved weights, or of a training run's folder;
    - ``"package.module:Thing"`` or ``"file.py:Thing"``, which runs that code;
    - ``"sb3:model.zip"``, which unpickles a Stable-Baselines3 model;
    - a class, an object with ``act(view)``, or a function of a view.

    A class gets `seed` if its constructor has a parameter of that name.
    """
    thing = resolve_agent(spec)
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
