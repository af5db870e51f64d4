"""Who meets whom: at the table of one opponent, in a round robin, or in a tournament."""

import functools
import itertools

import numpy as np

from onecard_env._support.seeding import stream

from .matches import NO_COLUMN, POOL, Column, Matches, Tables

_BLOCK_GAMES = 16_384  # bounds the memory of a tournament's block with many entrants
_SHORTEST_CYCLE = 240  # deals after which a tournament's offsets repeat


class Pairings(Matches):
    """Each column is a pairing: an entrant, and its opponent in all other seats.

    It plays each deal once for every seat.
    """

    is_mirrored = False  # whether A's games against B also serve as B's against A

    def block_end(self, start: int) -> int:
        in_python = {at for at, each in enumerate(self.entrants) if not each.is_compiled}
        if in_python <= self.settings.networks and not self.settings.is_strict:
            return start + max(1, 4 * self._python_deals)
        return start + max(1, min(start // 8, self._python_deals))

    def _tables(self, absent: frozenset[int]) -> list[Tables]:
        """The compiled pairings share batches. Each other has its own, with fresh agents."""
        live = {self.columns[at]: at for at in self.live_columns(absent)}
        pairings: list = [(a, b) for a, b in live if not self.is_mirrored or a < (b or 0)]
        compiled = [pair for pair in pairings if all(self.entrants[at].is_compiled for at in pair)]
        groups = [[pair] for pair in sorted(set(pairings).difference(compiled))]
        return [self._tables_of(group, live) for group in [*groups, compiled] if group]

    def _tables_of(self, pairings: list[tuple[int, int]], live: dict[Column, int]) -> Tables:
        players = self.rules.players
        numbers = list(dict.fromkeys(itertools.chain(*pairings)))
        lineups = [[numbers.index(a)] + [numbers.index(b)] * (players - 1) for a, b in pairings]
        columns = np.full((len(pairings), players), NO_COLUMN)
        columns[:, 0] = [live[pairing] for pairing in pairings]
        if self.is_mirrored:
            columns[:, 1] = [live[b, a] for a, b in pairings]
        seats = np.tile(range(players), len(pairings))
        return Tables(
            numbers, np.repeat([lineups], players, 1), np.repeat([columns], players, 1), seats
        )


class Against(Pairings):
    """The last agent is the opponent of all the others."""

    def _columns(self) -> list[Column]:
        opponent = len(self.entrants) - 1
        return [(entrant, opponent) for entrant in range(opponent)]


class AgainstPool(Against):
    """The last agents are a pool. Each deal draws their places, the same for every entrant."""

    field = "the pool"

    def _columns(self) -> list[Column]:
        return [(entrant, None) for entrant in range(len(self.entrants) - len(self.settings.pool))]

    def _tables(self, absent: frozenset[int]) -> list[Tables]:
        players = self.rules.players
        members = range(len(self.columns), len(self.entrants))
        tables = []
        for entrant in self.live_columns(absent):
            columns = np.full((1, players, players), NO_COLUMN)
            columns[..., 0] = entrant
            tables.append(Tables([entrant, *members], 0 * columns, columns, np.arange(players)))
        return tables

    def _seats_a_deal(self, tables: Tables, at: int) -> float:
        players = self.rules.players
        return players * (players - 1) * self.settings.pool[at - 1] if at else players

    def _lineups(self, tables: Tables, start: int, end: int) -> np.ndarray:
        players = self.rules.players
        generator = np.random.PCG64(stream("arena", self.settings.seed, POOL))
        points = np.random.Generator(generator.advance(start * players)).random(
            (end - start, players)
        )
        lineups = 1 + np.cumsum(self.settings.pool)[:-1].searchsorted(points, "right")
        lineups[:, 0] = 0
        return lineups.repeat(players, 0)


class RoundRobin(Pairings):
    def _columns(self) -> list[Column]:
        self.is_mirrored = self.rules.players == 2 and self.settings.playouts is None
        return [(a, b) for a, b in itertools.permutations(range(len(self.entrants)), 2)]

    def compared_columns(self, absent: frozenset[int]) -> list[tuple[int, int]]:
        """A at B's table, and B at A's."""
        live: dict = {self.columns[at]: at for at in self.live_columns(absent)}
        return [(at, live[b, a]) for (a, b), at in live.items() if a < b]


class Tournament(Matches):
    """Different entrants at each table.

    The n entrants stand in a circle. Each deal has an offset for every seat, and is played n times:
    in game i, the seat with offset k goes to the entrant k places after entrant i. So every entrant
    plays every deal once in every seat. The offsets change from deal to deal, such that all
    entrants meet about equally often, both as neighbours and at the same table.
    """

    def _columns(self) -> list[Column]:
        return [(number, None) for number in range(len(self.entrants))]

    def block_end(self, start: int) -> int:
        # Each block ends with its few longest games, which are asked about in small, costly calls.
        most = min(2 * self._python_deals, _BLOCK_GAMES // len(self.entrants))
        return start + max(1, min(max(start, 2), most))

    def _tables(self, absent: frozenset[int]) -> list[Tables]:
        live = self.live_columns(absent)
        count = max(len(live), 2)  # the last entrant left meets the stand-in
        offsets = seat_offsets(count, self.rules.players)
        lineups = (np.arange(count)[:, None] + offsets[:, None]) % count
        return [Tables(live, lineups, np.array([*live, NO_COLUMN])[lineups], np.zeros(count, int))]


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
