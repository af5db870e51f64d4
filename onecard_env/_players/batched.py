"""Agents that are asked about many games at once, through arrays of observations."""

import copy
import inspect
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from .._kernel.policies import find_drawn_actions, normalise
from .._state.errors import action_array
from .._state.observers import OPTIONS, ObservationEncoder, in_real_cards
from .._support.seeding import seed_word
from .._support.validation import refuse_unknown
from ..rules import Rules
from ..view import View
from .compiled import require_turn


class BatchedAgent:
    """A base that answers a single view by the subclass's ``act_batch``."""

    act_batch: Callable[..., Any]

    def act(self, view: View) -> int:
        """It is asked as about game 0, which is new if the seat has not yet moved in it."""
        require_turn(view)
        encoder = encoder_for(self, view.rules)
        arguments: list[Any] = [*view._observe(encoder)]
        if wants_info(self.act_batch):
            arguments.append(_info_of(view))
        actions = action_array(self.act_batch(*arguments), 1)
        if encoder.canonical:
            actions = in_real_cards(actions, view.real_actions(canonical=encoder.canonical)[None])
        return int(actions[0])


class MixedPlay:
    """A base for an agent with a generator, which `make_agent` gives its seed."""

    _is_reseeded = True
    _rng: np.random.Generator

    def with_seed(self, seed: int | None) -> Self:
        """The same agent, with a generator of its own."""
        twin = copy.copy(self)
        twin._rng = np.random.default_rng(int(seed_word(seed)))
        return twin


class WrappedAgent(BatchedAgent):
    """Gives `act` to an object that has only ``act_batch``."""

    def __init__(self, agent: Any) -> None:
        self.wrapped = agent
        self.act_batch = agent.act_batch
        self.observation_options = getattr(agent, "observation_options", None)


class WrappedPolicy(BatchedAgent, MixedPlay):
    """Plays by an object's ``probabilities_batch``."""

    def __init__(self, policy: Any, seed: int | None) -> None:
        self.wrapped = policy
        self.observation_options = getattr(policy, "observation_options", None)
        self._skips_forced = not wants_info(policy.probabilities_batch)
        self._rng = np.random.default_rng(int(seed_word(seed)))

    @property
    def act_batch(self) -> Callable[..., np.ndarray]:  # type: ignore[override]
        """It takes the same arguments as the policy."""
        return self._draw_without_info if self._skips_forced else self._draw

    def _draw_without_info(self, observations: Any, masks: np.ndarray) -> np.ndarray:
        return self._draw(observations, masks, None)

    def _draw(self, observations: Any, masks: np.ndarray, info: Any) -> np.ndarray:
        arguments = [observations, masks.copy(), *([] if info is None else [info])]
        probabilities = checked_probabilities(self.wrapped.probabilities_batch(*arguments), masks)
        return draw_actions(probabilities, self._rng.random(len(masks)))


def draw_actions(probabilities: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """``[batch]`` actions, from ``[batch, actions]`` probabilities and random numbers below 1."""
    actions = np.empty(len(fractions), np.int64)
    find_drawn_actions(probabilities, fractions, actions)
    return actions


def checked_probabilities(answer: Any, masks: np.ndarray) -> np.ndarray:
    """``[batch, actions]`` of float64, each row adding up to 1, from what an agent gave."""
    if hasattr(answer, "detach"):  # a tensor, perhaps on a GPU
        answer = answer.detach().cpu().double().numpy()
    probabilities = np.array(answer, np.float64, order="C")
    if probabilities.shape != masks.shape or not normalise(probabilities, masks):
        raise ValueError(
            f"it must give {masks.shape[1]} probabilities for each decision, "
            "which add up to 1 and are 0 for illegal actions"
        )
    return probabilities


def encoder_for(agent: Any, rules: Rules) -> ObservationEncoder:
    """The form that its ``observation_options`` choose; by default the environments' own."""
    options = getattr(agent, "observation_options", None) or {}
    if not isinstance(options, Mapping):
        raise TypeError(f"observation_options must be a dict, not {options!r}")
    refuse_unknown(options, OPTIONS, "observation_options")
    return ObservationEncoder(rules, **options)


def wants_info(method: Callable[..., Any]) -> bool:
    """Whether a batched method cannot be called without a third argument."""
    try:
        inspect.signature(method).bind(None, None)
    except ValueError:  # a function written in C may have no signature
        return False
    except TypeError:
        return True
    return False


def _info_of(view: View) -> dict[str, np.ndarray]:
    has_moved = any(event.seat == view.seat and event.kind != "cut" for event in view.history)
    facts = {"game": 0, "seat": view.seat, "new_game": view.round == 1 and not has_moved}
    return {name: np.array([value]) for name, value in facts.items()}
