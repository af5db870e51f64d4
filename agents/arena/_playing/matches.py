"""Playing a range of deals. The outcome depends on the seed and the deals' numbers alone."""

import contextlib
import functools
import itertools
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from onecard_env._support.seeding import stream

from .entrants import Entrant
from .referee import MEASURES, ArenaSettings, FaultLog, Games, Referee, RemotePlayer

DEALS, AGENTS, POOL = range(3)  # the random streams of a run
NO_COLUMN = -1
_COMPILED_GAMES = 4096  # at once in a kernel call, unless one deal has more
_PYTHON_GAMES = 1024  # at once for one copy of a Python agent
_POINTS_A_ROUND = 25  # roughly, for a seat on its way to a target score

Column = tuple[int, int | None]  # a result's entrant, and its opponent unless that is the field


class Tables(NamedTuple):
    """The games that the entrants `numbers` play on each deal, in one batch.

    `lineups` has indices into `numbers`, and `columns` says whose result a place counts for. Both
    are by deal, game and place, and repeat when the deals run out. `first_seats` is by game.
    """

    numbers: list[int]
    lineups: np.ndarray
    columns: np.ndarray
    first_seats: np.ndarray


class Played(NamedTuple):
    """`means` are over an entrant's games of one deal, by measure, deal and column."""

    means: np.ndarray
    seconds: float
    fault_logs: dict[int, FaultLog]  # of the entrants that are not compiled


class Matches:
    """A run's entrants, and the way they meet. Each column of the outcome becomes one result.

    Entrants are known by their numbers. Those in `absent` have been withdrawn.
    """

    field = "the field"  # what a column without one opponent is against

    def __init__(self, settings: ArenaSettings, entrants: Sequence[Entrant]) -> None:
        self.settings = settings
        self.rules = settings.rules
        self.entrants = entrants
        self.columns = self._columns()
        self.ask_map: Callable[..., Iterable[Any]] = map  # see `Referee`
        self._cached_tables = functools.lru_cache(1)(self._tables)
        self._kept = threading.local()

    def _columns(self) -> list[Column]:
        raise NotImplementedError

    def _tables(self, absent: frozenset[int]) -> list[Tables]:
        raise NotImplementedError

    def _seats_a_deal(self, tables: Tables, at: int) -> float:
        return int(np.count_nonzero(tables.lineups[0] == at))

    def _lineups(self, tables: Tables, start: int, end: int) -> np.ndarray:
        """By game and place, for these deals."""
        turns = np.arange(start, end) % len(tables.lineups)
        return tables.lineups[turns].reshape(-1, self.rules.players)

    def block_end(self, start: int) -> int:
        """Python agents are made afresh for each block of deals, so blocks are part of the results.

        They start small for the sake of slow agents, and grow for the sake of fast ones.
        """
        raise NotImplementedError

    @property
    def _python_deals(self) -> int:
        """The deals that make about `_PYTHON_GAMES` rounds for an entrant."""
        target = getattr(self.rules, "target_score", None) or 0
        rounds = max(self.rules.rounds, target // _POINTS_A_ROUND)
        return _PYTHON_GAMES // (self.rules.players * rounds)

    def live_columns(self, absent: frozenset[int]) -> list[int]:
        return [at for at, column in enumerate(self.columns) if absent.isdisjoint(column)]

    def compared_columns(self, absent: frozenset[int]) -> list[tuple[int, int]]:
        """The pairs of columns whose win rates are set against each other."""
        return list(itertools.combinations(self.live_columns(absent), 2))

    @property
    def is_compiled(self) -> bool:
        return all(entrant.is_compiled for entrant in self.entrants)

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
        started = time.perf_counter()
        fault_logs = dict[int, FaultLog]()
        for tables in self._cached_tables(absent):
            for at, number in enumerate(tables.numbers):
                if not self.entrants[number].is_compiled:
                    seats = self._seats_a_deal(tables, at)
                    fault_logs.setdefault(number, FaultLog()).games += int(last * seats)
        generator = np.random.PCG64(stream("arena", self.settings.seed, DEALS))
        seeds = generator.advance(first).random_raw(last - first)
        totals = np.zeros((MEASURES, last - first, len(self.columns)))
        for tables in self._cached_tables(absent):
            is_compiled = fault_logs.keys().isdisjoint(tables.numbers)
            start = first
            at_once = max(1, _COMPILED_GAMES // len(tables.first_seats))
            while start < last:
                end = min(start + at_once if is_compiled else self.block_end(start), last)
                block = slice(start - first, end - first)
                turns = np.arange(start, end) % len(tables.lineups)
                games = Games(
                    self._lineups(tables, start, end),
                    seeds[block].repeat(len(tables.first_seats)),
                    np.tile(tables.first_seats, end - start),
                )
                if is_compiled:
                    measures = self._compiled_referee(tables.numbers, games).measure((), games)
                else:
                    measures = self._measure_block(tables.numbers, start, games, fault_logs)
                _add(totals[:, block], measures, tables.columns[turns])
                start = end
        return Played(totals / self.rules.players, time.perf_counter() - started, fault_logs)

    def _compiled_referee(self, numbers: list[int], games: Games) -> Referee:
        """Setting up a batch can take longer than a task, so each thread keeps its last."""
        kept = self._kept
        if getattr(kept, "numbers", None) != numbers or len(kept.referee.rows) < len(games.seeds):
            members = [self.entrants[number].player for number in numbers]
            kept.numbers = numbers
            kept.referee = Referee(self.settings, len(games.seeds), members)
        return kept.referee

    def _measure_block(
        self, numbers: list[int], start: int, games: Games, fault_logs: dict[int, FaultLog]
    ) -> np.ndarray:
        entropy = stream("arena", self.settings.seed, AGENTS, start)
        seeds = entropy.generate_state(len(numbers)).tolist()
        with contextlib.ExitStack() as stack:
            # All threads borrow in the same order, so that no two wait for each other.
            lent = {at: stack.enter_context(self.entrants[at].borrowed()) for at in sorted(numbers)}
            members = [lent[number] for number in numbers]
            host, *others = (member for member in members if not member.is_compiled)
            is_alone = len(members) == 2 and not others
            if is_alone and isinstance(host, RemotePlayer) and not self.settings.is_strict:
                measures, counts = host.play(members, seeds, games)
                fault_logs[numbers[members.index(host)]].counts.update(counts)
                return measures
            own = [fault_logs.get(number, FaultLog()) for number in numbers]
            referee = Referee(self.settings, len(games.seeds), members, own, self.ask_map)
            return referee.measure(seeds, games)


def _add(totals: np.ndarray, measures: np.ndarray, columns: np.ndarray) -> None:
    """Add each place's measures to its deal and column."""
    counted = np.flatnonzero(columns != NO_COLUMN)
    (deals, width) = totals.shape[1:]
    cells = counted // columns[0].size * width + columns.take(counted)
    for total, values in zip(totals, measures, strict=True):
        total += np.bincount(cells, values.take(counted), deals * width).reshape(deals, width)
