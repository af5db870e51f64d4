"""Playing a range of deals. The outcome depends on the seed and the deals' numbers alone."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from onecard_env._support.seeding import stream

from .entrants import Entrant
from .referee import MEASURES, Games, Ledger, Referee, RemoteMember
from .settings import Settings

DEALS, AGENTS = 0, 1  # the two random streams of a run
COMPILED_GAMES = 4096  # at once in a kernel call
_PYTHON_GAMES = 1024  # at once for one copy of a Python agent
_POINTS_A_ROUND = 25  # roughly, for a seat on its way to a target score

Column = tuple[int, int | None]  # a result's entrant, and its opponent unless that is the field


class Played(NamedTuple):
    """`means` are over an entrant's games of one deal, by measure, deal and column."""

    means: np.ndarray
    seconds: float
    ledgers: dict[int, Ledger]  # of the entrants that are not compiled


class Matches:
    """A run's entrants, and the way they meet. Each column of the outcome becomes one result.

    Entrants are known by their numbers. Those in `absent` have been withdrawn.
    """

    columns: list[Column]

    def __init__(self, settings: Settings, entrants: Sequence[Entrant]) -> None:
        self.settings, self.rules, self.entrants = settings, settings.rules, entrants
        self.ask_map: Callable[..., Iterable[Any]] = map  # see `Referee`
        self._compiled_batches = threading.local()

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
        generator = np.random.PCG64(stream("arena", self.settings.seed, DEALS))
        seeds = generator.advance(first).random_raw(last - first)
        present = (number for number in range(len(self.entrants)) if number not in absent)
        ledgers = {number: Ledger() for number in present if not self.entrants[number].is_compiled}
        played = Played(np.zeros((MEASURES, last - first, len(self.columns))), 0, ledgers)
        self._fill(first, seeds, absent, played)
        return played._replace(seconds=time.perf_counter() - started)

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

    def _measure(self, numbers: list[int], start: int, games: Games, played: Played) -> np.ndarray:
        """Play games of these entrants, from the block at `start`. By measure, game and place."""
        if played.ledgers.keys().isdisjoint(numbers):
            return self._compiled_referee(numbers, len(games.seeds)).measure((), games)
        entropy = stream("arena", self.settings.seed, AGENTS, start)
        seeds = entropy.generate_state(len(numbers)).tolist()
        with contextlib.ExitStack() as stack:
            # All threads borrow in the same order, so that no two wait for each other.
            lent = {at: stack.enter_context(self.entrants[at].borrowed()) for at in sorted(numbers)}
            members = [lent[number] for number in numbers]
            host, *others = (member for member in members if member.form.method != "compiled")
            is_alone = len(members) == 2 and not others
            if is_alone and isinstance(host, RemoteMember) and not self.settings.is_strict:
                return host.play(members, seeds, games)
            ledgers = [played.ledgers.get(number, Ledger()) for number in numbers]
            referee = Referee(self.settings, len(games.seeds), members, ledgers, self.ask_map)
            return referee.measure(seeds, games)

    def _compiled_referee(self, numbers: list[int], games: int) -> Referee:
        """Setting up many compiled agents can take longer than a task, so each thread keeps one."""
        kept: dict[str, Referee] = vars(self._compiled_batches)
        if (key := str(numbers)) not in kept or len(kept[key].rows) < games:
            kept.clear()
            kept[key] = Referee(self.settings, games, [self.entrants[at].member for at in numbers])
        return kept[key]
