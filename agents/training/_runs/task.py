"""A run on a task of the benchmark, which counts its decisions and measures its curve."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...benchmark import Benchmark, BudgetSpent
from ...benchmark._counting import Meter
from ...benchmark._file import FILE, load_run
from ...benchmark._tasks import BUDGETS, EXPLOITABILITY, WHOLE_SHARE
from .._settings import Objects, Settings
from .curve import Point, with_losses
from .training import Training


class _CutShort(Exception):
    """Leaves the benchmark's block, which then marks the run."""


def training_for(settings: Settings, objects: Objects, label: str = "") -> Training:
    return (TaskTraining if settings.task else Training)(settings, objects, label)


class TaskTraining(Training):
    """It makes as many whole updates as the budget has room for."""

    _run: Benchmark

    def __init__(self, settings: Settings, objects: Objects, label: str = "") -> None:
        super().__init__(settings, objects, label)
        self._games = self.learner.games_in_play  # type: ignore[attr-defined]
        budget = BUDGETS[str(settings.budget)]
        cost = self._games.step_cost(Meter(budget, settings.seed)) * settings.rollout_steps
        updates = budget // cost
        if updates * cost < WHOLE_SHARE * budget:
            raise ValueError(
                f"updates of {cost:,} decisions would leave over {1 - WHOLE_SHARE:.0%} of the "
                "task's budget unused; lower envs or rollout_steps"
            )
        self._last_step = updates * settings.rollout_steps * settings.envs

    def resume(self, folder: Path) -> None:
        if (folder / FILE).exists() and not load_run(folder / FILE).is_whole:
            raise ValueError(
                f"{folder} was cut short, and a task is run in one go; train it again with "
                "--overwrite, or go on outside the benchmark with --init"
            )
        super().resume(folder)

    def _share_done(self) -> float:
        return min(self.learner.steps / self._last_step, 1.0)

    def _learn(self, must_stop: Callable[[], bool]) -> None:
        settings = self.settings
        learner = self.learner
        task = str(settings.task), str(settings.budget), settings.seed
        self._run = Benchmark(*task, out=self.folder, settings=settings.experiment())
        with contextlib.suppress(_CutShort), self._run as run:
            self._games.count_by(run._counted)
            learner.reset_envs()
            self._follow_curve(0, None)
            with contextlib.suppress(BudgetSpent):  # a callback has made the pool's steps dearer
                super()._learn(must_stop)
            if must_stop():
                raise _CutShort
            run.report(learner.frozen_agent())
        if not must_stop():
            self._note_point()

    def _follow_curve(self, share_before: float, untrained: Any) -> bool:
        if not self._run.is_due:
            return False
        self._run.report(self.learner.frozen_agent())
        self._note_point()
        return True

    def _add_point(self) -> None:
        """The benchmark has measured the last point."""

    def _note_point(self) -> None:
        """Copy the benchmark's latest point into the run's own curve."""
        scores = self._run.scores
        rate, low, high, games = scores["heuristic"]
        gap = scores[EXPLOITABILITY].value if EXPLOITABILITY in scores else None
        point = Point(self.learner.steps, self.seconds, games, rate, low, high, gap)
        earlier = [each for each in self.points if each.steps < point.steps]
        self.points = [*earlier, with_losses(point, self._figures)]
        figures = ", ".join(f"{name} {score.value:.2%}" for name, score in scores.items())
        self._say(f"{self._run.decisions:>12,} decisions {self.seconds:5.0f} s  {figures}")
