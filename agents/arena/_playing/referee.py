"""Playing a batch of games: asking the entrants, dealing with their faults, and measuring."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from onecard_env._inference.estimator import FinishedGames, estimate_win_shares
from onecard_env._players.counts import take_counts
from onecard_env._players.player import Player, illegal_moves
from onecard_env._players.registry import BundledName
from onecard_env._players.requests import Request
from onecard_env._players.runner import ASK_AGAIN, Runner
from onecard_env.agent import AgentError
from onecard_env.records import Record, RecordError
from onecard_env.rules import Rules

from .entrants import LoadFailure
from .generators import Generators, seed_generators

STAND_IN = BundledName("heuristic")
MAX_ROWS = 256  # in one request to a remote member that decides them in turn
_ROWS_A_TIMED_CALL = 32  # for a batched agent, whose call may take the move time for each row
# An entrant is withdrawn when its faults, or its stalls, pass 5 and this share of its games.
_FREE_FAULTS = 5
_FAULT_SHARE = 0.25
_STALL_SHARE = 0.001

# What is measured of an entrant in a game. WIN is the chosen estimator's figure, and LEAD is that
# less an equal share. SAME is 1 if the advantage estimator found no move that made a difference.
WIN, PLAIN_WIN, LEAD, SCORE, TRUNCATED, FAULT, SAME = range(7)
MEASURES = 7


@dataclass(frozen=True)
class ArenaSettings:
    rules: Rules
    seed: int
    playouts: int | None = None  # of the advantage estimator; None for the plain one
    move_time: float | None = None
    forfeits: bool = False
    memory_limit: float | None = None  # GiB for a worker; a move time and forfeits imply one
    networks: frozenset[int] = frozenset()  # the entrants that are quick only in large batches
    pool: tuple[float, ...] = ()  # the chances of the last entrants, if they form a pool

    @property
    def is_strict(self) -> bool:
        """Whether each agent with a user's code is asked move by move, in a worker."""
        return self.memory_limit is not None


class Games(NamedTuple):
    """By game: the member in each place, the deal's seed, and the seat of place 0."""

    lineups: np.ndarray
    seeds: np.ndarray
    first_seats: np.ndarray


class Answers(NamedTuple):
    """The actions for a request's first rows. A `fault` is in the next row, or a batch's all."""

    actions: list[int]
    seconds: float
    fault: str | None = None
    is_stall: bool = False  # a timeout or a dead process, which costs the run time
    counts: dict[str, int] | None = None


class RemotePlayer(Player):
    """Stands for a member in another process."""

    def start(self, seed: int) -> None:
        """Make the agent afresh, and seed the global generators. Raises `LoadFailure`."""
        raise NotImplementedError

    def attempt(self, request: Request) -> Answers:
        raise NotImplementedError

    def play(
        self, members: Sequence[Player], seeds: Sequence[int], games: Games
    ) -> tuple[np.ndarray, Counter[str]]:
        """`Referee.measure` in the other process, with its counts. All others are compiled."""
        raise NotImplementedError

    def estimate(self, games: FinishedGames, playouts: int) -> np.ndarray:
        """`estimate_win_shares` in the other process, with this player as the opponent."""
        raise NotImplementedError


@dataclass
class FaultLog:
    """How an entrant has behaved in some games. `games` counts from the start of the run."""

    games: int = 0
    moves: int = 0
    seconds: float = 0.0
    faults: int = 0
    stalls: int = 0  # timeouts and dead processes, which are among the faults
    first_fault: str | None = None
    record: Record | None = None  # of the game up to the first fault
    load_failure: str | None = None
    counts: Counter[str] = field(default_factory=Counter)  # of what the agent itself reports

    def add(self, later: "FaultLog") -> None:
        self.games = later.games
        self.moves += later.moves
        self.seconds += later.seconds
        self.faults += later.faults
        self.stalls += later.stalls
        self.counts.update(later.counts)
        self.load_failure = self.load_failure or later.load_failure
        if self.first_fault is None:
            self.first_fault = later.first_fault
            self.record = later.record

    @property
    def withdrawal(self) -> str | None:
        """The reason to withdraw the entrant, if there is one."""
        too_many_faults = self.faults > _FREE_FAULTS + _FAULT_SHARE * self.games
        too_many_stalls = self.stalls > _FREE_FAULTS + _STALL_SHARE * self.games
        if too_many_faults or too_many_stalls:
            return f"it kept failing: {self.first_fault}"
        return self.load_failure and f"it did not start: {self.load_failure}"


