"""A batch of games with agents in its seats: what the environments and the arena share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from .._kernel import batch
from .._kernel.machine.interrupts import came_from_interrupt
from .._kernel.rules.playout import IllegalPolicyMove
from .._kernel.rules.state import NONE
from .._state.errors import AgentError, action_number, refusal
from .._state.observers import Observer
from .._state.packed_views import pack_views
from .._state.rows import FIRST_LOG, aligned_zeros, blank_row, dtype_for, empty_log, longer_log
from ..game import Game
from ..rules import Rules
from ..view import View, unpack_view
from .agent_loading import agent_label, resolve_agent
from .agent_making import make_agent
from .batched_agents import observer_for, wants_info
from .compiled_agent import bind, is_compiled

MAX_BYTES = 8 * 2**30
_VIEWS_AT_ONCE = 64  # so that they stay in the processor's cache
_INT64 = np.dtype(np.int64)


class Batch:
    """Games with the same rules and the same line-up.

    `lineup` has an entry a place, counted upward from the learner's seat: anything that
    `make_agent` takes, or None for the caller. Equal entries share one agent. Moves are logged
    only if `record` asks for it or a Python agent may read them.
    """

    def __init__(
        self,
        rules: Rules,
        games: int,
        lineup: Sequence[Any],
        record: bool,
        plans: np.ndarray | None = None,
        callers_observer: Observer | None = None,
    ) -> None:
        row_bytes = dtype_for(rules).itemsize
        self._callers_observer = callers_observer
        self._wishes: dict[int, tuple[Observer, bool, Any]] = {}  # of the batched agents
        if games * (row_bytes + (callers_observer or Observer(rules)).nbytes) > MAX_BYTES:
            raise ValueError(f"{games:,} games with these rules need more than the limit of 8 GiB")
        self.rules, self.lineup = rules, list(lineup)
        self.plans = np.zeros(1, batch.PLAN) if plans is None else plans
        self._factories = {_key(spec): resolve_agent(spec) for spec in lineup if spec is not None}
        self._agents = {key: make_agent(made, 0) for key, made in self._factories.items()}
        self._bind()
        reads_history = any(
            observer_for(agent, rules).history if hasattr(agent, "act_batch") else True
            for agent in self._agents.values()
            if not is_compiled(agent)
        )
        self.rows = aligned_zeros((games, row_bytes), np.uint8)
        self.rows[:] = blank_row(rules)
        self.states["keeps_whole_log"] = record
        agents: list[Any] = [None if spec is None else self._agents[_key(spec)] for spec in lineup]
        observed = record or any(not is_compiled(agent) or agent._observes for agent in agents)
        self.states["unobserved"] = not observed
        self.logs = empty_log(games, 0)
        if record or reads_history:
            self.keep_history()
        self.episodes = np.zeros(games, batch.EPISODE)

    @property
    def states(self) -> np.ndarray:
        """The games' fields by name."""
        return self.rows.view(dtype_for(self.rules))[:, 0]

    def game(self, index: int) -> Game:
        return Game._in_batch(self.rules, self.rows, self.logs, index)

    def keep_history(self) -> None:
        """Log each round's moves from the next deal on, whoever plays."""
        if self.logs.shape[1] == 0:
            self.logs = empty_log(len(self.rows), FIRST_LOG)

    def reserve_log(self, moves: int) -> None:
        """Make room for so many moves in each game's log, if logs are kept."""
        while 0 < self.logs.shape[1] < moves:
            if 2 * self.logs.nbytes > MAX_BYTES:
                raise ValueError("the logs of these games need more than the limit of 8 GiB")
            self.logs = longer_log(self.logs)

    def seed_agents(self, seed: int) -> None:
        """Make the Python agents that were given as classes or names afresh, from `seed`."""
        self._wishes.clear()
        for number, (key, factory) in enumerate(self._factories.items()):
            if not is_compiled(self._agents[key]):
                own_seed = np.random.SeedSequence(seed, spawn_key=(number,)).generate_state(1)[0]
                self._agents[key] = make_agent(factory, int(own_seed))

    def packed_views(self, indices: np.ndarray) -> list[bytes]:
        """For `views_from`: what the seat on turn knows, in each of these games."""
        return pack_views(self.rows, self.logs, indices, self._seats_on_turn(indices))

    def views(self, indices: np.ndarray) -> Iterator[View]:
        """The view of the seat on turn in each of these games, made when it is needed."""
        for first in range(0, len(indices), _VIEWS_AT_ONCE):
            yield from views_from(
                self.rules, self.packed_views(indices[first : first + _VIEWS_AT_ONCE])
            )

    def _seats_on_turn(self, indices: np.ndarray) -> np.ndarray:
        seats: np.ndarray = self.states["current_player"][indices].astype(np.int64)
        return seats

    def run_kernel(self, kernel: Callable[..., Any], *arguments: Any) -> Any:
        """Call a kernel that plays these games. A compiled policy's fault is an `AgentError`."""
        try:
            return kernel(*arguments)
        except Exception as error:
            self.raise_fault(error)

    def raise_fault(self, error: BaseException, agent: Any = None) -> NoReturn:
        """Raise what came out of a kernel, as an `AgentError` if a policy raised it."""
        fault = self._fault_of_policy(error, agent)
        self.episodes["pause"] = batch.READY
        if fault is None:
            raise error
        raise fault from error.__cause__ or error

    def _fault_of_policy(self, error: BaseException, agent: Any) -> AgentError | None:
        playing = np.flatnonzero(self.episodes["pause"] == batch.PLAYING)
        if len(playing) == 0 or not isinstance(error, Exception) or came_from_interrupt(error):
            return None
        index = int(playing[0])
        name = self.name_on_turn(index) if agent is None else agent_label(agent)
        if isinstance(error, AgentError):
            return AgentError(str(error), self.game(index))
        if isinstance(error, IllegalPolicyMove):
            action = int(self.states["refused_action"][index])
            return self._fault(name, index, str(refusal(self.game(index), action)))
        return self._fault(name, index, f"{type(error).__name__}: {error}")

    def name_on_turn(self, index: int) -> str:
        place = self.states["current_player"][index] - self.episodes["learner"][index]
        return agent_label(self.lineup[place % self.rules.players])

    def answer_pauses(self) -> np.ndarray:
        """Give every paused game what it waits for. Returns the actions to resume with."""
        pauses = self.episodes["pause"]
        if (pauses == batch.NEVER_ON_TURN).any():
            raise RuntimeError(
                f"{batch.MAX_DEALS:,} games in a row ended before the learner's first turn; "
                "raise initial_cards or max_turns, or change the seat"
            )
        if (pauses == batch.NEEDS_LOG).any():
            self.reserve_log(self.logs.shape[1] + 1)
        actions = np.full(len(pauses), NONE, np.int64)
        waiting = np.flatnonzero(pauses == batch.NEEDS_AGENT)
        seats = self.states["current_player"][waiting].astype(np.int64)
        places = (seats - self.episodes["learner"][waiting]) % self.rules.players
        for key, agent in self._agents.items():
            is_agent = np.array([spec is not None and _key(spec) == key for spec in self.lineup])
            indices = waiting[is_agent[places]]
            if len(indices):
                name = agent_label(self.lineup[is_agent.argmax()])
                actions[indices] = self.ask(agent, name, indices)
        return actions

    def ask(self, agent: Any, name: str, indices: np.ndarray) -> Any:
        """A Python agent's legal action in each of these games, or an `AgentError`."""
        if hasattr(agent, "act_batch"):
            return self._checked_answer(
                agent.act_batch, self.question_for(agent, indices), name, indices
            )
        if hasattr(agent, "act_views"):
            views = list(self.views(indices))
            return self._checked_answer(agent.act_views, (views,), name, indices)
        return self._ask_in_turn(agent, name, indices)

    def _ask_in_turn(self, agent: Any, name: str, indices: np.ndarray) -> list[int]:
        legal_sets, actions = self.states["legal"][indices].tolist(), []
        for index, view, legal in zip(
            indices.tolist(), self.views(indices), legal_sets, strict=True
        ):
            try:
                action = agent.act(view)
                if type(action) is not int:
                    action = action_number(action)
            except (Exception, SystemExit) as error:
                raise self._fault(name, index, f"{type(error).__name__}: {error}") from error
            if action < 0 or not legal >> action & 1:
                raise self._fault(name, index, str(refusal(view, action)))
            actions.append(action)
        return actions

    def question_for(self, agent: Any, indices: np.ndarray) -> tuple[Any, ...]:
        """The arguments of the agent's ``act_batch``, for the seats on turn in these games."""
        if id(agent) not in self._wishes:  # the agent is kept too, so that its id stays its own
            self._wishes[id(agent)] = observer_for(agent, self.rules), wants_info(agent), agent
        observer, needs_info, _ = self._wishes[id(agent)]
        seats = self._seats_on_turn(indices)
        question = observer.observe(self.rows, self.logs, indices, seats)
        if not needs_info:
            return question
        asked = self.episodes["asked"][indices]
        self.episodes["asked"][indices] = asked | 1 << seats
        return *question, {
            "game": indices.copy(),
            "seat": seats,
            "new_game": asked >> seats & 1 == 0,
        }

    def _checked_answer(
        self, act: Callable[..., Any], question: tuple[Any, ...], name: str, indices: np.ndarray
    ) -> np.ndarray:
        try:
            actions = action_array(act(*question), len(indices))
        except (Exception, SystemExit) as error:
            raise self._fault(name, indices[0], f"{type(error).__name__}: {error}") from error
        allowed = self.states["legal"][indices] >> actions.clip(0, 63) & (actions >= 0)
        if not allowed.all():
            first = allowed.argmin()
            reason = refusal(self.game(indices[first]), int(actions[first]))
            raise self._fault(name, indices[first], str(reason))
        return actions

    def _fault(self, name: str, index: int, reason: str) -> AgentError:
        return AgentError(f"agent {name} failed: {reason}", self.game(index))

    def _bind(self) -> None:
        """Write the agents' addresses into the plan. They hold only within this process."""
        plan = self.plans[0]
        if self._callers_observer is not None:
            plan["encoder"] = self._callers_observer.encoder
        self._bound = {
            key: bind(agent, self.rules)
            for key, agent in self._agents.items()
            if is_compiled(agent)
        }
        for place, spec in enumerate(self.lineup):
            if spec is not None and _key(spec) in self._bound:
                plan["policies"][place], parameters = self._bound[_key(spec)]
                plan["parameters"][place] = parameters.ctypes.data
            else:
                plan["policies"][place] = batch.CALLER if spec is None else batch.PYTHON_AGENT

    def __getstate__(self) -> dict[str, Any]:
        keys = [None if spec is None else _key(spec) for spec in self.lineup]
        return {**self.__dict__, "_bound": keys, "_wishes": {}}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self.__dict__.update(saved)
        # Unpickled arrays may lie in shared read-only memory, and kernels write by address.
        self.rows = aligned_zeros(saved["rows"].shape, np.uint8)
        self.rows[:] = saved["rows"]
        self.logs, self.plans = self.logs.copy(), self.plans.copy()
        self.episodes = self.episodes.copy()
        renamed = {old: _key(spec) for old, spec in zip(saved["_bound"], self.lineup, strict=True)}
        self._factories = {renamed[key]: made for key, made in self._factories.items()}
        self._agents = {renamed[key]: agent for key, agent in self._agents.items()}
        self._bind()


def views_from(rules: Rules, packed_views: Iterable[bytes]) -> Iterator[View]:
    make_game = Game._continuing
    return (unpack_view(rules, packed, make_game) for packed in packed_views)


def _key(spec: Any) -> Any:
    return spec if isinstance(spec, str) else id(spec)


def action_array(actions: Any, count: int) -> np.ndarray:
    """`count` actions as the kernels take them, or an error that says what is wrong."""
    array = np.asarray(actions)
    if array.dtype is _INT64 and array.shape == (count,) and array.flags.carray:
        return array
    if array.shape != (count,):
        raise ValueError(f"expected actions of shape ({count},), one a game, not {array.shape}")
    if array.dtype.kind not in "iu":
        raise TypeError(f"actions must be integers, not {array.dtype}")
    return array.astype(np.int64)  # a copy, and so contiguous, aligned and writable


def batch_of(env: Any) -> Any:
    """The games behind one of our environments."""
    return env._batch
