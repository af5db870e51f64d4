"""Playing moves to the end of the game on deals that agree with a view, and their intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from onecard_env._inference.replays import compiled_agent, faults_of, require_short_game
from onecard_env._inference.sampling import Sampler
from onecard_env._players.compiled import bind
from onecard_env._players.spec import fixed_name
from onecard_env._state.rows import rows_of
from onecard_env.rules import Rules
from onecard_env.view import View

from ..search._trials import TRIAL, tabulate

MIN_DEALS, MAX_DEALS = 100, 1_000_000
_DEALS_PER_CHAIN = 256  # starting a chain costs about as much as 300 playouts


class Playouts:
    """`agent` plays every seat, or `finisher` does after the round in play.

    `opponents` is the model for inference, as in `View.sample`.
    """

    def __init__(
        self, rules: Rules, first_round: int, agent: Any, opponents: Any, finisher: Any = None
    ) -> None:
        require_short_game(rules, first_round, "each move is played out to the end of the game")
        self.label, self._opponents = fixed_name(agent, rules), opponents
        player = compiled_agent(agent, "playing games out")
        finisher = compiled_agent(finisher or player, "playing games out")
        self._players = {"player": bind(player, rules), "finisher": bind(finisher, rules)}
        if not isinstance(opponents, list | tuple | None):
            self._opponents = compiled_agent(opponents, "a model of the opponents")
            bind(self._opponents, rules)  # refuses weights for another game

    def wins(
        self,
        view: View,
        actions: Sequence[int],
        deals: int,
        stream: np.random.SeedSequence,
        min_chains: int = 12,
    ) -> np.ndarray:
        """Win shares, with a column for each action and rows that are independent of each other.

        A row is one deal. Inferred deals come from Markov chains, so then it is one chain's mean.
        With no chains, nothing is inferred.
        """
        trial, wins = np.zeros(1, TRIAL), np.empty((deals, len(actions)), np.float32)
        for role, (policy, parameters) in self._players.items():
            trial[role] = policy, parameters.ctypes.data
        opponents = self._opponents if min_chains else None
        with faults_of(self.label), Sampler(view, opponents) as sampler:
            chains = max(deals // _DEALS_PER_CHAIN, min_chains) if sampler.infers else 1
            seeds = np.array_split(stream.generate_state(deals, np.uint64), chains)
            for own_seeds, table in zip(seeds, tables := np.array_split(wins, chains), strict=True):
                trial["dealer"] = sampler.dealer(len(table))
                tabulate(rows_of(view), np.array(actions), trial, own_seeds, table)
        return np.array([each.mean(0, dtype=float) for each in tables]) if sampler.infers else wins


def margin(samples: np.ndarray, deals: int, tail: float = 0.025) -> float:
    """Half the width of an interval for the mean, which leaves probability `tail` on each side.

    It is never less than 3 / deals, the most that can be shown by deals that all agree.
    """
    return max(float(stdtrit(len(samples) - 1, 1 - tail)) * standard_error(samples), 3 / deals)


def standard_error(samples: np.ndarray) -> float:
    return float(samples.std(ddof=1, dtype=float) / len(samples) ** 0.5)
