"""The learning curve: where its points lie, its CSV file, and its picture."""

import csv
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from onecard_env._support.files import read_text, replacing, write_atomically
from onecard_env._support.text import printable
from onecard_env.rules import Rules

# A point follows each of these shares of the budget. Most of the gain comes early.
SHARES = (*(2.0**-power for power in range(8, 3, -1)), *(eighth / 8 for eighth in range(1, 9)))
_FORMS = ".0f", ".1f", ".0f", ".5f", ".5f", ".5f", ".7f", ".6g", ".6g", ".6g"  # of a point's fields
LATE = 1 / 20  # the share of the steps from which the picture's second half begins


class Point(NamedTuple):
    """One evaluation during training."""

    steps: float
    seconds: float
    games: float
    win_rate: float
    ci95_low: float
    ci95_high: float
    exploitability: float | None = None  # on a small game, where all is exact and `games` is 0
    policy_loss: float | None = None  # this and the next two are of the update before the point
    value_loss: float | None = None
    entropy: float | None = None


def with_losses(point: Point, figures: Mapping[str, float]) -> Point:
    """`figures` are those of an update."""
    return point._replace(
        policy_loss=figures.get("train/policy_gradient_loss", figures.get("train/policy_loss")),
        value_loss=figures.get("train/value_loss"),
        entropy=figures.get("train/entropy"),
    )


def table_of(points: Sequence[Point]) -> np.ndarray:
    """``[points, fields]``, with NaN for None."""
    return np.array(points, np.float64).reshape(-1, len(Point._fields))


def points_of(table: np.ndarray) -> list[Point]:
    """Undo `table_of`."""
    return [Point(*row) for row in np.where(np.isnan(table), None, table).tolist()]  # type: ignore[call-overload]


def columns_of(points: Sequence[Point]) -> np.ndarray:
    """The steps, and the figure that is drawn with the ends of its interval."""
    rows = [
        (point.steps, *(point[3:6] if point.exploitability is None else [point.exploitability] * 3))
        for point in points
    ]
    return np.reshape(rows, (-1, 4)).T


def save_csv(path: Path, points: Sequence[Point]) -> None:
    forms = dict(zip(Point._fields, _FORMS, strict=True))
    if all(point.exploitability is None for point in points):
        del forms["exploitability"]
    rows = [list(forms)]
    for point in points:
        values = {name: getattr(point, name) for name in forms}
        rows.append(
            ["" if each is None else format(each, forms[name]) for name, each in values.items()]
        )
    write_atomically(path, "".join(",".join(row) + "\n" for row in rows))


def load_csv(path: Path) -> list[Point]:
    rows = csv.DictReader(read_text(path, 2**24).splitlines())
    try:
        return [
            Point(**{name: float(row[name]) for name in Point._fields if row.get(name)})
            for row in rows
        ]
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"{path} is no learning curve, or has been changed") from None


def save_picture(
    path: Path,
    curves: Mapping[str, np.ndarray],
    rules: Rules,
    against: str | None,
    task: str | None = None,
    dashed: Collection[str] = (),
) -> None:
    """The whole of each curve, and beside it the late part, in which the gains are small.

    Curves are as from `columns_of`. They are `against` nobody if they show exploitability.
    """
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4), dpi=120, layout="constrained")
    whole, late = figure.subplots(1, 2)
    level, meaning = (1 / rules.players, "chance") if against else (0, "equilibrium")
    whole.axhline(level, color="grey", linestyle="--", linewidth=1, label=meaning)
    draw_curves(whole, curves, 0, dashed)
    draw_curves(late, curves, LATE, dashed)
    whole.set_xlabel("decisions of training" if task else "steps of training")
    late.set_xlabel("the same, without the first 5%")
    whole.set_ylabel("win rate, with its 95% interval" if against else "exact exploitability")
    title = f"{rules.title} with {rules.pack_size} cards: what a best response wins above one half"
    if against:
        title = f"{rules.title}: one seat against {rules.players - 1} × {printable(against)[-40:]}"
    figure.suptitle(f"{task}. {title}" if task else title, parse_math=False)
    legend = whole.get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=3, frameon=False)
    with replacing(path) as scratch:
        figure.savefig(scratch)


def draw_curves(
    axes: Any, curves: Mapping[str, np.ndarray], start: float, dashed: Collection[str] = ()
) -> None:
    """Each with its interval, from the share `start` of its steps on."""
    from matplotlib.ticker import EngFormatter, PercentFormatter

    for name, columns in curves.items():
        steps, figure, low, high = columns[:, columns[0] >= start * columns[0].max(initial=0)]
        label = printable(name).replace("$", r"\$")
        style = {"linestyle": "--", "linewidth": 1} if name in dashed else {}
        axes.plot(steps, figure, marker=".", label=f" {label}", **style)  # "_" would hide it
        axes.fill_between(steps, low, high, alpha=0.2, linewidth=0)
    axes.locator_params(axis="x", nbins=5)
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
