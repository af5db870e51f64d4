"""Comparing groups of runs, with intervals over the runs: ``onecard-compare``."""

import itertools
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors

from onecard_env._support.commands import Parser, run_command
from onecard_env._support.extras import require_extra
from onecard_env._support.files import PathLike, expand
from onecard_env._support.text import printable

from ..arena._output.saving import checked_plot
from ..arena._output.text import markdown_table
from ._runs import folder as files
from ._runs.curve import columns_of, save_picture
from ._runs.evaluation import curve_opponent
from ._runs.finished import Run
from ._settings import CODE, DECLARATIONS

__all__ = ["Comparison", "compare_runs", "main"]

_NAME = "onecard-compare"
_Z95 = 1.959964
_INCIDENTAL = (
    *("seed", "device", "threads", "eager"),
    *("eval_games", "curve_games", "checkpoint_seconds", "snapshot_steps"),
)


class GroupResult(NamedTuple):
    """The mean of a group's last evaluations against one opponent. `games` is of all its runs."""

    group: str
    against: str
    runs: int
    games: int
    win_rate: float
    ci95: tuple[float, float]


class GroupDifference(NamedTuple):
    group: str
    other: str
    against: str
    difference: float
    ci95: tuple[float, float]


class Comparison:
    """`results` and `differences` of some groups of runs. Printing it gives their tables.

    On a small game, `exploitability` has each group's mean at the end, and its 95% interval.
    """

    def __init__(self, groups: Mapping[str, Sequence[Run]]) -> None:
        self._groups = groups
        runs = [run for group in groups.values() for run in group]
        self._rules = runs[0]._settings.rules
        for run in runs:
            if run._settings.rules != self._rules:
                raise ValueError(f"{run.folder} has other rules than {runs[0].folder}")
        for name, group in groups.items():
            if len({run._settings.seed for run in group}) < max(len(group), 2):
                raise ValueError(
                    f"{name} needs two or more runs, each with a seed of its own, for an interval "
                    "over runs; train them with --seeds"
                )
            _require_alike(group)
        last = {run: {result.against: result for result in run.results} for run in runs}
        shared = [name for name in last[runs[0]] if all(name in last[run] for run in runs)]
        if not shared:
            raise ValueError("these runs were not evaluated against any one opponent")
        gaps = {name: [run._exploitability for run in group] for name, group in groups.items()}
        self.exploitability = {
            name: _mean(np.array([(gap, gap, gap) for gap in each]))
            for name, each in gaps.items()
            if None not in each
        }
        self.results: list[GroupResult] = []
        self.differences: list[GroupDifference] = []
        pairs = list(itertools.combinations(groups, 2))
        for against in shared:
            rates = {}
            for name, group in groups.items():
                results = [last[run][against] for run in group]
                rates[name] = np.array([(each.win_rate, *each.ci95) for each in results])
                games = sum(each.games for each in results)
                self.results.append(
                    GroupResult(name, against, len(group), games, *_mean(rates[name]))
                )
            for name, other in pairs:
                lead = _lead(rates[name], rates[other], len(pairs) * len(shared))
                self.differences.append(GroupDifference(name, other, against, *lead))

    def plot(self, path: PathLike) -> None:
        """Draw each group's mean learning curve, as ``.png``, ``.svg`` or ``.pdf``."""
        require_extra("plot", "matplotlib")
        runs = [run for group in self._groups.values() for run in group]
        against, *others = {curve_opponent(run._settings) for run in runs}
        if others or 0 < len(self.exploitability) < len(self._groups):
            other = others[0] if others else "a best response"
            raise ValueError(f"some curves are against {against}, and some against {other}")
        curves = {name: _mean_curve(group) for name, group in self._groups.items()}
        save_picture(Path(path), curves, self._rules, None if self.exploitability else against)

    def __str__(self) -> str:
        rows = [["group", "against", "runs", "games", "win rate", "95% interval over runs"]]
        for group, against, runs, games, rate, (low, high) in self.results:
            rows += [
                [group, against, f"{runs}", f"{games:,}", f"{rate:.2%}", f"{low:.2%} to {high:.2%}"]
            ]
        leads = [["pair", "against", "lead in points", "verdict"]]
        for group, other, against, lead, (low, high) in self.differences:
            better = f"{group if lead > 0 else other} is better"
            points = f"{100 * lead:+.2f} ({100 * low:+.2f} to {100 * high:+.2f})"
            leads += [
                [
                    f"{group} - {other}",
                    against,
                    points,
                    better if low * high > 0 else "not told apart",
                ]
            ]
        gaps = [["group", "exact exploitability", "95% interval over runs"]]
        for group, (gap, (low, high)) in self.exploitability.items():
            gaps += [[group, f"{gap:.2%}", f"{low:.2%} to {high:.2%}"]]
        return "\n\n".join(markdown_table(each) for each in (rows, leads, gaps) if each[1:])


