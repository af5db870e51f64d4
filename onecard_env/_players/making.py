"""Making an agent of a class, an object or a function."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

from ..view import View
from .batched import WrappedAgent, WrappedPolicy
from .spec import AgentSpec

_AGENT_METHODS = ("act", "act_batch", "act_views", "probabilities_batch")


@runtime_checkable
class Agent(Protocol):
    """Anything with ``act(view)``.

    Each seat of each game gets an agent of its own, so it may remember its game.

    Environments and the arena play many games at once. They ask about all waiting games in one
    call if the agent has one of these methods:

    - ``act_batch(observations, masks)`` gets arrays with a row for each game, and returns
      ``[batch]`` actions.
    - ``act_batch(observations, masks, info)`` is for an agent with memory. `info` has the arrays
      "game" and "seat", which together identify a row from call to call, and "new_game", which is
      true the first time that this seat is asked in a game.
    - ``probabilities_batch(observations, masks)`` returns ``[batch, actions]`` probabilities.
      Search and the other tools that read hands need this method.
    - ``act_views(views)`` gets a list of views, and returns an action for each.

    An attribute such as ``observation_options = {"observation": "compact", "history": 64}``
    chooses what the batched methods observe, as those keywords do for an environment.
    """

    def act(self, view: View) -> int: ...


class _FunctionAgent:
    def __init__(self, function: Callable[[View], int]) -> None:
        self.act = self.function = function
        plain = function.func if isinstance(function, functools.partial) else function
        is_wrapper = hasattr(plain, "__wrapped__")  # as from functools.cache
        # With no object behind it, it can remember nothing, so it serves all games.
        self._is_function = not inspect.ismethod(plain) and (
            inspect.isfunction(plain) or is_wrapper
        )


class _ViewsOnlyAgent:
    def __init__(self, agent: Any) -> None:
        self.wrapped = agent
        self.act_views = agent.act_views

    def act(self, view: View) -> int:
        return int(self.act_views([view])[0])


def make_agent(spec: Any, seed: int | None = None) -> Agent:
    """An agent from any of these:

    - a name from `agent_names`;
    - the path of saved weights, or of a training run's folder;
    - ``"package.module:Thing"`` or ``"file.py:Thing"``, which runs that code;
    - ``"sb3:model.zip"`` or ``"torch:runs/mine"``, which unpickle a trained network;
    - ``"lbr:AGENT"`` or ``"search:AGENT"``, which search with another agent;
    - a class, an object with a method of `Agent`, a torch module, or a function of a view.

    A class gets `seed` if its constructor has a parameter of that name. A `@strategy` is
    copied with that seed.
    """
    spec = AgentSpec.parse(spec)
    thing = spec.source
    if is_factory(thing):
        with spec.working():
            thing = thing(seed=seed) if _wants_seed(thing) else thing()
    elif seed is not None and is_reseeded(thing):
        thing = thing.with_seed(seed)
    methods = {name for name in _AGENT_METHODS if callable(getattr(thing, name, None))}
    if "probabilities_batch" in methods and "act_batch" not in methods:
        return WrappedPolicy(thing, seed)
    if "act" in methods:
        agent: Agent = thing
        return agent
    if "act_batch" in methods:
        return WrappedAgent(thing)
    if "act_views" in methods:
        return _ViewsOnlyAgent(thing)
    if callable(thing) and hasattr(thing, "state_dict"):
        from .recurrent_policy import RecurrentPolicy, is_recurrent
        from .torch_policy import TorchPolicy

        return (RecurrentPolicy if is_recurrent(thing) else TorchPolicy)(thing, seed=seed)
    if callable(thing):
        return _FunctionAgent(thing)
    raise TypeError(
        f"{spec.given!r} is no agent: it needs act(view), or to be a function of a view"
    )


def is_factory(thing: Any) -> bool:
    return isinstance(thing.func if isinstance(thing, functools.partial) else thing, type)


def is_reseeded(agent: Any) -> bool:
    """Whether it is one of our agents with ``with_seed``."""
    return hasattr(type(agent), "_is_reseeded")


def _wants_seed(factory: Any) -> bool:
    if isinstance(factory, functools.partial) and "seed" in factory.keywords:
        return False
    try:
        return "seed" in inspect.signature(factory).parameters
    except ValueError:  # a class written in C may have no signature
        return False
