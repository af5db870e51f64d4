"""Playing a range of deals. The outcome depends on the seed and the deals' numbers alone."""

import contextlib
import random
import time
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

import onecard_env
from onecard_env._engine.batch import Batch
from onecard_env._engine.matches import play_matches
from onecard_env._support.seeding import stream
from onecard_env.agent import AgentError
from onecard_env.rules import Rules

from ._entrants import Entrant

_DEALS, _AGENTS = 0, 1  # the two streams of a run
_COMPILED_GAMES = 4096  # at once in a kernel call
_PYTHON_GAMES = 1024  # at once for one copy of a Python agent
_POINTS_A_ROUND = 25  # roughly, for a seat on its way to a target score

Pairing = tuple[int, int]  # the entrant in one seat, and the entrant in all the others


class Played(NamedTuple):
    """Means over each deal's games, by deal and pairing."""

    wins: np.ndarray
    scores: np.ndarray
    truncated: np.ndarray
    seconds: float


@dataclass(frozen=True)
class Matches:
    """Who meets whom. Each pairing plays each deal once for every seat."""

    rules: Rules
    seed: int
    entrants: Sequence[Entrant]
    pairings: Sequence[Pairing]

    @property
    def is_compiled(self) -> bool:
        return all(entrant.compiled is not None for entrant in self.entrants)

    def boundary_after(self, first: int, deals: int) -> int:
        """The first place, at least `deals` after the boundary `first`, where work may be cut."""
        if self.is_compiled:
            return first + deals
        end = first
        while end < first + deals:
            end = self._block_end(end)
        return end

    def play(self, first: int, last: int) -> Played:
        """Play the deals from the boundary `first` up to `last`."""
        started = time.perf_counter()
        generator = np.random.PCG64(stream("arena", self.seed, _DEALS))
        seeds = generator.advance(first).random_raw(last - first)
        means = np.empty((3, last - first, len(self.pairings)))
        pairings = self._distinct_pairings()
        compiled = [pairing for pairing in pairings if self._is_compiled(pairing)]
        in_python = [pairing for pairing in pairings if pairing not in compiled]

        start = first
        while in_python and start < last:
            end = min(self._block_end(start), last)
            block = slice(start - first, end - first)
            for pairing in in_python:
                with self._fresh_agents(pairing, start) as agents:
                    self._play_pairing(pairing, agents, seeds[block], means[:, block])
            start = end
        for pairing in compiled:
            agents = [self.entrants[index].compiled for index in pairing]
            self._play_pairing(pairing, agents, seeds, means)
        return Played(means[0], means[1], means[2], time.perf_counter() - started)

    def _block_end(self, start: int) -> int:
        """Python agents are made afresh for each block, so the blocks are part of the results.

        They start small for the sake of slow agents, and grow for the sake of fast ones.
        """
        target = getattr(self.rules, "target_score", None) or 0
        rounds = max(self.rules.rounds, target // _POINTS_A_ROUND)
        most = _PYTHON_GAMES // (self.rules.players * rounds)
        return start + max(1, min(start // 8, most))

    def _is_compiled(self, pairing: Pairing) -> bool:
        return all(self.entrants[index].compiled is not None for index in pairing)

    def _distinct_pairings(self) -> list[Pairing]:
        """At a table of two, A against B is also B against A."""
        return [pair for pair in self.pairings if self._mirror(pair) is None or pair[0] < pair[1]]

    def _mirror(self, pairing: Pairing) -> int | None:
        if self.rules.players == 2 and pairing[::-1] in self.pairings:
            return self.pairings.index(pairing[::-1])
        return None

    @contextlib.contextmanager
    def _fresh_agents(self, pairing: Pairing, start: int) -> Iterator[list[object]]:
        """A pairing's agents for one block, with the global generators seeded meanwhile."""
        *own, shared = stream("arena", self.seed, _AGENTS, start).generate_state(3).tolist()
        python_state, numpy_state = random.getstate(), np.random.get_state()
        try:
            random.seed(shared)
            np.random.seed(shared)
            yield [self.entrants[index].fresh(own[side]) for side, index in enumerate(pairing)]
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)

    def _play_pairing(
        self, pairing: Pairing, agents: Sequence[object], seeds: np.ndarray, means: np.ndarray
    ) -> None:
        players = self.rules.players
        at_once = min(len(seeds), _COMPILED_GAMES // players)
        lineup = [agents[0]] + [agents[1]] * (players - 1)
        table = Batch(self.rules, at_once * players, lineup, record=not self._is_compiled(pairing))
        seats = np.tile(np.arange(players), at_once)
        columns = [self.pairings.index(pairing), self._mirror(pairing)]
        for start in range(0, len(seeds), at_once):
            games = seeds[start : start + at_once].repeat(players)
            try:
                wins, scores, truncated = play_matches(table, games, seats[: len(games)])
            except AgentError as error:
                raise AgentError(f"{error}{_source_line(error)}", error.game) from error.__cause__
            for place, column in enumerate(columns):
                if column is not None:
                    by_game = np.stack([wins[:, place], scores[:, place], truncated])
                    by_deal = sum(by_game[:, seat::players] for seat in range(players))
                    means[:, start : start + at_once, column] = by_deal / players


def _source_line(error: AgentError) -> str:
    """Where in the agent's own code it raised. A traceback does not survive the trip home."""
    if error.__cause__ is None:
        return ""
    ours = Path(onecard_env.__file__).parent
    frames = traceback.extract_tb(error.__cause__.__traceback__)
    theirs = [frame for frame in frames if not Path(frame.filename).is_relative_to(ours)]
    if not theirs:
        return ""
    last = [frame for frame in theirs if frame.filename == theirs[0].filename][-1]
    return f" ({Path(last.filename).name}, line {last.lineno})"
