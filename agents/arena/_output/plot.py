"""A report as a figure. Only this file imports matplotlib."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from onecard_env._support.text import printable

from .._statistics.results import Findings
from .text import ranking, title

_LONGEST_LABEL = 32


def figure(report: Findings) -> Figure:
    names = ranking(report)
    height = 1.6 + (0.5 if report.ratings or len(names) < 12 else 0.25) * len(names)
    if report.ratings:
        drawn = Figure((8 + 0.7 * len(names), height + 1), layout="constrained")
        left, right = drawn.subplots(1, 2)
        _intervals(left, names, [(each.rating, *each.ci95) for each in report.ratings], 0)
        left.set_xlabel("rating, with its 95% interval")
        _heat_map(right, report, names)
    else:
        withdrawn = [each.agent for each in report.conduct if each.withdrawn]
        drawn = Figure((7, height + 0.25 * len(withdrawn)), layout="constrained")
        axes = drawn.subplots()
        rates = {each.agent: (each.win_rate, *each.ci95) for each in report.results}
        percents = [tuple(100 * rate for rate in rates[name]) for name in names]
        _intervals(axes, names + withdrawn, percents, 100 / report.rules.players)
        opponent = _label(report.results[0].against)
        axes.set_xlabel(f"win % against {opponent}, with its 95% interval")
    drawn.suptitle(title(report), wrap=True)
    return drawn


def _intervals(axes: Axes, names: list[str], points: list[tuple[float, ...]], level: float) -> None:
    """Names beyond the last of the `points` are those of withdrawn entrants."""
    centre, low, high = np.reshape(points, (-1, 3)).T
    axes.axvline(level, color="grey", linestyle="--", linewidth=1)
    axes.errorbar(
        centre, range(len(points)), xerr=[centre - low, high - centre], fmt="o", capsize=4
    )
    for row in range(len(points), len(names)):
        axes.text(0.01, row, "withdrawn", transform=axes.get_yaxis_transform(), va="center")
    axes.set_yticks(range(len(names)), map(_label, names))
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(axis="x", alpha=0.3)


def _heat_map(axes: Axes, report: Findings, names: list[str]) -> None:
    order = [report.agents.index(name) for name in names]
    percents = 100 * report.payoffs[np.ix_(order, order)]
    np.fill_diagonal(percents, np.nan)
    level = 100 / report.rules.players
    reach = max(float(np.nanmax(np.abs(percents - level))), 0.1)
    # The palest two thirds of the colours, on which black figures stay readable.
    axes.imshow(percents, cmap="RdBu", norm=CenteredNorm(level, 1.5 * reach), aspect="auto")
    for row, column in np.argwhere(~np.isnan(percents)):
        axes.text(column, row, f"{percents[row, column]:.1f}", ha="center", va="center")
    axes.set_xticks(range(len(names)), map(_label, names), rotation=30, ha="right")
    axes.set_yticks(range(len(names)), map(_label, names))
    axes.set_xlabel("win % of the row against a table of the column")


def _label(name: str) -> str:
    text = printable(name)
    short = text if len(text) <= _LONGEST_LABEL else "…" + text[1 - _LONGEST_LABEL :]
    return short.replace("$", r"\$")
