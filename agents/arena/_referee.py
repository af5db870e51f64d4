"""Asking the entrants for their moves, and dealing with their faults."""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from onecard_env._play.batch import ASK_AGAIN, Batch
from onecard_env._play.members import Member
from onecard_env._state.errors import refusal
from onecard_env.agent import AgentError
from onecard_env.records import Record, RecordError

from ._activity import running
from ._isolation import Fault, IsolatedEntrant, LoadFailure
from ._settings import Settings

# An entrant is withdrawn when its faults, or its stalls, pass 5 and this share of its games.
_FREE_FAULTS, _FAULT_SHARE, _STALL_SHARE = 5, 0.25, 0.001
_NO_ACTION = 63  # a bit that no set of legal actions has


@dataclass
class Ledger:
    """How an entrant has behaved in some games. `games` counts from the start of the run."""

    games: int = 0
    moves: int = 0
    seconds: float = 0.0
    faults: int = 0
    stalls: int = 0  # timeouts and dead processes, which are among the faults
    first_fault: str | None = None
    record: Record | None = None  # of the game up to the first fault
    load_failure: str | None = None

    def add(self, later: "Ledger") -> None:
        self.games = later.games
        self.moves += later.moves
        self.seconds += later.seconds
        self.faults += later.faults
        self.stalls += later.stalls
        self.load_failure = self.load_failure or later.load_failure
        if self.first_fault is None:
            self.first_fault, self.record = later.first_fault, later.record

    @property
    def withdrawal(self) -> str | None:
        """The reason to withdraw the entrant, if there is one."""
        too_many_faults = self.faults > _FREE_FAULTS + _FAULT_SHARE * self.games
        too_many_stalls = self.stalls > _FREE_FAULTS + _STALL_SHARE * self.games
        if too_many_faults or too_many_stalls:
            return f"it kept failing: {self.first_fault}"
        return self.load_failure and f"it did not start: {self.load_failure}"


class Referee(Batch):
    """A batch whose agents may be `IsolatedEntrant`s. Under forfeits the last is the stand-in.

    `ledgers` has an entry for each isolated agent, by its number. `ask_map` is `map`, or a thread
    pool's, which lets several of those agents think at once.
    """

    def __init__(
        self,
        settings: Settings,
        games: int,
        agents: Sequence[Any],
        names: Sequence[str],
        record: bool,
        ledgers: Mapping[int, Ledger],
        ask_map: Callable[..., Iterable[Any]],
    ) -> None:
        self._settings, self._ledgers, self._ask_map = settings, ledgers, ask_map
        self._isolated = {number: agents[number] for number in ledgers}
        self._steps = [0]
        seated = [_likeness(each) if at in ledgers else each for at, each in enumerate(agents)]
        self.agents, self.names = agents, names
        members = [Member(each, settings.rules, names[at]) for at, each in enumerate(seated)]
        super().__init__(settings.rules, games, members, record)

    def seat(self, lineups: np.ndarray) -> None:
        super().seat(lineups)
        # By game and place. An entrant that is sure to be withdrawn forfeits without a fault.
        self.forfeits, self.faults = np.zeros((2, *lineups.shape), bool)
        self.moves_before_forfeit = np.zeros(lineups.shape, np.int64)

    def question(self, member: Member, indices: np.ndarray) -> Any:
        self._steps[0] += 1
        return super().question(member, indices)

    def ask_each(self, numbers: list[int], groups: list[np.ndarray]) -> Iterable[Any]:
        return (self._ask_map if len(numbers) > 1 else map)(self._ask_one, numbers, groups)

    def _ask_one(self, number: int, indices: np.ndarray) -> Any:
        if number in self._isolated:
            return self._ask_isolated(number, indices)
        with running(self.names[number]) as self._steps:
            return self.ask(number, indices)

    def _ask_isolated(self, number: int, indices: np.ndarray) -> np.ndarray:
        entrant, ledger = self._isolated[number], self._ledgers[number]
        actions, before = np.full(len(indices), ASK_AGAIN), entrant.seconds
        try:
            if not ledger.withdrawal:
                question = self._question(number, indices)
                for rows, answers, faults in entrant.answers(question, len(indices)):
                    actions[rows] = self._judged(number, indices[rows], answers, faults)
                    if ledger.withdrawal:
                        break
        except LoadFailure as failure:
            if not self._settings.forfeits:
                raise
            ledger.load_failure = failure.reason
        ledger.seconds += entrant.seconds - before
        for index in indices[actions == ASK_AGAIN]:
            place = self.place_on_turn(index)
            self.forfeits[index, place] = True
            self.moves_before_forfeit[index, place] = self.states["logged"][index]
            self.lineups[index, place] = len(self.agents) - 1
        return actions

    def _question(self, number: int, indices: np.ndarray) -> Callable[[slice], tuple[Any, ...]]:
        """What to send to an agent for some of these games: only what its seats may know."""
        member = self.members[number]

        def question(rows: slice) -> tuple[Any, ...]:
            seen, info, _ = self.question(member, indices[rows])
            return (seen,) if member.form.observer is None else (*seen, *[info] * bool(info))

        return question

    def _judged(
        self, number: int, indices: np.ndarray, answers: np.ndarray, faults: dict[int, Fault]
    ) -> np.ndarray:
        """The legal answers as actions, and `ASK_AGAIN` for the others."""
        ledger = self._ledgers[number]
        ledger.moves += len(indices)
        actions = np.where((answers >= 0) & (answers < _NO_ACTION), answers, _NO_ACTION).astype(int)
        is_legal = self.states["legal"][indices] >> actions & 1 == 1
        if not faults and is_legal.all():
            return actions
        is_legal[[row for row in faults if row < len(indices)]] = False
        for row in np.flatnonzero(~is_legal).tolist():
            index, fault = indices[row], faults.get(row)
            self.faults[index, self.place_on_turn(index)] = True
            ledger.faults += 1
            ledger.stalls += fault is not None and fault.is_stall
            if ledger.first_fault is None:
                game = self.game(index)
                reason = fault.reason if fault else str(refusal(game, int(answers[row])))
                if not self._settings.forfeits:
                    raise AgentError(f"agent {self.names[number]} failed: {reason}", game)
                ledger.first_fault = reason
                with contextlib.suppress(RecordError):
                    ledger.record = Record.from_game(game)
        return np.where(is_legal, actions, ASK_AGAIN)


def _likeness(entrant: IsolatedEntrant) -> Any:
    """An agent that a batch would ask in the same way as this one. It is never called."""
    if entrant.form.get("method") != "act_batch":
        return SimpleNamespace(act=lambda view: ASK_AGAIN)
    likeness = SimpleNamespace(observation_options=entrant.form["options"])
    if entrant.form["wants_info"]:
        likeness.act_batch = lambda observations, masks, info: ASK_AGAIN
    else:
        likeness.act_batch = lambda observations, masks: ASK_AGAIN
    return likeness