def _require_alike(group: Sequence[Run]) -> None:
    """The runs of a group may differ only in their seeds, and in how they were run and measured."""
    first, *others = group
    for run in others:
        ours = _experiment_of(first)
        theirs = _experiment_of(run)
        for name in (name for name in ours if ours[name] != theirs[name]):
            raise ValueError(
                f"{first.folder} and {run.folder} are no seeds of one experiment: they differ in "
                f"{name}, {ours[name]!r} and {theirs[name]!r}; compare them as separate groups"
            )


def _experiment_of(run: Run) -> dict[str, Any]:
    facts = {name: getattr(run._settings, name) for name in DECLARATIONS if name not in _INCIDENTAL}
    facts |= {name: os.path.basename(facts[name]) for name in CODE if facts[name]}
    facts["init"] = bool(facts["init"])  # each seed may go on from a run of its own
    facts["the number of weights"] = None
    if (path := run.folder / files.AGENT).is_file():  # one class may have been edited
        with safetensors.safe_open(path, "numpy") as file:
            shapes = [file.get_slice(name).get_shape() for name in file.keys()]  # noqa: SIM118
        facts["the number of weights"] = sum(map(math.prod, shapes))
    return facts


def _mean(rates: np.ndarray) -> tuple[float, tuple[float, float]]:
    """From ``[runs, 3]``: each run's figure, and the ends of its own 95% interval.

    The result has Student's interval. A few runs may agree by chance, so it is never narrower than
    the luck of their games allows.
    """
    from scipy.stats import t

    mean = float(rates[:, 0].mean())
    margin = float(max(t.ppf(0.975, len(rates) - 1) * _spread(rates), _Z95 * _luck(rates)))
    return mean, (max(mean - margin, 0.0), min(mean + margin, 1.0))


def _lead(first: np.ndarray, second: np.ndarray, tests: int) -> tuple[float, tuple[float, float]]:
    """With Welch's interval, widened by Bonferroni's correction for so many `tests`."""
    from scipy.stats import norm, t

    level = 1 - 0.025 / tests
    margin = norm.ppf(level) * math.hypot(_luck(first), _luck(second))
    if spread := math.hypot(_spread(first), _spread(second)):
        freedom = spread**4 / sum(_spread(each) ** 4 / (len(each) - 1) for each in (first, second))
        margin = max(margin, t.ppf(level, freedom) * spread)
    lead = float(first[:, 0].mean() - second[:, 0].mean())
    return lead, (lead - float(margin), lead + float(margin))


def _spread(rates: np.ndarray) -> float:
    """The standard error of the mean, as the differences between the runs show it."""
    return float(rates[:, 0].std(ddof=1) / len(rates) ** 0.5)


def _luck(rates: np.ndarray) -> float:
    """The standard error of the mean, from the games alone."""
    return float(np.linalg.norm(rates[:, 2] - rates[:, 1]) / (2 * _Z95) / len(rates))


def _mean_curve(group: Sequence[Run]) -> np.ndarray:
    """At the first run's points, as far as all runs reach. Between its own, a run is a line."""
    curves = [columns_of(run.curve) for run in group]
    if not all(curve.size for curve in curves):
        return columns_of([])
    steps = curves[0][0][curves[0][0] <= min(curve[0, -1] for curve in curves)]
    rates = np.array([[np.interp(steps, curve[0], row) for row in curve[1:]] for curve in curves])
    means = map(_mean, rates.transpose(2, 0, 1))
    return np.transpose([(at, mean, *ci95) for at, (mean, ci95) in zip(steps, means, strict=True)])


def compare_runs(groups: Any) -> Comparison:
    """Compare groups of runs, given as a list, or as a dict that names them.

    A group is the folder of ``train(seeds=N)``, a pattern, or a list of runs or of their folders.
    """
    if isinstance(groups, str | os.PathLike):
        groups = [groups]
    if not isinstance(groups, Mapping):
        groups = {_name_of(group, number): group for number, group in enumerate(groups, 1)}
    if not groups:
        raise ValueError("name at least one group of runs")
    return Comparison({str(name): _runs_of(group) for name, group in groups.items()})


def _name_of(group: Any, number: int) -> str:
    return os.fspath(group) if isinstance(group, str | os.PathLike) else f"group {number}"


def _runs_of(group: Any) -> list[Run]:
    listed = expand(os.fspath(group)) if isinstance(group, str | os.PathLike) else group
    folders = [each.folder if isinstance(each, Run) else Path(each).expanduser() for each in listed]
    return [Run(run) for folder in folders for run in files.runs_in(folder)]


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(_NAME, lambda: _compare(argv))


def _compare(argv: Sequence[str] | None) -> None:
    parser = Parser(prog=_NAME, description="Compare groups of training runs.")
    parser.add_argument(
        "groups", nargs="+", metavar="GROUP", help="a folder from --seeds, or a quoted pattern"
    )
    parser.add_argument(
        "--plot", default="curves.png", metavar="FILE", help="the curves (default %(default)s)"
    )
    args = parser.parse_args(argv)
    plot = checked_plot(args.plot)
    comparison = compare_runs(args.groups)
    print(comparison)
    comparison.plot(plot)
    print(f"\nThe curves are in {printable(args.plot)}.")
