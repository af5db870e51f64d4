"""The means and differences of groups of runs, once it is clear that they may be compared."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...benchmark._tasks import EXPLOITABILITY
from .._runs.entries import Entry
from .intervals import Interval, lead_of, mean_curve, mean_of


class GroupResult(NamedTuple):
    """The mean of a group's last evaluations against one opponent. `games` is of all its runs."""

    group: str
    against: str
    runs: int
    games: int
    win_rate: float
    ci95: Interval | None  # a single run of a task has none


class GroupDifference(NamedTuple):
    group: str
    other: str
    against: str  # or "exploitability", of which less is better
    difference: float
    ci95: Interval


class Findings:
    """`groups` has the whole runs, and `cut_short` the paths of the others."""

    def __init__(self, groups: Mapping[str, Sequence[Entry]], baselines: Collection[str]) -> None:
        self.groups = {name: _whole_seeds(name, group) for name, group in groups.items()}
        self.baselines = baselines
        self.cut_short = {
            name: [str(run.path) for run in group if not run.is_whole]
            for name, group in groups.items()
        }
        runs = [run for group in self.groups.values() for run in group]
        first = runs[0]
        for run in runs:
            _require_same_game(first, run)
        for group in self.groups.values():
            _require_alike(group)
        self.rules = first.rules
        self.task = first.task
        self.budget = first.budget
        shared = [name for name in first.scores if all(name in run.scores for run in runs)]
        opponents = [name for name in shared if name != EXPLOITABILITY]
        if not opponents:
            raise ValueError("these runs were not evaluated against any one opponent")
        self.results = [self._result(name, each) for each in opponents for name in self.groups]
        self.exploitability = {
            name: mean_of(self._figures(name, EXPLOITABILITY))
            for name, group in self.groups.items()
            if all(EXPLOITABILITY in run.scores for run in group)
        }
        self.differences = self._differences(shared if self.task else opponents)

    def curves(self) -> dict[str, np.ndarray]:
        return {name: mean_curve([run.curve for run in each]) for name, each in self.groups.items()}

    def curve_measure(self) -> str:
        runs = itertools.chain(*self.groups.values())
        measure, *others = dict.fromkeys(run.curve_measure for run in runs)
        if others:
            names = ["a best response" if it == EXPLOITABILITY else it for it in (measure, *others)]
            raise ValueError(f"some curves are against {names[0]}, and some against {names[1]}")
        return measure

    def _figures(self, group: str, measure: str) -> np.ndarray:
        return np.array([run.scores[measure][:3] for run in self.groups[group]])

    def _result(self, group: str, against: str) -> GroupResult:
        runs = self.groups[group]
        games = sum(run.scores[against].games for run in runs)
        return GroupResult(
            group, against, len(runs), games, *mean_of(self._figures(group, against))
        )

    def _differences(self, measures: Sequence[str]) -> list[GroupDifference]:
        """Two baselines are not set against each other, which would widen every interval."""
        names = [name for name, group in self.groups.items() if len(group) > 1]
        pairs = [pair for pair in itertools.combinations(names, 2) if pair[0] not in self.baselines]
        differences = []
        for measure, (name, other) in itertools.product(measures, pairs):
            figures = self._figures(name, measure), self._figures(other, measure)
            lead = lead_of(*figures, len(pairs) * len(measures))
            differences.append(GroupDifference(name, other, measure, *lead))
        return differences


def _whole_seeds(name: str, group: Sequence[Entry]) -> list[Entry]:
    runs = [run for run in group if run.is_whole]
    if group and not runs:
        raise ValueError(f"{name} has no whole run: {group[0].path} was cut short, or still runs")
    if len(runs) < (1 if runs and runs[0].task else 2):
        raise ValueError(
            f"{name} needs two or more runs, each with a seed of its own, for an interval "
            "over runs; train them with --seeds"
        )
    return runs


def _require_same_game(first: Entry, run: Entry) -> None:
    if (run.task, run.budget) != (first.task, first.budget):
        kinds = [
            f"{each.task} at the {each.budget} budget" if each.task else "no task"
            for each in (first, run)
        ]
        raise ValueError(f"{first.path} is a run of {kinds[0]}, but {run.path} of {kinds[1]}")
    if run.rules != first.rules:
        raise ValueError(f"{run.path} has other rules than {first.path}")


def _require_alike(group: Sequence[Entry]) -> None:
    """The runs of a group may differ only in their seeds, and in how they were run and measured."""
    first = group[0]
    by_seed: dict[int, Entry] = {}
    for run in group:
        if (twin := by_seed.setdefault(run.seed, run)) is not run:
            raise ValueError(
                f"{twin.path} and {run.path} both have the seed {run.seed}; "
                "an interval needs two or more runs, each with a seed of its own"
            )
        for name in first.experiment | run.experiment:
            ours = first.experiment.get(name)
            theirs = run.experiment.get(name)
            if ours != theirs:
                raise ValueError(
                    f"{first.path} and {run.path} are no seeds of one experiment: they differ in "
                    f"{name}, {ours!r} and {theirs!r}; compare them as separate groups"
                )
