"""Playing moves to the end of the game on deals that agree with a view, and their intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from onecard_env._inference.models import model_of, require_short_game
from onecard_env._inference.playouts import move_outcomes
from onecard_env._inference.sampling import deal_in_chains, opponent_models
from onecard_env.rules import Rules
from onecard_env.view import View

MIN_DEALS = 100
MAX_DEALS = 1_000_000
_DEALS_PER_CHAIN = 256  # starting a chain costs about as much as 300 playouts
_CHAINS_AT_ONCE = 16


class Playouts:
    """`agent` plays every seat, or `finisher` does after the round in play.

    `opponents` is the model for inference, as in `View.sample`.
    """

    def __init__(
        self, rules: Rules, first_round: int, agent: Any, opponents: Any, finisher: Any = None
    ) -> None:
        require_short_game(rules, first_round, "each move is played out to the end of the game")
        self._player = model_of(agent, rules, "playing games out")
        self._finisher = model_of(finisher or self._player, rules, "playing games out")
        self._opponents = None if opponents is None else opponent_models(opponents, rules)
        self.label = self._player.spec.fixed_name(rules)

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
        count = max(deals // _DEALS_PER_CHAIN, min_chains, 1)
        chains = np.array_split(stream.generate_state(deals, np.uint64), count)
        opponents = self._opponents if min_chains else None
        tables: list[np.ndarray] = []
        for first in range(0, count, _CHAINS_AT_ONCE):
            some = chains[first : first + _CHAINS_AT_ONCE]
            worlds, infers = deal_in_chains(view, some, opponents)
            indices = np.arange(len(worlds)).repeat(len(actions))
            moves = np.tile(actions, len(worlds))
            wins = move_outcomes(worlds, indices, moves, self._player, self._finisher)
            ends = np.cumsum([len(chain) for chain in some[:-1]], dtype=int)
            tables += np.split(wins.astype(np.float32).reshape(len(worlds), -1), ends)
        if infers:
            return np.array([table.mean(0, dtype=float) for table in tables])
        return np.concatenate(tables)


def margin(samples: np.ndarray, deals: int, tail: float = 0.025) -> float:
    """Half the width of an interval for the mean, which leaves probability `tail` on each side.

    It is never less than 3 / deals, the most that can be shown by deals that all agree.
    """
    return max(float(stdtrit(len(samples) - 1, 1 - tail)) * standard_error(samples), 3 / deals)


def standard_error(samples: np.ndarray) -> float:
    return float(samples.std(ddof=1, dtype=float) / len(samples) ** 0.5)
