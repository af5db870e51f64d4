"""Intervals over runs.

The runs of a group are ``[runs, 3]``: each run's figure, and the ends of its own 95% interval.
"""

import math

import numpy as np

_Z95 = 1.959964

Interval = tuple[float, float]


def mean_of(runs: np.ndarray) -> tuple[float, Interval | None]:
    """With Student's interval, which one run cannot give.

    A few runs may agree by chance, so it is never narrower than the luck of their games allows.
    """
    from scipy.stats import t

    mean = float(runs[:, 0].mean())
    if len(runs) == 1:
        return mean, None
    margin = float(max(t.ppf(0.975, len(runs) - 1) * _spread(runs), _Z95 * _luck(runs)))
    return mean, (max(mean - margin, 0.0), min(mean + margin, 1.0))


def lead_of(first: np.ndarray, second: np.ndarray, tests: int) -> tuple[float, Interval]:
    """With Welch's interval, widened by Bonferroni's correction for so many `tests`."""
    from scipy.stats import norm, t

    level = 1 - 0.025 / tests
    margin = norm.ppf(level) * math.hypot(_luck(first), _luck(second))
    if spread := math.hypot(_spread(first), _spread(second)):
        freedom = spread**4 / sum(_spread(each) ** 4 / (len(each) - 1) for each in (first, second))
        margin = max(margin, t.ppf(level, freedom) * spread)
    lead = float(first[:, 0].mean() - second[:, 0].mean())
    return lead, (lead - float(margin), lead + float(margin))


def _spread(runs: np.ndarray) -> float:
    """The standard error of the mean, as the differences between the runs show it."""
    return float(runs[:, 0].std(ddof=1) / len(runs) ** 0.5)


def _luck(runs: np.ndarray) -> float:
    """The standard error of the mean, from the games alone."""
    return float(np.linalg.norm(runs[:, 2] - runs[:, 1]) / (2 * _Z95) / len(runs))


def mean_curve(curves: list[np.ndarray]) -> np.ndarray:
    """Each curve is ``[4, points]``: the steps, the figure and the ends of its interval.

    The mean has the first run's points, as far as all runs reach. Between its own points, a run
    is a line. The interval of a single run is NaN.
    """
    if not all(curve.size for curve in curves):
        return np.empty((4, 0))
    first = max(curve[0, 0] for curve in curves)
    last = min(curve[0, -1] for curve in curves)
    steps = np.unique(curves[0][0].clip(min(first, last), last))
    runs = np.array([[np.interp(steps, curve[0], row) for row in curve[1:]] for curve in curves])
    means = map(mean_of, runs.transpose(2, 0, 1))
    rows = [(mean, *(interval or (np.nan, np.nan))) for mean, interval in means]
    return np.vstack([steps, np.transpose(rows)])
