"""Entrants at the table of one opponent, or each at the table of each other in a round robin."""

import itertools
from collections.abc import Sequence

import numpy as np

from .entrants import Entrant
from .matches import COMPILED_GAMES, Matches, Played
from .referee import MEASURES, Games
from .settings import Settings

Pairing = tuple[int, int]  # the entrant in one seat, and the entrant in all the others


class Pairings(Matches):
    """Each pairing plays each deal once for every seat. A subclass says which pairings exist."""

    def __init__(self, settings: Settings, entrants: Sequence[Entrant]) -> None:
        super().__init__(settings, entrants)
        self.pairings = self._pairings()
        self.columns = list(self.pairings)
        self._column_of = np.full((len(entrants), len(entrants)), -1)
        self._column_of[tuple(np.transpose(self.pairings))] = range(len(self.pairings))
        self._is_mirrored = False  # whether A's games against B also serve as B's against A

    def _pairings(self) -> list[Pairing]:
        raise NotImplementedError

    def block_end(self, start: int) -> int:
        return start + max(1, min(start // 8, self._python_deals))

    def _fill(self, first: int, seeds: np.ndarray, absent: frozenset[int], played: Played) -> None:
        distinct = [(a, b) for a, b in self.pairings if a < b or not self._is_mirrored]
        live = [pairing for pairing in distinct if absent.isdisjoint(pairing)]
        compiled = [pairing for pairing in live if played.ledgers.keys().isdisjoint(pairing)]
        in_python = [pairing for pairing in live if not played.ledgers.keys().isdisjoint(pairing)]
        players = self.rules.players
        for number, ledger in played.ledgers.items():
            seats = sum((a == number) + (b == number) * (players - 1) for a, b in distinct)
            ledger.games = (first + len(seeds)) * players * seats

        for start, block in self._blocks(first, len(seeds)) if in_python else ():
            in_block = played._replace(means=played.means[:, block])
            for pairing in in_python:
                self._play_pairings([pairing], start, seeds[block], in_block)
        if compiled:
            self._play_pairings(compiled, first, seeds, played)

    def _play_pairings(
        self, pairings: list[Pairing], first: int, seeds: np.ndarray, played: Played
    ) -> None:
        """Play each pairing on each deal. They share batches, however few the deals are."""
        players, sides, total = self.rules.players, np.array(pairings), len(seeds) * len(pairings)
        numbers = list(dict.fromkeys(itertools.chain(*pairings)))
        place_of = {number: at for at, number in enumerate(numbers)}
        lineups = np.array([[place_of[a]] + [place_of[b]] * (players - 1) for a, b in pairings])
        at_once = COMPILED_GAMES // players
        for start in range(0, total, at_once):
            deals, chosen = np.divmod(np.arange(start, min(start + at_once, total)), len(pairings))
            seats = np.tile(range(players), len(deals))
            games = Games(lineups[chosen].repeat(players, 0), seeds[deals].repeat(players), seats)
            measures = self._measure(numbers, first, games, played)
            by_seat = measures.reshape(MEASURES, len(deals), players, players)
            for side in range(1 + self._is_mirrored):
                columns = self._column_of[sides[chosen, side], sides[chosen, 1 - side]]
                total_by_deal = sum(by_seat[:, :, seat, side] for seat in range(players))
                played.means[:, deals, columns] = total_by_deal / players


class Against(Pairings):
    """The last agent is the opponent of all the others."""

    def _pairings(self) -> list[Pairing]:
        opponent = len(self.entrants) - 1
        return [(entrant, opponent) for entrant in range(opponent)]

    def compared_columns(self, absent: frozenset[int]) -> list[tuple[int, int]]:
        return list(itertools.combinations(self.live_columns(absent), 2))


class RoundRobin(Pairings):
    def __init__(self, settings: Settings, entrants: Sequence[Entrant]) -> None:
        super().__init__(settings, entrants)
        self._is_mirrored = self.rules.players == 2 and settings.playouts is None

    def _pairings(self) -> list[Pairing]:
        return [(a, b) for a, b in itertools.permutations(range(len(self.entrants)), 2)]

    def compared_columns(self, absent: frozenset[int]) -> list[tuple[int, int]]:
        """A at B's table, and B at A's."""
        live = ((at, *self.pairings[at]) for at in self.live_columns(absent))
        return [(at, int(self._column_of[b, a])) for at, a, b in live if a < b]
