"""The learning curve, as a CSV file and as a picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from onecard_env._support.files import replacing, write_atomically
from onecard_env._support.text import printable
from onecard_env.rules import Rules


class Point(NamedTuple):
    """One small evaluation during training."""

    steps: float
    seconds: float
    games: float
    win_rate: float
    ci95_low: float
    ci95_high: float


def save_csv(path: Path, points: Sequence[Point]) -> None:
    rows = [",".join(Point._fields)]
    rows += ["{:.0f},{:.1f},{:.0f},{:.5f},{:.5f},{:.5f}".format(*point) for point in points]
    write_atomically(path, "\n".join(rows) + "\n")


def save_picture(path: Path, points: Sequence[Point], rules: Rules, against: str) -> None:
    steps, _, _, win_rate, low, high = np.reshape(points, (-1, len(Point._fields))).T
    figure = Figure(figsize=(7, 4), dpi=130, layout="constrained")
    axes = figure.subplots()
    axes.plot(steps, win_rate, marker=".", label="win rate")
    axes.fill_between(steps, low, high, alpha=0.2, linewidth=0, label="95% interval")
    axes.axhline(1 / rules.players, color="grey", linestyle="--", linewidth=1, label="chance")
    title = f"{rules.title}: one seat against {rules.players - 1} × {printable(against)[-40:]}"
    axes.set_title(title, parse_math=False)
    axes.set_xlim(left=0)
    axes.set_xlabel("steps of training")
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    with replacing(path) as scratch:
        figure.savefig(scratch)
