"""Making an agent of a class, an object or a function."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from .spec import AGENTS, registered_names, resolve_agent

if TYPE_CHECKING:
    from ..view import View


@runtime_checkable
class Agent(Protocol):
    """Anything with ``act(view)``.

    Each seat of each game gets an agent of its own, so it may remember its game.

    Environments and the arena play many games at once. They ask about all waiting games in one
    call if the agent has one of these methods, which return an action for each game:

    - ``act_batch(observations, masks)`` gets arrays with a row for each game.
    - ``act_batch(observations, masks, info)`` is for an agent with memory. `info` has the arrays
      "game" and "seat", which together identify a row from call to call, and "new_game", which is
      true the first time that this seat is asked in a game.
    - ``act_views(views)`` gets a list of views.

    An attribute such as ``observation_options = {"observation": "compact", "history": 64}``
    chooses what `act_batch` observes, as those keywords do for an environment.
    """

    def act(self, view: "View") -> int: ...


class _FunctionAgent:
    def __init__(self, function: Callable[["View"], int]) -> None:
        self.act = self.function = function


class _BatchOnlyAgent:
    def __init__(self, agent: Any) -> None:
        self.act_batch = agent.act_batch
        self.observation_options = getattr(agent, "observation_options", None)

    def act(self, view: "View") -> int:
        from .batched import act_on_view  # it loads Numba

        return act_on_view(self, view)


class _ViewsOnlyAgent:
    def __init__(self, agent: Any) -> None:
        self.act_views = agent.act_views

    def act(self, view: "View") -> int:
        return int(self.act_views([view])[0])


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

    A class gets `seed` if its constructor has a parameter of that name. A `@strategy` is
    copied with that seed.
    """
    thing = resolve_agent(spec)
    if is_factory(thing):
        thing = thing(seed=seed) if _wants_seed(thing) else thing()
    elif seed is not None and (is_strategy(thing) or is_reseeded(thing)):
        thing = thing.with_seed(seed)
    if _is_plain_module(thing):
        from .torch_policy import TorchPolicy

        thing = TorchPolicy(thing, seed=seed)
    if callable(getattr(thing, "act", None)):
        agent: Agent = thing
        return agent
    if callable(getattr(thing, "act_batch", None)):
        return _BatchOnlyAgent(thing)
    if callable(getattr(thing, "act_views", None)):
        return _ViewsOnlyAgent(thing)
    if callable(thing):
        return _FunctionAgent(thing)
    raise TypeError(f"{spec!r} is no agent: it needs act(view), or to be a function of a view")


def _is_plain_module(thing: Any) -> bool:
    is_module = any(kind.__module__ == "torch.nn.modules.module" for kind in type(thing).__mro__)
    return is_module and not any(hasattr(thing, name) for name in ("act", "act_batch", "act_views"))


def is_strategy(agent: Any) -> bool:
    return type(agent).__module__ == "onecard_env.compiled"


def is_reseeded(agent: Any) -> bool:
    """Whether it is one of our batched agents with mixed play, which have ``with_seed``."""
    return hasattr(type(agent), "_is_reseeded")


def is_function(agent: Any) -> bool:
    """Whether a made agent is a plain function, with no object behind it that could remember."""
    if is_strategy(agent):
        return not agent._takes_rng
    function = agent.function if isinstance(agent, _FunctionAgent) else None
    function = function.func if isinstance(function, functools.partial) else function
    is_wrapper = hasattr(function, "__wrapped__")  # as from functools.cache
    return not inspect.ismethod(function) and (inspect.isfunction(function) or is_wrapper)


def is_factory(thing: Any) -> bool:
    return isinstance(thing.func if isinstance(thing, functools.partial) else thing, type)


def _wants_seed(factory: Any) -> bool:
    if isinstance(factory, functools.partial) and "seed" in factory.keywords:
        return False
    try:
        return "seed" in inspect.signature(factory).parameters
    except ValueError:  # a class written in C may have no signature
        return False
