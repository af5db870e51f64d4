"""A batch of games with agents in its seats: what the environments and the arena share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .._kernel import batch
from .._kernel.machine.interrupts import came_from_interrupt
from .._kernel.rules.playout import IllegalPolicyMove
from .._kernel.rules.state import NONE
from .._state.errors import AgentError, refusal
from .._state.packed_views import pack_views
from .._state.rows import FIRST_LOG, aligned_zeros, blank_row, dtype_for, empty_log, longer_log
from ..game import Game
from ..rules import Rules
from .compiled import WatchedParameters, bind
from .player import Fault, Player, Question

MAX_BYTES = 8 * 2**30
ASK_AGAIN = NONE  # in place of an action: the seat has a new agent, which makes the move
_VIEWS_AT_ONCE = 64  # so that they stay in the processor's cache


class Results(NamedTuple):
    """By game and place in the line-up."""

    wins: np.ndarray  # 1/k for each of k winners
    scores: np.ndarray
    truncated: np.ndarray  # by game


class Runner:
    """Games with the same rules, each with a line-up from the same `members`.

    `lineups` has a member's number for each game and place, or NONE for the caller. Places count
    upward from the learner's seat. Every game starts with `agents` as its line-up: each is a
    `Player`, anything that `make_agent` takes, or None for the caller. Equal entries are one
    member. Moves are logged only if `record` asks for it or a Python agent may read them.
    """

    def __init__(
        self, rules: Rules, games: int, agents: Sequence[Any], record: bool, extra_bytes: int = 0
    ) -> None:
        row_bytes = dtype_for(rules).itemsize
        if games * (row_bytes + extra_bytes) > MAX_BYTES:
            raise ValueError(f"{games:,} games with these rules need more than the limit of 8 GiB")
        self.rules, self.record = rules, record
        keys = [spec if isinstance(spec, str) else id(spec) for spec in agents]
        specs = {key: spec for key, spec in zip(keys, agents, strict=True) if spec is not None}
        self.members = [
            spec if isinstance(spec, Player) else Player(spec, rules) for spec in specs.values()
        ]
        self.rows = aligned_zeros((games, row_bytes), np.uint8)
        self.rows[:] = blank_row(rules)
        self.plans, self.episodes = np.zeros(1, batch.ENV_CONFIG), np.zeros(games, batch.EPISODE)
        self.lineups = np.zeros((games, rules.players), batch.PLACE["member"])
        self._edges = np.zeros(len(self.members))
        self._bind()
        self.states["keeps_whole_log"] = record
        self.logs = empty_log(games, 0)
        if record or any(member.form.reads_history for member in self.members):
            self.keep_history()
        numbers = dict(zip(specs, range(len(specs)), strict=True))
        lineup = np.resize([numbers.get(key, NONE) for key in keys], rules.players)
        self.seat(np.broadcast_to(lineup, self.lineups.shape))

    def _bind(self) -> None:
        """Make what holds only within this process: the addresses that the kernels follow."""
        self.states = self.rows.view(dtype_for(self.rules))[:, 0]  # the games' fields by name
        self._parameters = []  # kept alive
        table = [
            (batch.CALLER, 0, 0, True, False)
        ]  # before the first member, so its number is NONE
        for member in self.members:
            if member.form.method == "compiled":
                policy, parameters = bind(member.agent, self.rules)
                self._parameters.append(parameters)
                if isinstance(parameters, WatchedParameters) and not member.has_played:
                    parameters.begin_run()
                member.has_played = True
                table.append((policy, parameters.ctypes.data, 0, member.agent._observes, False))
            else:
                table.append((batch.PYTHON_AGENT, 0, 0, True, member.form.skips_forced))
        self.watched = [each for each in self._parameters if isinstance(each, WatchedParameters)]
        self._table = np.array(table, batch.MEMBER)
        self._table["edge"][1:] = self._edges
        self.plans["members"] = self._table.ctypes.data + batch.MEMBER.itemsize
        self.plans["lineups"] = self.lineups.ctypes.data

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self.__dict__.update(saved)
        # Unpickled arrays may lie in shared read-only memory, and kernels write by address.
        self.rows = aligned_zeros(saved["rows"].shape, np.uint8)
        self.rows[:] = saved["rows"]
        for name in ("logs", "plans", "episodes", "lineups"):
            setattr(self, name, saved[name].copy())
        self._bind()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | dict.fromkeys(("states", "_parameters", "watched", "_table"))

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

    def seat(self, lineups: np.ndarray) -> None:
        """Put member ``lineups[i, place]`` in each place of game i, before it is dealt."""
        self.lineups[: len(lineups)] = lineups
        observes = self._table["observes"] | self.record
        self.states["unobserved"][: len(lineups)] = ~observes[lineups + 1].any(1)

    def draw_from(self, members: list[Player], weights: np.ndarray) -> None:
        """From the next deal on, draw every place but the learner's from these members."""
        totals = np.cumsum(weights / weights.max())
        self._edges = totals / totals[-1]
        if members != self.members:
            self.members = members
            self._bind()
        self._table["edge"][1:], self.plans["pool_size"] = self._edges, len(members)

    def place_on_turn(self, indices: Any) -> Any:
        seats = self.states["current_player"][indices]
        return (seats - self.episodes["learner"][indices]) % self.rules.players

    def play(self, seeds: np.ndarray, first_seats: np.ndarray) -> Results:
        """Play ``Game(rules, seeds[i])`` to its end, with place 0 in seat ``first_seats[i]``.

        Every place needs a member.
        """
        count, players = len(seeds), self.rules.players
        if count > len(self.rows) or ((first_seats < 0) | (first_seats >= players)).any():
            raise ValueError("the matches do not fit this batch")
        self.episodes["pause"] = batch.READY
        self.episodes["next_seed"][:count] = seeds
        self.episodes["learner"][:count] = first_seats
        wins, scores = np.empty((count, players)), np.empty((count, players), np.int64)
        actions, resume = np.zeros(count, np.int64), False
        while self.run_kernel(
            batch.run_matches,
            *(resume, self.rows, self.logs, self.plans, self.episodes, actions, wins, scores),
        ):
            actions, resume = self.answer_pauses()[:count], True
        return Results(wins, scores, self.states["truncated"][:count].copy())

    def run_kernel(self, kernel: Callable[..., Any], *arguments: Any) -> Any:
        """Call a kernel that plays these games. A compiled policy's fault is an `AgentError`."""
        for parameters in self.watched:
            parameters.notice_changes()
        try:
            return kernel(*arguments)
        except Exception as error:
            self.raise_fault(error)

    def raise_fault(self, error: BaseException, name: str | None = None) -> NoReturn:
        """Raise what came out of a kernel, as an `AgentError` if a policy raised it."""
        playing = np.flatnonzero(self.episodes["pause"] == batch.PLAYING)
        self.episodes["pause"] = batch.READY
        if len(playing) == 0 or not isinstance(error, Exception) or came_from_interrupt(error):
            raise error
        index, reason = int(playing[0]), f"{type(error).__name__}: {error}"
        if isinstance(error, AgentError):  # a @strategy words its own fault
            reason = str(error).split(" failed: ", 1)[-1]
        elif isinstance(error, IllegalPolicyMove):
            reason = str(refusal(self.game(index), int(self.states["refused_action"][index])))
        raise self.fault(index, reason, name) from error.__cause__ or error

    def fault(self, index: int, reason: str, name: str | None = None) -> AgentError:
        """The error for a fault in this game, by default of the member on turn."""
        name = name or self.members[self.lineups[index, self.place_on_turn(index)]].name
        return AgentError(f"agent {name} failed: {reason}", self.game(index))

    def answer_pauses(self) -> np.ndarray:
        """Give every paused game what it waits for. Returns the actions to resume with."""
        pauses = self.episodes["pause"]
        if (pauses == batch.NEEDS_LOG).any():
            self.reserve_log(self.logs.shape[1] + 1)
        waiting = np.flatnonzero(pauses == batch.NEEDS_AGENT)
        on_turn = self.lineups[waiting, self.place_on_turn(waiting)]
        numbers = sorted(set(on_turn.tolist()))
        groups = [waiting[on_turn == number] for number in numbers]
        actions = np.full(len(pauses), NONE, np.int64)
        for indices, answer in zip(groups, self.ask_each(numbers, groups), strict=True):
            actions[indices] = answer
        return actions

    def ask_each(self, numbers: list[int], groups: list[np.ndarray]) -> Iterable[Any]:
        """The actions of each of these members in its group of games."""
        return map(self.ask, numbers, groups)

    def ask(self, number: int, indices: np.ndarray) -> list[int]:
        """A Python member's legal action in each of these games, or an `AgentError`."""
        member, actions = self.members[number], []
        at_once = len(indices) if member.form.is_batched else _VIEWS_AT_ONCE
        for first in range(0, len(indices), at_once):
            try:
                actions += member.answer(self.question(member, indices[first : first + at_once]))
            except Fault as fault:
                raise self.fault(indices[first + fault.row], str(fault)) from fault.__cause__
        legal_sets = self.states["legal"][indices].tolist()
        for row, (action, legal) in enumerate(zip(actions, legal_sets, strict=True)):
            if action < 0 or not legal >> action & 1:
                raise self.fault(indices[row], str(refusal(self.game(indices[row]), action)))
        return actions

    def question(self, member: Player, indices: np.ndarray) -> Question:
        """What a member is told of these games, in which it is on turn."""
        form, seats = member.form, self.states["current_player"][indices].astype(np.int64)
        show: Any = pack_views if form.observer is None else form.observer.observe
        seen = show(self.rows, self.logs, indices, seats)
        if form.method != "act" and not form.wants_info:
            return Question(seen, {})
        asked = self.episodes["asked"][indices]
        self.episodes["asked"][indices] = asked | 1 << seats
        info = {"game": indices.copy(), "seat": seats, "new_game": asked >> seats & 1 == 0}
        # Half of the seat's own seed: the whole of it would give the game's seed away.
        seeds = self.states["seats"]["rng_seed"][indices, seats] >> np.uint64(32)
        return Question(seen, info, seeds.tolist())


def runner_of(env: Any) -> Any:
    """The games behind one of our environments."""
    return env._batch
