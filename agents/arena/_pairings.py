"""Entrants at the table of one opponent, or each at the table of each other in a round robin."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from onecard_env._play.advantage import estimate_win_shares
from onecard_env._support.seeding import stream

from ._matches import AGENTS, COMPILED_GAMES, MEASURES, SAME, WIN, Matches, Played
from ._referee import Referee
from ._settings import Settings

MAX_ENTRANTS = 32
Pairing = tuple[int, int]  # the entrant in one seat, and the entrant in all the others


class Pairings(Matches):
    """Each pairing plays each deal once for every seat. A subclass says which pairings exist."""

    def __init__(self, settings: Settings, agents: Sequence[tuple[str, Any]]) -> None:
        super().__init__(settings, agents)
        self.pairings = self._pairings()
        self.columns = list(self.pairings)
        self._column_of = np.full((len(agents), len(agents)), -1)
        self._column_of[tuple(np.transpose(self.pairings))] = range(len(self.pairings))
        self._is_mirrored = False  # whether A's games against B also serve as B's against A

    def _pairings(self) -> list[Pairing]:
        raise NotImplementedError

    def block_end(self, start: int) -> int:
        return start + max(1, min(start // 8, self._python_deals))

    def _fill(self, first: int, seeds: np.ndarray, absent: frozenset[int], played: Played) -> None:
        distinct = [(a, b) for a, b in self.pairings if a < b or not self._is_mirrored]
        live = [pairing for pairing in distinct if absent.isdisjoint(pairing)]
        agents = {at: each.compiled for at, each in enumerate(self.entrants) if each.compiled}
        compiled = [(a, b) for a, b in live if a in agents and b in agents]
        in_python = [(a, b) for a, b in live if a not in agents or b not in agents]
        players = self.rules.players
        for number, ledger in played.ledgers.items():
            seats = sum((a == number) + (b == number) * (players - 1) for a, b in distinct)
            ledger.games = (first + len(seeds)) * players * seats

        for start, block in self._blocks(first, len(seeds)) if in_python else ():
            entropy = stream("arena", self.settings.seed, AGENTS, start)
            *own, shared = entropy.generate_state(3).tolist()
            for pairing in in_python:
                agent_seeds = {number: (own[side], shared) for side, number in enumerate(pairing)}
                with self._fresh_agents(agent_seeds, played.ledgers) as fresh:
                    in_block = played._replace(means=played.means[:, block])
                    self._play_pairings([pairing], fresh, seeds[block], in_block)
        if compiled:
            self._play_pairings(compiled, agents, seeds, played)

    def _play_pairings(
        self, pairings: list[Pairing], agents: Mapping[int, Any], seeds: np.ndarray, played: Played
    ) -> None:
        """Play each pairing on each deal. They share batches, however few the deals are."""
        players, playouts = self.rules.players, self.settings.playouts
        sides, total = np.array(pairings), len(seeds) * len(pairings)
        place_of = {number: at for at, number in enumerate(agents)}
        lineups = np.array([[place_of[a]] + [place_of[b]] * (players - 1) for a, b in pairings])
        at_once = min(total, COMPILED_GAMES // players)
        games = self._referee(agents, at_once * players, played.ledgers, playouts is not None)
        for start in range(0, total, at_once):
            deals, chosen = np.divmod(np.arange(start, min(start + at_once, total)), len(pairings))
            game_seeds, seats = seeds[deals].repeat(players), np.tile(range(players), len(deals))
            seated = lineups[chosen].repeat(players, axis=0)
            measures = self._play_games(games, seated, game_seeds, seats)
            if playouts is not None:
                self._estimate(games, seated[:, 1], game_seeds, seats, playouts, measures[..., 0])
            by_seat = measures.reshape(MEASURES, len(deals), players, players)
            for side in range(1 + self._is_mirrored):
                columns = self._column_of[sides[chosen, side], sides[chosen, 1 - side]]
                total_by_deal = sum(by_seat[:, :, seat, side] for seat in range(players))
                played.means[:, deals, columns] = total_by_deal / players

    def _estimate(
        self,
        games: Referee,
        opponents: np.ndarray,
        seeds: np.ndarray,
        seats: np.ndarray,
        playouts: int,
        measures: np.ndarray,
    ) -> None:
        """Replace the entrant's wins in these finished games by the advantage estimator's."""
        logged = games.states["logged"][: len(seeds)]
        lengths = np.where(games.forfeits[:, 0], games.moves_before_forfeit[:, 0], logged)
        for opponent in np.unique(opponents):
            at = np.flatnonzero(opponents == opponent)
            actions = games.logs["action"][at]
            measures[WIN, at] = estimate_win_shares(
                self.rules,
                *(seeds[at], seats[at], actions, lengths[at]),
                games.agents[opponent],
                playouts,
            )
        measures[SAME] = np.isclose(measures[WIN], 1 / self.rules.players)


class Against(Pairings):
    """The last agent is the opponent of all the others."""

    def _pairings(self) -> list[Pairing]:
        opponent = len(self.entrants) - 1
        return [(entrant, opponent) for entrant in range(opponent)]

    def compared_columns(self, absent: frozenset[int]) -> list[tuple[int, int]]:
        return list(itertools.combinations(self.live_columns(absent), 2))


class RoundRobin(Pairings):
    def __init__(self, settings: Settings, agents: Sequence[tuple[str, Any]]) -> None:
        super().__init__(settings, agents)
        self._is_mirrored = self.rules.players == 2 and settings.playouts is None

    def _pairings(self) -> list[Pairing]:
        return [(a, b) for a, b in itertools.permutations(range(len(self.entrants)), 2)]

    def compared_columns(self, absent: frozenset[int]) -> list[tuple[int, int]]:
        """A at B's table, and B at A's."""
        live = ((at, *self.pairings[at]) for at in self.live_columns(absent))
        return [(at, int(self._column_of[b, a])) for at, a, b in live if a < b]
