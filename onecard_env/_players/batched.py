"""What an agent with ``act_batch`` asks to be given."""

import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from .._state.observers import ObservationEncoder
from .._support.validation import refuse_unknown
from ..rules import Rules

if TYPE_CHECKING:
    from ..view import View


def observer_for(agent: Any, rules: Rules) -> ObservationEncoder:
    """The form that its ``observation_options`` choose; by default the environments' own."""
    options = getattr(agent, "observation_options", None) or {}
    if not isinstance(options, Mapping):
        raise TypeError(f"observation_options must be a dict, not {options!r}")
    refuse_unknown(options, ("observation", "history"), "observation_options")
    return ObservationEncoder(rules, **options)


def wants_info(agent: Any) -> bool:
    """Whether ``act_batch`` cannot be called without a third argument."""
    try:
        inspect.signature(agent.act_batch).bind(None, None)
    except ValueError:  # a function written in C may have no signature
        return False
    except TypeError:
        return True
    return False


def act_on_view(agent: Any, view: "View") -> int:
    """Ask about one view, as game 0. The game is new if the seat has not yet moved in it."""
    observer = observer_for(agent, view.rules)
    observation: Any = view.observation(observer.kind, history=observer.history)
    if observer.history:
        question = [{name: part[None] for name, part in observation.items()}]
    else:
        question = [observation[None]]
    question.append(view.action_mask()[None])  # type: ignore[arg-type]
    if wants_info(agent):
        has_moved = any(event.seat == view.seat and event.kind != "cut" for event in view.history)
        facts = {"game": 0, "seat": view.seat, "new_game": view.round == 1 and not has_moved}
        question.append({name: np.array([value]) for name, value in facts.items()})
    return int(agent.act_batch(*question)[0])
