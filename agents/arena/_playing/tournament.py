"""Different entrants at each table.

The n entrants stand in a circle. Each deal has an offset for every seat, and is played n times: in
game i, the seat with offset k goes to the entrant k places after entrant i. So every entrant plays
every deal once in every seat. The offsets change from deal to deal, such that all entrants meet
about equally often, both as neighbours and at the same table.
"""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from .entrants import Entrant
from .matches import COMPILED_GAMES, Matches, Played
from .referee import MEASURES, Games
from .settings import Settings

_BLOCK_GAMES = 16_384  # bounds the memory of a block with many entrants
_SHORTEST_CYCLE = 240  # deals after which the offsets repeat


@functools.cache
def seat_offsets(entrants: int, players: int) -> np.ndarray:
    """A cycle of offsets, by deal and seat. Each seat greedily takes the least used distances."""
    deals = (entrants - 1) * max(8, _SHORTEST_CYCLE // (entrants - 1))
    tie_breaks = np.random.PCG64(0).random_raw((deals, entrants)) / 2.0**70
    offsets = np.zeros((deals, players), np.int64)
    circle = np.arange(entrants)
    neighbours, meetings = np.zeros((2, entrants))  # uses of each distance around the circle
    for row, tie_break in zip(offsets, tie_breaks, strict=True):
        for seat in range(1, players):
            distances = (circle - row[:seat, None]) % entrants
            cost = neighbours[distances[-1]] + meetings[distances].mean(0) / players + tie_break
            if seat == players - 1:
                cost += neighbours[-circle]
            seats_held = np.bincount(row[:seat], minlength=entrants)
            row[seat] = np.where(seats_held == seats_held.min(), cost, np.inf).argmin()
            np.add.at(meetings, [distances[:, row[seat]], -distances[:, row[seat]]], 1)
            neighbours[distances[-1, row[seat]]] += 1
        neighbours[-row[-1]] += 1
    return offsets


class Tournament(Matches):
    def __init__(self, settings: Settings, entrants: Sequence[Entrant]) -> None:
        super().__init__(settings, entrants)
        self.columns = [(number, None) for number in range(len(entrants))]

    def compared_columns(self, absent: frozenset[int]) -> list[tuple[int, int]]:
        return list(itertools.combinations(self.live_columns(absent), 2))

    def block_end(self, start: int) -> int:
        # Each block ends with its few longest games, which are asked about in small, costly calls.
        most = min(2 * self._python_deals, _BLOCK_GAMES // len(self.entrants))
        return start + max(1, min(max(start, 2), most))

    def _fill(self, first: int, seeds: np.ndarray, absent: frozenset[int], played: Played) -> None:
        live = self.live_columns(absent)
        for ledger in played.ledgers.values():
            ledger.games = (first + len(seeds)) * self.rules.players
        if not played.ledgers:
            self._play_deals(first, live, seeds, played, COMPILED_GAMES)
            return
        for start, block in self._blocks(first, len(seeds)):
            in_block = played._replace(means=played.means[:, block])
            self._play_deals(start, live, seeds[block], in_block, _BLOCK_GAMES)

    def _play_deals(
        self, first: int, live: list[int], seeds: np.ndarray, played: Played, room: int
    ) -> None:
        count = max(len(live), 2)  # the last entrant left meets the stand-in
        cycle, circle = seat_offsets(count, self.rules.players), np.arange(count)[:, None]
        at_once = min(len(seeds), room // count)
        for start in range(0, len(seeds), at_once):
            deals = np.arange(start, min(start + at_once, len(seeds)))
            offsets = cycle[(first + deals) % len(cycle), None]
            lineups = ((circle + offsets) % count).reshape(len(deals) * count, -1)
            games = Games(lineups, seeds[deals].repeat(count), np.zeros(len(lineups), int))
            measures = self._measure(live, first, games, played)
            by_game = measures.reshape(MEASURES, len(deals), count, -1)
            by_entrant = np.take_along_axis(by_game, (circle - offsets)[None] % count, axis=2)
            played.means[:, deals[:, None], live] = by_entrant.mean(3)[..., : len(live)]