class Referee(Runner):
    """A batch whose members may be remote. Under forfeits a last member, the stand-in, is added.

    `fault_logs` has an entry for each member. `ask_map` is `map`, or a thread pool's, which lets
    several remote members think at once.
    """

    def __init__(
        self,
        settings: ArenaSettings,
        games: int,
        members: Sequence[Player],
        fault_logs: Sequence[FaultLog] = (),
        ask_map: Callable[..., Iterable[Any]] = map,
        record: bool = False,
    ) -> None:
        self._settings = settings
        self._fault_logs = fault_logs or [FaultLog() for _ in members]
        self._ask_map = ask_map
        self._entered = list(members)
        self._generators = Generators()
        record |= settings.playouts is not None
        record |= any(not member.is_compiled for member in members)
        stand_ins = [Player(STAND_IN, settings.rules)] if settings.forfeits else []
        super().__init__(settings.rules, games, [*members, *stand_ins], record)

    def measure(self, seeds: Sequence[int], games: Games) -> np.ndarray:
        """Play with each Python agent made afresh from its seed. By measure, game and place."""
        self.seat(games.lineups)
        # By game and place. An entrant that is sure to be withdrawn forfeits without a fault.
        self._forfeits, self._faults = np.zeros((2, *games.lineups.shape), bool)
        self._moves_before_forfeit = np.zeros(games.lineups.shape, np.int64)
        try:
            for number, seed in enumerate(seeds):
                self._start(number, seed)
            wins, scores, truncated = self.play(games.seeds, games.first_seats)
        except AgentError:
            if self.record:
                raise
            # Play them again, for a record of the game at fault.
            again = Referee(self._settings, len(games.seeds), self._entered, record=True)
            return again.measure(seeds, games)
        finally:
            self._generators.hand_to(None)
        measures = np.zeros((MEASURES, *games.lineups.shape))
        if self._forfeits.any():
            wins = np.where(self._forfeits, 0, wins)
            scores = np.where(self._forfeits, scores.min(1, keepdims=True), scores)
            measures[FAULT] = self._faults
        measures[WIN] = measures[PLAIN_WIN] = wins
        measures[SCORE] = scores
        measures[TRUNCATED] = truncated[:, None]
        if self._settings.playouts is not None:
            self._estimate(games, self._settings.playouts, measures[..., 0])
        measures[LEAD] = measures[WIN] - (1 - truncated[:, None]) / self.rules.players
        return measures

    def _start(self, number: int, seed: int) -> None:
        member = self._entered[number]
        if isinstance(member, RemotePlayer):
            self._unless_withdrawn(number, member.start, seed)
        elif not member.is_compiled:
            self._generators.hand_to(number)
            seed_generators(seed)
            self.members[number] = member.fresh(seed)

    def _unless_withdrawn(self, number: int, call: Callable[[Any], Any], argument: Any) -> Any:
        """Call a remote member. The result is None if it is withdrawn, or now fails to load."""
        try:
            return None if self._fault_logs[number].withdrawal else call(argument)
        except LoadFailure as failure:
            if not self._settings.forfeits:
                raise
            self._fault_logs[number].load_failure = failure.args[1]
            return None

    def ask_each(self, numbers: list[int], groups: list[np.ndarray]) -> Iterable[Any]:
        are_remote = all(isinstance(self.members[number], RemotePlayer) for number in numbers)
        return (self._ask_map if are_remote and len(numbers) > 1 else map)(
            self.ask, numbers, groups
        )

    def ask(self, number: int, indices: np.ndarray) -> Any:
        member = self.members[number]
        if not isinstance(member, RemotePlayer):
            self._generators.hand_to(number)
            take_counts()  # those of play outside this run
            chosen = super().ask(number, indices)
            if counts := take_counts():
                self._fault_logs[number].counts.update(counts)
            return chosen
        at_once = MAX_ROWS
        if member.interface.is_batched:
            at_once = len(indices) if self._settings.move_time is None else _ROWS_A_TIMED_CALL
            at_once = min(at_once, member.interface.most_rows or at_once)
        actions: list[int] = []
        while len(actions) < len(indices):
            asked = indices[len(actions) :][:at_once]
            request = member.request(self.games, asked, self.info_for(member, asked))
            answers = self._unless_withdrawn(number, member.attempt, request)
            if answers is None:
                actions += [self._forfeit(index) for index in asked]
            else:
                actions += self._judged(number, asked, answers)
        return actions

    def _judged(self, number: int, asked: np.ndarray, answers: Answers) -> list[int]:
        """The actions to go on with, for as many of the games as are answered or failed."""
        actions = answers.actions
        log = self._fault_logs[number]
        answered = asked[: len(actions)]
        for row, reason in illegal_moves(self.games, answered, np.array(actions, np.int64)):
            actions[row] = self._penalize(log, asked[row], reason, False)
        log.counts.update(answers.counts)
        if answers.fault is not None:
            failed = asked if self.members[number].interface.is_batched else [asked[len(actions)]]
            actions += [self._penalize(log, at, answers.fault, answers.is_stall) for at in failed]
        log.moves += len(actions)
        log.seconds += answers.seconds
        return actions

    def _penalize(self, log: FaultLog, index: int, reason: str, is_stall: bool) -> int:
        if not self._settings.forfeits:
            raise self.fault(index, reason)
        self._faults[index, self.place_on_turn(index)] = True
        log.faults += 1
        log.stalls += is_stall
        if log.first_fault is None:
            log.first_fault = reason
            with contextlib.suppress(RecordError):
                log.record = Record.from_game(self.game(index))
        return self._forfeit(index)

    def _forfeit(self, index: int) -> int:
        """Give the seat on turn to the stand-in, for the rest of this game."""
        place = self.place_on_turn(index)
        self._forfeits[index, place] = True
        self._moves_before_forfeit[index, place] = self.states["logged"][index]
        self.lineups[index, place] = len(self.members) - 1
        return ASK_AGAIN

    def _estimate(self, games: Games, playouts: int, measures: np.ndarray) -> None:
        """Replace place 0's wins in these finished games by the advantage estimator's."""
        logged = self.states["logged"][: len(games.seeds)]
        lengths = np.where(self._forfeits[:, 0], self._moves_before_forfeit[:, 0], logged)
        opponents = games.lineups[:, 1]
        for number in np.unique(opponents):
            at = np.flatnonzero(opponents == number)
            actions = self.logs["action"][at]
            finished = FinishedGames(games.seeds[at], games.first_seats[at], actions, lengths[at])
            opponent = self.members[number]
            if isinstance(opponent, RemotePlayer):
                measures[WIN, at] = opponent.estimate(finished, playouts)
            else:
                measures[WIN, at] = estimate_win_shares(finished, opponent, playouts)
        measures[SAME] = np.isclose(measures[WIN], 1 / self.rules.players)
