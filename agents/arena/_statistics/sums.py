"""Running sums over deals, and the 95% intervals that follow. A deal is one sample."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._playing.referee import MEASURES, SAME, WIN

_FIRST_GROUP = 16
_LARGEST_GROUP = 4096
ALPHA = 0.05
_RULE_OF_THREE = 3  # what n deals have not shown may still happen in 3 of n, at 95%


@dataclass(frozen=True)
class Sums:
    """By column, and `totals` and `squares` first by measure. Variances need two deals."""

    players: int
    deals: int
    totals: np.ndarray
    squares: np.ndarray
    win_products: np.ndarray  # by two columns

    @classmethod
    def empty(cls, players: int, columns: int) -> "Sums":
        zeros = np.zeros((MEASURES, columns))
        return cls(players, 0, zeros, zeros, np.zeros((columns, columns)))

    def plus(self, means: np.ndarray) -> "Sums":
        wins = np.ascontiguousarray(means[WIN])
        return Sums(
            self.players,
            self.deals + len(wins),
            self.totals + means.sum(1),
            self.squares + (means * means).sum(1),
            self.win_products + wins.T @ wins,
        )

    @functools.cached_property
    def means(self) -> np.ndarray:
        return self.totals / max(self.deals, 1)

    @functools.cached_property
    def variances(self) -> np.ndarray:
        """Of the means."""
        return (self.squares - self.totals**2 / self.deals) / (self.deals * (self.deals - 1))

    @functools.cached_property
    def covariance(self) -> np.ndarray:
        """Of the win rates, which shared deals and shared tables tie together."""
        spread = self.win_products - np.outer(self.totals[WIN], self.means[WIN])
        return spread / (self.deals * (self.deals - 1))


@dataclass(frozen=True)
class Intervals:
    """The kind of interval that a run uses. A margin is half an interval's width.

    Given a number of `comparisons`, the intervals hold for all of them together (Bonferroni).
    """

    is_sequential: bool = False  # they hold at all numbers of deals together, so at any stop
    is_advantage: bool = False
    alpha: float = ALPHA  # the chance that they miss

    def margin(self, sums: Sums, variance: Any, comparisons: int = 1, scale: Any = 1.0) -> Any:
        """Student's margin, or that of a confidence sequence with Robbins' normal mixture.

        The mixture is tuned to samples of about the size `scale`.
        """
        from scipy.special import ndtri, stdtrit  # slow to import, and no worker needs it

        deals = sums.deals
        alpha = self.alpha / comparisons
        student = stdtrit(deals - 1, 1 - alpha / 2)
        variance = np.maximum(variance, 0)
        if not self.is_sequential:
            return student * np.sqrt(variance)
        # The variance is only an estimate, so it is widened as Student's interval widens it.
        squares = deals**2 * variance * (student / ndtri(1 - alpha / 2)) ** 2 + scale**2
        return np.sqrt(squares * np.log(squares / (scale * alpha) ** 2)) / deals

    def win_margin(self, sums: Sums, variance: Any, comparisons: int = 1, same: Any = 0.0) -> Any:
        """The same, but never so narrow as to rule out games too rare to have come up.

        Such a deal may be wholly won or lost. With the advantage estimator, such a game may gain
        or lose about an equal share. That is added to the variance for the share `same` of games
        that told nothing, since a few large terms among many zeros fool Student's interval.
        """
        scale = max(1 / sums.players, 0.25) / sums.players if self.is_advantage else 1.0
        least = scale * (_RULE_OF_THREE + np.log(comparisons)) / sums.deals
        margin = self.margin(sums, variance, comparisons, scale)
        return np.maximum(np.hypot(margin, same * least), least)

    def gaps(self, sums: Sums, pairs: np.ndarray, comparisons: int) -> tuple[Any, Any]:
        """The differences between pairs of columns' win rates, and their margins."""
        one, other = pairs.T
        covariance = sums.covariance
        same = sums.means[SAME]
        variance = covariance[one, one] + covariance[other, other] - 2 * covariance[one, other]
        margins = self.win_margin(sums, variance, comparisons, np.maximum(same[one], same[other]))
        return sums.means[WIN, one] - sums.means[WIN, other], margins


class RunningSums:
    """Sums deals in fixed groups, and asks after each group whether that is enough.

    So neither rounding nor the point at which a run stops depends on how the work was divided.
    """

    def __init__(self, players: int, columns: int) -> None:
        # One attribute, so that Ctrl-C cannot come between the sums and the deals left over.
        self._state = Sums.empty(players, columns), np.zeros((MEASURES, 0, columns))

    @property
    def sums(self) -> Sums:
        sums, loose = self._state
        return sums.plus(loose)

    def add(self, means: np.ndarray, is_enough: Callable[[Sums], bool]) -> bool:
        """Returns whether `is_enough` came true. The deals after that point are left out."""
        sums, loose = self._state
        loose = np.concatenate([loose, means], axis=1)
        while loose.shape[1] >= (size := min(max(sums.deals // 16, _FIRST_GROUP), _LARGEST_GROUP)):
            sums = sums.plus(loose[:, :size])
            loose = loose[:, size:]
            if is_enough(sums):
                self._state = sums, loose[:, :0]
                return True
        self._state = sums, loose
        return False
