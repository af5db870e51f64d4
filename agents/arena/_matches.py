"""Playing a range of deals. The outcome depends on the seed and the deals' numbers alone."""

import contextlib
import random
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from onecard_env._support.seeding import stream
from onecard_env.agent import AgentError, make_agent

from ._activity import running, working_time
from ._agent_server import AgentServer
from ._entrants import Entrant, runs_users_code, source_line
from ._isolation import IsolatedEntrant, LoadFailure
from ._referee import Ledger, Referee
from ._settings import Settings

STAND_IN = "heuristic"
DEALS, AGENTS = 0, 1  # the two random streams of a run
COMPILED_GAMES = 4096  # at once in a kernel call
_PYTHON_GAMES = 1024  # at once for one copy of a Python agent
_POINTS_A_ROUND = 25  # roughly, for a seat on its way to a target score

# What is measured of an entrant in a game. WIN is the chosen estimator's figure, and SAME is 1 if
# the advantage estimator found no move that made a difference.
WIN, PLAIN_WIN, SCORE, TRUNCATED, FAULT, SAME = range(6)
MEASURES = 6

Column = tuple[int, int | None]  # a result's entrant, and its opponent unless that is the field


class Played(NamedTuple):
    """`means` are over an entrant's games of one deal, by measure, deal and column."""

    means: np.ndarray
    seconds: float
    ledgers: dict[int, Ledger]  # of the isolated entrants


