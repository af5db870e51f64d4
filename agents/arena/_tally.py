"""Running sums over deals, and the intervals that follow. A deal is one sample."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ._matches import Played

_FIRST_GROUP, _LARGEST_GROUP = 16, 4096
_RULE_OF_THREE = 3  # what n deals have not shown may still happen in 3 of n, at 95%


class Sums(NamedTuple):
    """By pairing. The estimates need at least two deals."""

    players: int
    deals: int
    wins: np.ndarray
    win_products: np.ndarray  # by two pairings
    scores: np.ndarray
    score_squares: np.ndarray
    truncated: np.ndarray
    lead_squares: np.ndarray

    def plus(self, wins: np.ndarray, scores: np.ndarray, truncated: np.ndarray) -> "Sums":
        return Sums(
            self.players,
            self.deals + len(wins),
            self.wins + wins.sum(0),
            self.win_products + np.einsum("di,dj->ij", wins, wins),
            self.scores + scores.sum(0),
            self.score_squares + (scores * scores).sum(0),
            self.truncated + truncated.sum(0),
            self.lead_squares + ((wins - (1 - truncated) / self.players) ** 2).sum(0),
        )

    @property
    def win_rates(self) -> np.ndarray:
        return self.wins / self.deals

    @property
    def covariance(self) -> np.ndarray:
        """Of the win rates, which shared deals tie together."""
        spread = self.win_products - np.outer(self.wins, self.win_rates)
        return spread / (self.deals * (self.deals - 1))

    @property
    def leads(self) -> tuple[np.ndarray, np.ndarray]:
        """The win rate less an equal share of the games that had a winner, and its variance."""
        total = self.wins - (self.deals - self.truncated) / self.players
        return total / self.deals, self._variance(total, self.lead_squares)

    @property
    def score_margins(self) -> np.ndarray:
        return self.margin(self._variance(self.scores, self.score_squares))

    def _variance(self, total: np.ndarray, squares: np.ndarray) -> np.ndarray:
        return (squares - total**2 / self.deals) / (self.deals * (self.deals - 1))

    def margin(self, variance: np.ndarray) -> np.ndarray:
        """Half the width of Student's 95% interval."""
        return stdtrit(self.deals - 1, 0.975) * np.sqrt(np.maximum(variance, 0))

    def win_margin(self, variance: np.ndarray) -> np.ndarray:
        """The same, but never so narrow as to rule out deals too rare to have come up."""
        return np.maximum(self.margin(variance), _RULE_OF_THREE / self.deals)

    def gap_variances(self, pairs: list[tuple[int, int]]) -> np.ndarray:
        """The variance of the difference between each two pairings' win rates."""
        one, other = np.array(pairs, int).reshape(-1, 2).T
        covariance = self.covariance
        return covariance[one, one] + covariance[other, other] - 2 * covariance[one, other]


class Tally:
    """Sums deals in fixed groups, so that neither rounding nor the point at which `precision` is
    reached depends on how the work was divided. `pairs` are the pairings that get compared.
    """

    def __init__(
        self, players: int, pairings: int, pairs: list[tuple[int, int]], precision: float | None
    ) -> None:
        self._pairs, self._precision = pairs, precision
        zeros = np.zeros(pairings)
        sums = Sums(players, 0, zeros, np.zeros((pairings, pairings)), zeros, zeros, zeros, zeros)
        # One attribute, so that Ctrl-C cannot come between the sums and the deals left over.
        self._state = sums, np.zeros((3, 0, pairings))
        self._widest = math.inf

    @property
    def sums(self) -> Sums:
        sums, loose = self._state
        return sums.plus(*loose)

    @property
    def is_precise(self) -> bool:
        return self._precision is not None and self._widest <= self._precision

    @property
    def deals_needed(self) -> float:
        """An estimate of the deals that the precision takes in all; infinite if there is none."""
        if self._precision is None or self._widest == math.inf:
            return math.inf
        return self._state[0].deals * (self._widest / self._precision) ** 2

    def add(self, played: Played) -> None:
        sums, loose = self._state
        loose = np.concatenate([loose, np.stack(played[:3])], axis=1)
        while loose.shape[1] >= (size := min(max(sums.deals // 16, _FIRST_GROUP), _LARGEST_GROUP)):
            sums, loose = sums.plus(*loose[:, :size]), loose[:, size:]
            if self._precision is not None:
                gaps = sums.gap_variances(self._pairs) if self._pairs else sums.leads[1]
                variances = [sums.covariance.diagonal(), gaps]
                self._widest = float(sums.win_margin(np.concatenate(variances)).max())
                if self.is_precise:
                    loose = loose[:, :0]
        self._state = sums, loose
