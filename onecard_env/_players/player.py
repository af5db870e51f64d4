"""One agent that serves many games and seats: what it must be shown, and how it is asked."""

import copy
import gc
import random
import sys
import types
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._state.errors import action_array, action_number
from .._state.observers import ObservationEncoder
from ..game import Game
from ..rules import Rules
from ..view import View, unpack_view
from .batched import observer_for, wants_info
from .compiled import CompiledAgent, is_compiled
from .making import is_factory, is_function, is_reseeded, is_strategy, make_agent
from .spec import agent_label, resolve_agent

_CODE = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType)
_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator, np.random.BitGenerator)


class Form(NamedTuple):
    """How an agent is asked: "compiled", "function", "act", "act_views" or "act_batch"."""

    method: str
    observer: ObservationEncoder | None = None  # for "act_batch"
    wants_info: bool = False
    skips_forced: bool = False  # one of ours, which is known to remember nothing

    @property
    def is_batched(self) -> bool:
        return self.method in ("act_views", "act_batch")

    @property
    def reads_history(self) -> bool:
        return self.method != "compiled" and (self.observer is None or self.observer.history > 0)


class Question(NamedTuple):
    """A row for each waiting game, with no more than the seat on turn may know."""

    seen: Any  # packed views, or for "act_batch" the observations and the masks
    info: dict[str, np.ndarray]  # "game", "seat" and "new_game", if the agent has a memory
    seeds: Sequence[int] = ()  # for "act": that of the seat in its game


class Fault(Exception):
    """The agent raised, or gave no action, in this row of a question."""

    def __init__(self, row: int, error: BaseException) -> None:
        super().__init__(f"{type(error).__name__}: {error}")
        self.row = row


class Player:
    """An agent in a batch, from anything that `make_agent` takes.

    An agent with `act` may remember its game, so each seat of each game gets its own: a class is
    called anew, and an object is copied. All other agents serve every game themselves.
    """

    def __init__(self, spec: Any, rules: Rules, name: str | None = None) -> None:
        self.name, self._rules = agent_label(spec) if name is None else name, rules
        self._source = resolve_agent(spec)
        self.agent: Any = make_agent(self._source, 0)
        self.form = _form_of(self.agent, rules)
        self.has_played = False  # a run may seat it in many batches
        self._instances: dict[tuple[int, int], Any] = {}  # by game and seat
        self._shared: list[Any] | None = None
        takes_seed = is_factory(self._source) or is_strategy(self._source)
        if self.form.method == "act" and not takes_seed:
            self._shared = _shared_parts(self.agent)
            try:
                _copy(self.agent, self._shared)
            except Exception as error:  # whatever the agent's own code raises
                raise ValueError(
                    f"agent {self.name} is copied for each game, but cannot be ({error}); "
                    "give its class or a function instead"
                ) from error

    def seed(self, seed: int) -> None:
        """Make a batched agent afresh, if it was given as a class or a name."""
        if self.form.is_batched:
            self.agent = make_agent(self._source, seed)

    def renewed(self, seed: int) -> "Player":
        """The member as it was before any game, with its own copy of each of its generators."""
        twin = copy.copy(self)
        twin._instances = {}
        if self.form.method == "compiled":  # to be asked move by move
            twin.agent, twin.form = make_agent(self._source, seed), Form("function")
        elif is_factory(self._source) or is_reseeded(self._source):
            twin.seed(seed)
        else:
            shared = _shared_parts(self.agent) if self._shared is None else self._shared
            memo = {id(part): part for part in shared if not _is_seeded_generator(part)}
            twin.agent = copy.deepcopy(self.agent, memo)
            twin._shared = [memo.get(id(part), part) for part in shared]
        return twin

    def answer(self, question: Question) -> list[int]:
        """An action for each row, which may be illegal. Raises `Fault`."""
        actions: list[int] = []
        try:
            if self.form.is_batched:
                return self.answer_together(question)
            for row in range(len(question.seen)):
                actions.append(self.answer_row(question, row))
        except (Exception, SystemExit) as error:
            raise Fault(len(actions), error) from error
        return actions

    def answer_row(self, question: Question, row: int) -> int:
        """The action of an agent that is not batched."""
        agent = self.agent if self.form.method == "function" else self._instance(question, row)
        action = agent.act(self.view_of(question.seen[row]))
        return action if type(action) is int else action_number(action)

    def answer_together(self, question: Question) -> list[int]:
        """The actions of a batched agent."""
        if self.form.method == "act_views":
            count = len(question.seen)
            answer = self.agent.act_views([self.view_of(packed) for packed in question.seen])
        else:
            count = len(question.seen[1])
            answer = self.agent.act_batch(*question.seen, *[question.info] * self.form.wants_info)
        actions: list[int] = action_array(answer, count).tolist()
        return actions

    def view_of(self, packed: bytes) -> View:
        return unpack_view(self._rules, packed, _make_game)

    def _instance(self, question: Question, row: int) -> Any:
        key = int(question.info["game"][row]), int(question.info["seat"][row])
        if question.info["new_game"][row] or key not in self._instances:
            if self._shared is None:
                self._instances[key] = make_agent(self._source, question.seeds[row])
            else:
                self._instances[key] = _copy(self.agent, self._shared)
        return self._instances[key]


_make_game = Game._continuing


def _form_of(agent: Any, rules: Rules) -> Form:
    if is_compiled(agent):
        return Form("compiled")
    if hasattr(agent, "act_batch"):
        skips_forced = getattr(agent, "_skips_forced", False)
        return Form("act_batch", observer_for(agent, rules), wants_info(agent), skips_forced)
    if hasattr(agent, "act_views"):
        return Form("act_views")
    return Form("function" if is_function(agent) else "act")


def _copy(thing: Any, shared: list[Any]) -> Any:
    return copy.deepcopy(thing, {id(part): part for part in shared})


def _is_seeded_generator(part: Any) -> bool:
    """An array among the shared parts is the generator of a compiled agent."""
    kinds = (*_GENERATORS, np.ndarray, getattr(sys.modules.get("torch"), "Generator", np.ndarray))
    return isinstance(part, kinds) and not isinstance(part, random.SystemRandom)


def _shared_parts(agent: Any) -> list[Any]:
    """What an object's copies have in common.

    Copies of a random generator would all draw the same numbers. Torch's parameters are large, and
    may go on learning. An attribute such as a lock or a connection cannot be copied at all.
    """
    torch = sys.modules.get("torch")
    kinds = (*_GENERATORS, torch.Generator, torch.nn.Parameter) if torch else _GENERATORS
    shared: list[Any] = []
    seen, waiting = set(), [agent]
    while waiting:
        part = waiting.pop()
        if id(part) not in seen and not isinstance(part, _CODE):
            seen.add(id(part))
            if isinstance(part, CompiledAgent):
                shared.append(part._rng)
            if isinstance(part, kinds):
                shared.append(part)
            else:
                waiting += gc.get_referents(part)
    owner = getattr(agent.act, "__self__", agent.act)  # behind a method or a callable object
    for attribute in getattr(owner, "__dict__", {}).values():
        try:
            _copy(attribute, [agent, owner, *shared])
        except Exception:  # whatever the attribute's own code raises
            shared.append(attribute)
    return shared