class Matches:
    """A run's entrants, and the way they meet. Each column of the outcome becomes one result.

    Entrants are known by their numbers. Those in `absent` have been withdrawn.
    """

    columns: list[Column]

    def __init__(self, settings: Settings, agents: Sequence[tuple[str, Any]]) -> None:
        self.settings, self.rules = settings, settings.rules
        self.ask_map: Callable[..., Iterable[Any]] = map
        self._compiled_batches = threading.local()
        self._server = AgentServer(self.rules) if settings.isolates else None
        self.entrants: list[Any] = [
            IsolatedEntrant(name, spec, settings, self._server)
            if self._server is not None and runs_users_code(spec)
            else Entrant(name, spec, self.rules)
            for name, spec in agents
        ]
        self.isolated = {
            number for number, each in enumerate(self.entrants) if isinstance(each, IsolatedEntrant)
        }

    def live_columns(self, absent: frozenset[int]) -> list[int]:
        return [at for at, column in enumerate(self.columns) if absent.isdisjoint(column)]

    def compared_columns(self, absent: frozenset[int]) -> list[tuple[int, int]]:
        """The pairs of columns whose win rates are set against each other."""
        raise NotImplementedError

    def block_end(self, start: int) -> int:
        """Python agents are made afresh for each block of deals, so blocks are part of the results.

        They start small for the sake of slow agents, and grow for the sake of fast ones.
        """
        raise NotImplementedError

    def _fill(self, first: int, seeds: np.ndarray, absent: frozenset[int], played: Played) -> None:
        """Play the deals from number `first` on, and write their means and ledgers."""
        raise NotImplementedError

    @property
    def is_compiled(self) -> bool:
        return all(entrant.compiled is not None for entrant in self.entrants)

    def boundary_after(self, first: int, deals: int) -> int:
        """The first place, at least `deals` after the boundary `first`, where work may be cut."""
        if self.is_compiled:
            return first + deals
        end = self.block_end(first)
        while end < first + deals and not self.settings.forfeits:  # each block may withdraw someone
            end = self.block_end(end)
        return end

    def play(self, first: int, last: int, absent: frozenset[int]) -> Played:
        """Play the deals from the boundary `first` up to `last`."""
        for number, entrant in enumerate(self.entrants):
            if number not in self.isolated and number not in absent:
                entrant.load()
            elif number in self.isolated & absent:
                entrant.close()
        started = working_time()
        generator = np.random.PCG64(stream("arena", self.settings.seed, DEALS))
        seeds = generator.advance(first).random_raw(last - first)
        ledgers = {number: Ledger() for number in sorted(self.isolated - absent)}
        played = Played(np.zeros((MEASURES, last - first, len(self.columns))), 0, ledgers)
        self._fill(first, seeds, absent, played)
        return played._replace(seconds=working_time() - started)

    def load_kernel(self) -> None:
        """Load the game loop now, where Ctrl-C can stop its compiling and no task is timed."""
        games = Referee(self.settings, 1, [make_agent("first")], ["first"], False, {}, map)
        games.play(np.zeros(0, np.uint64), np.zeros(0, int))

    def close(self) -> None:
        """End the processes of the isolated entrants."""
        if self._server is not None:
            self._server.close()

    def _blocks(self, first: int, deals: int) -> Iterator[tuple[int, slice]]:
        """Each block's first deal, and its place among the deals from `first` on."""
        start = first
        while start < first + deals:
            end = min(self.block_end(start), first + deals)
            yield start, slice(start - first, end - first)
            start = end

    @property
    def _python_deals(self) -> int:
        """The deals that make about `_PYTHON_GAMES` rounds for an entrant."""
        target = getattr(self.rules, "target_score", None) or 0
        rounds = max(self.rules.rounds, target // _POINTS_A_ROUND)
        return _PYTHON_GAMES // (self.rules.players * rounds)

    @contextlib.contextmanager
    def _fresh_agents(
        self, seeds: Mapping[int, Sequence[int]], ledgers: Mapping[int, Ledger]
    ) -> Iterator[dict[int, Any]]:
        """New copies of some entrants, each from its own seed and one for the global generators.

        Those in this process share the generators, which are put back afterwards.
        """

        def fresh(number: int) -> Any:
            entrant = self.entrants[number]
            if number not in self.isolated:
                return entrant.compiled or entrant.fresh(seeds[number][0])
            try:
                if not ledgers[number].withdrawal:
                    entrant.start(*seeds[number])
            except LoadFailure as failure:
                if not self.settings.forfeits:
                    raise
                ledgers[number].load_failure = failure.reason
            return entrant

        python_state, numpy_state = random.getstate(), np.random.get_state()
        try:
            _, global_seed = next(iter(seeds.values()))
            random.seed(global_seed)
            np.random.seed(global_seed)
            yield dict(zip(seeds, self.ask_map(fresh, seeds), strict=True))
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)

    def _referee(
        self, agents: Mapping[int, Any], games: int, ledgers: Mapping[int, Ledger], record: bool
    ) -> Referee:
        """A batch with these entrants' agents in this order, and under forfeits the stand-in."""
        is_compiled = all(self.entrants[number].compiled is not None for number in agents)
        # Setting up many compiled agents can take longer than a task, so each thread reuses them.
        kept = vars(self._compiled_batches) if is_compiled else {}
        key = str(list(agents))
        if key in kept and len(kept[key].rows) >= games:
            return cast(Referee, kept[key])
        kept.clear()
        stand_ins = [make_agent(STAND_IN, 0)] if self.settings.forfeits else []
        kept[key] = batch = Referee(
            self.settings,
            games,
            [*agents.values(), *stand_ins],
            [*(self.entrants[number].name for number in agents), STAND_IN],
            record or not is_compiled,
            {at: ledgers[number] for at, number in enumerate(agents) if number in self.isolated},
            self.ask_map,
        )
        return batch

    def _play_games(
        self, games: Referee, lineups: np.ndarray, seeds: np.ndarray, first_seats: np.ndarray
    ) -> np.ndarray:
        """The measures of some games, by measure, game and place."""
        games.seat(lineups)
        users = [
            e.name for e in self.entrants if e.is_users and e.compiled and e.name in games.names
        ]
        try:
            with running(" or ".join(users)) if users else contextlib.nullcontext():
                wins, scores, truncated = games.play(seeds, first_seats)
        except AgentError as error:
            if games.logs.shape[1] == 0:  # play them again, for a record of the game at fault
                again = Referee(self.settings, len(seeds), games.agents, games.names, True, {}, map)
                return self._play_games(again, lineups, seeds, first_seats)
            line = source_line(error.__cause__)
            message = str(error).removesuffix(line) + line
            raise AgentError(message, error.game) from error.__cause__
        measures = np.zeros((MEASURES, *lineups.shape))
        if games.forfeits.any():
            wins = np.where(games.forfeits, 0, wins)
            scores = np.where(games.forfeits, scores.min(1, keepdims=True), scores)
            measures[FAULT] = games.faults
        measures[WIN] = measures[PLAIN_WIN] = wins
        measures[SCORE], measures[TRUNCATED] = scores, truncated[:, None]
        return measures
