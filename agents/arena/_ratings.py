"""Bradley-Terry ratings for a round robin."""

import math
from collections.abc import Sequence

import numpy as np

from ._matches import Pairing
from ._tally import Sums

_ELO = 400 / math.log(10)
_NUDGE = 1e-4


def rate(sums: Sums, pairings: Sequence[Pairing]) -> tuple[np.ndarray, np.ndarray]:
    """Each entrant's rating on the Elo scale, with mean 0, and its margin by the delta method.

    The model gives strength a, against k seats of strength b, a win rate of a / (a + k b). So the
    lone seat's wins and a k-th of its losses are in the ratio a : b, as in a game for two.
    """
    import choix  # slow to import, and only round robins need it

    agent, opponent = np.array(pairings).T
    count, players = agent.max() + 1, sums.players

    def fit(win_rates: np.ndarray) -> np.ndarray:
        beats = np.zeros((count, count))
        beats[agent, opponent] += win_rates
        beats[opponent, agent] += (1 - win_rates) / (players - 1)
        return _ELO * choix.ilsr_pairwise_dense(beats, max_iter=10_000, tol=1e-12)

    # One more deal, ending level, keeps the rating of an entrant that never won finite.
    win_rates = (sums.wins + 1 / players) / (sums.deals + 1)
    ratings = fit(win_rates)
    steps = _NUDGE * np.minimum(win_rates, 1 - win_rates)
    slopes = np.array([fit(win_rates + nudge) - ratings for nudge in np.diag(steps)]).T / steps
    margins = sums.margin(np.einsum("ai,ij,aj->a", slopes, sums.covariance, slopes))
    least = np.abs(slopes).max(1) * sums.win_margin(np.zeros(1))
    return ratings, np.maximum(margins, least)
