"""Bradley-Terry ratings for a round robin."""

import math

import numpy as np

from .._playing.referee import SAME, WIN
from .sums import Intervals, Sums

_ELO = 400 / math.log(10)


def rate(
    sums: Sums, intervals: Intervals, columns: list[int], pairings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each entrant's rating on the Elo scale, with mean 0, and its margin by the delta method.

    `pairings` has the two entrants of each of the `columns`, numbered from 0 without gaps.

    The model gives strength a, against k seats of strength b, a win rate of a / (a + k b). So the
    lone seat's wins and a k-th of its losses are in the ratio a : b, as in a game for two.
    """
    import choix  # slow to import, and only round robins need it

    (agent, opponent) = pairings.T
    count = pairings.max() + 1
    players = sums.players
    # One more deal, ending level, keeps the rating of an entrant that never won finite.
    win_rates = (sums.totals[WIN, columns].clip(0, sums.deals) + 1 / players) / (sums.deals + 1)
    beats = np.zeros((count, count))
    beats[agent, opponent] += win_rates
    beats[opponent, agent] += (1 - win_rates) / (players - 1)
    strengths = choix.ilsr_pairwise_dense(beats, max_iter=10_000, tol=1e-12)

    # A rating's slope by a win rate: the inverse Hessian, times that rate's pull on the gradient.
    chances = 1 / (1 + np.exp(strengths - strengths[:, None]))
    weights = (beats + beats.T) * chances * chances.T
    inverse = np.linalg.pinv(np.diag(weights.sum(1)) - weights, 1e-13, hermitian=True)
    pulls = 1 - chances[agent, opponent] * (players - 2) / (players - 1)
    slopes = _ELO * (inverse[:, agent] - inverse[:, opponent]) * pulls
    variances = (slopes @ sums.covariance[np.ix_(columns, columns)] * slopes).sum(1)
    scale = np.abs(slopes).max(1)
    same = sums.means[SAME, columns].max()
    return _ELO * strengths, scale * intervals.win_margin(sums, variances / scale**2, same=same)
