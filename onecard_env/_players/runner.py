"""A `GameBatch` with players in its seats: what the environments, the arena and playouts share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .._kernel import batch
from .._kernel.machine.interrupts import came_from_interrupt
from .._kernel.rules.playout import IllegalPolicyMove
from .._kernel.rules.state import NONE
from .._state.errors import AgentError, refusal
from .._state.rows import FIRST_LOG, aligned_empty, empty_log
from ..batch import GameBatch, blank_batch, check_size
from ..game import Game
from ..history import require_history
from ..rules import Rules
from .compiled import WatchedParameters, bind
from .player import Player
from .requests import Info

ASK_AGAIN = NONE  # in place of an action: the seat has a new agent, which makes the move


class Results(NamedTuple):
    """By game and place in the line-up."""

    wins: np.ndarray  # 1/k for each of k winners
    scores: np.ndarray
    truncated: np.ndarray  # by game


class Runner:
    """Plays `games`, each with a line-up from the same `members`.

    `lineups` has a member's number for each game and place, or NONE for the caller. Places count
    upward from the learner's seat. Every game starts with `agents` as its line-up: each is a
    `Player`, anything that `make_agent` takes, or None for the caller. Equal entries are one
    member.

    `games` is a batch to go on with, or a number of games that will be dealt. Their moves are then
    logged only if `record` asks for it or a Python agent may read them.
    """

    def __init__(
        self,
        rules: Rules,
        games: int | GameBatch,
        agents: Sequence[Any],
        record: bool = False,
        extra_bytes: int = 0,
    ) -> None:
        is_new = not isinstance(games, GameBatch)
        if not isinstance(games, GameBatch):
            check_size(rules, games, extra_bytes)
            games = blank_batch(rules, games, 0)
        self.rules = rules
        self.record = record
        self.games = games
        keys = [spec if isinstance(spec, str) else id(spec) for spec in agents]
        specs = {key: spec for key, spec in zip(keys, agents, strict=True) if spec is not None}
        self.members = [
            spec if isinstance(spec, Player) else Player(spec, rules) for spec in specs.values()
        ]
        self.config = np.zeros(1, batch.ENV_CONFIG)
        self.episodes = np.zeros(len(games), batch.EPISODE)
        numbers = {key: number for number, key in enumerate(specs)}
        lineup = np.resize([numbers.get(key, NONE) for key in keys], rules.players)
        self.lineups = np.tile(lineup.astype(batch.PLACE["member"]), (len(games), 1))
        self._edges = np.zeros(len(self.members))
        self._bind()
        if is_new:
            self.states["keeps_whole_log"] = record
            self.seat(self.lineups)
            if record or any(member.interface.reads_history for member in self.members):
                self.keep_history()

    @property
    def logs(self) -> np.ndarray:
        return self.games._logs

    def _bind(self) -> None:
        """Make what holds only within this process: the addresses that the kernels follow."""
        self.rows = self.games._rows
        self.states = self.games._states  # the games' fields by name
        self._parameters = []  # kept alive
        table = [(batch.CALLER, 0, 0, True, False)]  # before the first member: its number is NONE
        for member in self.members:
            if member.is_compiled:
                policy, parameters = bind(member.agent, self.rules)
                self._parameters.append(parameters)
                if isinstance(parameters, WatchedParameters) and not member.has_played:
                    parameters.begin_run()
                member.has_played = True
                table.append((policy, parameters.ctypes.data, 0, member.agent._observes, False))
            else:
                table.append((batch.PYTHON_AGENT, 0, 0, True, member.interface.skips_forced))
        self.watched = [each for each in self._parameters if isinstance(each, WatchedParameters)]
        self._table = np.array(table, batch.MEMBER)
        self._table["edge"][1:] = self._edges
        self.config["members"] = self._table.ctypes.data + batch.MEMBER.itemsize
        self.config["lineups"] = self.lineups.ctypes.data

    def __getstate__(self) -> dict[str, Any]:
        bound = dict.fromkeys(("rows", "states", "_parameters", "watched", "_table"))
        return self.__dict__ | bound | {"games": (self.rows, self.logs, self.games._origins)}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self.__dict__.update(saved)
        # Unpickled arrays may lie in shared read-only memory, and kernels write by address.
        saved_rows, logs, origins = saved["games"]
        rows = aligned_empty(saved_rows.shape)
        rows[:] = saved_rows
        self.games = GameBatch._over(self.rules, rows, logs.copy(), origins.copy())
        for name in ("config", "episodes", "lineups"):
            setattr(self, name, saved[name].copy())
        self._bind()

    def game(self, index: int) -> Game:
        return self.games.game(index)

    def keep_history(self) -> None:
        """Log each round's moves from the next deal on, whoever plays."""
        if self.logs.shape[1] == 0:
            self.games._logs = empty_log(len(self.rows), FIRST_LOG)

    def reserve_log(self, moves: int) -> None:
        self.games._reserve_log(moves)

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
        self._table["edge"][1:] = self._edges
        self.config["pool_size"] = len(members)

    def place_on_turn(self, indices: Any) -> Any:
        seats = self.states["current_player"][indices]
        return (seats - self.episodes["learner"][indices]) % self.rules.players

    def play(self, seeds: np.ndarray, first_seats: np.ndarray) -> Results:
        """Play ``Game(rules, seeds[i])`` to its end, with place 0 in seat ``first_seats[i]``.

        Both arrays are ``[games]``. Every place needs a member.
        """
        count = len(seeds)
        if (
            count > len(self.rows)
            or ((first_seats < 0) | (first_seats >= self.rules.players)).any()
        ):
            raise ValueError("the matches do not fit this batch")
        self.episodes["pause"] = batch.READY
        self.episodes["next_seed"][:count] = seeds
        self.episodes["learner"][:count] = first_seats
        return self._run_matches(count, resume=False)

    def play_on(self, last_rounds: np.ndarray | None = None) -> None:
        """Play the games from where they stand to their ends. Place 0 is seat 0.

        With ``[games]`` `last_rounds`, no Python agent is asked about a later round.
        """
        for member in self.members:
            if member.interface.encoder and member.interface.encoder.history:
                require_history(self.states)
        self.episodes["pause"] = batch.NEEDS_LOG  # as games that go on without an action
        self.reserve_log(self.games._longest_log() + 2)
        self._run_matches(len(self.rows), resume=True, last_rounds=last_rounds)

    def _run_matches(
        self, count: int, resume: bool, last_rounds: np.ndarray | None = None
    ) -> Results:
        wins = np.empty((count, self.rules.players))
        scores = np.empty((count, self.rules.players), np.int64)
        actions = np.full(count, NONE, np.int64)
        has_rounds = self.rules.rounds > 1 or getattr(self.rules, "target_score", None)
        while self.run_kernel(
            batch.run_matches,
            *(resume, self.rows, self.logs, self.config, self.episodes, actions, wins, scores),
        ):
            if last_rounds is not None and has_rounds:
                self.episodes["pause"][self.states["round"] > last_rounds] = batch.READY
            actions = self.answer_pauses()[:count]
            resume = True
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
        index = int(playing[0])
        reason = f"{type(error).__name__}: {error}"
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
        """Give every paused game what it waits for. Returns ``[games]`` actions to resume with."""
        pauses = self.episodes["pause"].copy()
        if (pauses == batch.NEEDS_LOG).any():
            self.reserve_log(self.logs.shape[1] + 1)
        waiting = (pauses == batch.NEEDS_AGENT).nonzero()[0]
        if len(self.members) == 1:
            groups = {0: waiting} if len(waiting) else {}
        else:
            on_turn = self.lineups[waiting, self.place_on_turn(waiting)]
            groups = {number: waiting[on_turn == number] for number in sorted({*on_turn.tolist()})}
        actions = np.full(len(pauses), NONE, np.int64)
        answers = self.ask_each(list(groups), list(groups.values()))
        for indices, answer in zip(groups.values(), answers, strict=True):
            actions[indices] = answer
        return actions

    def ask_each(self, numbers: list[int], groups: list[np.ndarray]) -> Iterable[Any]:
        """The actions of each of these members in its group of games."""
        return map(self.ask, numbers, groups)

    def ask(self, number: int, indices: np.ndarray) -> np.ndarray:
        """A Python member's legal action in each of these games, or an `AgentError`."""
        member = self.members[number]
        return member.choose(self.games, indices, self.info_for(member, indices))

    def info_for(self, member: Player, indices: np.ndarray) -> Info | None:
        """For a member that remembers: which games these are. It has then seen them."""
        if not member.interface.remembers:
            return None
        seats = self.states["current_player"][indices].astype(np.int64)
        asked = self.episodes["asked"][indices]
        self.episodes["asked"][indices] = asked | (1 << seats)
        return {"game": indices.copy(), "seat": seats, "new_game": (asked >> seats) & 1 == 0}


def play_out(games: GameBatch, agent: Any) -> None:
    """`GameBatch.play_out`."""
    agents = agent if isinstance(agent, list | tuple) else [agent] * games.rules.players
    if len(agents) != games.rules.players or any(each is None for each in agents):
        raise ValueError(f"give one agent, or one for each of the {games.rules.players} seats")
    entropy = np.random.SeedSequence(int(games._states["seed"].sum()))
    players: dict[int, Player] = {}  # by the agent's id
    for each, seed in zip(agents, entropy.generate_state(len(agents)).tolist(), strict=True):
        if id(each) not in players:
            players[id(each)] = Player(each, games.rules).for_playouts()
            players[id(each)].reseed(seed)
    Runner(games.rules, games, [players[id(each)] for each in agents]).play_on()


def runner_of(env: Any) -> Any:
    """The games behind one of our environments."""
    return env._batch
