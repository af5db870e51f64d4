"""From sums to a report: intervals, differences and verdicts."""

import itertools
import math

import numpy as np

from ._matches import Matches
from ._ratings import rate
from ._report import Difference, Rating, Report, Result
from ._tally import Sums

_POWER = (1.96 + 0.84) / 1.96  # a gap of this many margins shows in four runs of five
_SMALLEST_GAP = 0.1  # in margins: an estimate from a smaller one would be noise


def is_round_robin(matches: Matches) -> bool:
    return len({opponent for _, opponent in matches.pairings}) > 1


def compared_pairs(matches: Matches) -> list[tuple[int, int]]:
    """The pairings to set against each other: A and B at C's table, or each at the other's."""
    pairings = matches.pairings
    if is_round_robin(matches):
        return [(at, pairings.index((b, a))) for at, (a, b) in enumerate(pairings) if a < b]
    return list(itertools.combinations(range(len(pairings)), 2))


def report_of(matches: Matches, sums: Sums, interrupted: bool = False) -> Report:
    results = _results(matches, sums)
    pairs, games = compared_pairs(matches), results[0].games
    gaps = [
        (results[a].agent, results[b].agent, results[a].win_rate - results[b].win_rate, variance)
        for (a, b), variance in zip(pairs, sums.gap_variances(pairs), strict=True)
    ]
    if not pairs:  # in the lone entrant's seat, the opponent would win an equal share
        [lead], [variance] = sums.leads
        gaps = [(results[0].agent, results[0].against, float(lead), variance)]
    differences = tuple(
        _difference(agent, other, gap, float(sums.win_margin(variance)), games)
        for agent, other, gap, variance in gaps
    )
    ratings = _ratings(matches, sums) if is_round_robin(matches) else ()
    return Report(matches.rules, matches.seed, results, differences, ratings, interrupted)


def _results(matches: Matches, sums: Sums) -> tuple[Result, ...]:
    players = matches.rules.players
    win_rates, win_margins = sums.win_rates, sums.win_margin(sums.covariance.diagonal())
    scores, score_margins = sums.scores / sums.deals, sums.score_margins
    return tuple(
        Result(
            agent=matches.entrants[agent].name,
            against=matches.entrants[opponent].name,
            games=sums.deals * players,
            win_rate=float(win_rates[at]),
            ci95=_interval(win_rates[at], win_margins[at], 0, 1),
            mean_score=float(scores[at]),
            score_ci95=_interval(scores[at], score_margins[at]),
            truncated=round(sums.truncated[at] * players),
        )
        for at, (agent, opponent) in enumerate(matches.pairings)
    )


def _difference(agent: str, other: str, gap: float, margin: float, games: int) -> Difference:
    if abs(gap) > margin:
        more = 0
        better, worse = (agent, other) if gap > 0 else (other, agent)
        verdict = f"{better} is better than {worse}"
    else:
        needed = games * (_POWER / max(abs(gap) / margin, _SMALLEST_GAP)) ** 2
        more = int(float(f"{needed - games:.2g}"))
        verdict = f"too close to call: about {more:,} more games needed"
    return Difference(agent, other, gap, _interval(gap, margin, -1, 1), more, verdict)


def _ratings(matches: Matches, sums: Sums) -> tuple[Rating, ...]:
    # Rounding hides the last bits, which differ between linear algebra libraries.
    ratings, margins = np.round(rate(sums, matches.pairings), 2) + 0.0
    rated = [
        Rating(entrant.name, rating, (round(rating - margin, 2), round(rating + margin, 2)))
        for entrant, rating, margin in zip(
            matches.entrants, ratings.tolist(), margins.tolist(), strict=True
        )
    ]
    return tuple(sorted(rated, key=lambda entry: -entry.rating))


def _interval(
    centre: float, margin: float, low: float = -math.inf, high: float = math.inf
) -> tuple[float, float]:
    return float(max(centre - margin, low)), float(min(centre + margin, high))
