"""A run in progress, from its start or its checkpoint to its last evaluation."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
import torch
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from onecard_env import Pool
from onecard_env._support.text import printable

from .._methods.champion import ChampionLearner
from .._methods.learner import Learner, Tally
from .._methods.ppo import PPO
from .._settings import Objects, Settings, save_settings
from . import curve, evaluation
from . import folder as files
from .checkpoint import CHECKPOINTS, load_checkpoint
from .curve import Point
from .log import ScalarLog
from .stopping import Stopped, deferring_signals


class Status(NamedTuple):
    """What a callback gets after each update."""

    steps: int
    updates: int
    pool: Pool | None  # the opponents, if they are a pool or the league
    results: dict[str, Tally]  # by opponent: the wins and the games of this update
    figures: dict[str, float]  # for TensorBoard; a callback may add its own
    snapshot: Callable[[], Any]  # makes an agent that keeps the present weights


@contextlib.contextmanager
def own_torch_state(threads: int) -> Iterator[None]:
    """Leave the caller's generator and number of threads as they were."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng([]):
            yield
    finally:
        torch.set_num_threads(before)


class Training:
    """Creating one checks the settings, and touches no file."""

    folder: Path

    def __init__(self, settings: Settings, objects: Objects, label: str = "") -> None:
        self.settings, self._objects, self._label = settings, objects, label
        method = ChampionLearner if settings.method == "champion" else PPO
        self.learner: Learner = method(settings, objects)
        self.seconds, self.points = 0.0, list[Point]()
        self._tree = evaluation.tree_for(settings)
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False)

    def prepare(self) -> None:
        """Take the first weights, and fail now if an opponent cannot play."""
        if self.settings.init:
            self.learner.trainee.load_agent(self.settings.init)
        self.learner.deal()
        self.learner.try_out()

    def begin(self, folder: Path) -> None:
        """The settings are written last, so that a folder with them can always be resumed."""
        self.folder = folder.absolute()
        self._checkpoint()
        save_settings(self.folder / files.SETTINGS, self.settings)

    def resume(self, folder: Path) -> None:
        self.folder = folder.absolute()
        state = load_checkpoint(folder / files.CHECKPOINT, self.settings.rules.game, self._state())
        self.learner.restore(state)
        self.learner.deal()
        self.seconds = float(state["seconds"])
        self.points = [Point(*row) for row in state["curve"].tolist()]
        save_settings(self.folder / files.SETTINGS, self.settings)

    def finish(self, name: str) -> None:
        """Spend the rest of the budget, save and evaluate. Raises `Stopped` after a signal."""
        settings, learner, folder = self.settings, self.learner, self.folder
        self._say(f"Training {settings.rules.title} in {name}, from step {learner.steps:,}")
        with deferring_signals() as signals:
            if self._share_done() < 1:
                (folder / files.EVALUATION).unlink(missing_ok=True)
                try:
                    self._learn(lambda: bool(signals))
                except OSError:  # such as a full disk, where a last checkpoint may still fit
                    with contextlib.suppress(OSError):
                        self._checkpoint()
                    raise
            self._checkpoint()
            learner.save_model(folder / files.MODEL)
            against = None if self._tree else evaluation.curve_opponent(settings)
            curves = {"win rate" if against else settings.method: curve.columns_of(self.points)}
            curve.save_picture(folder / files.CURVE_PICTURE, curves, settings.rules, against)
        if signals:
            raise Stopped(signals[0], f"saved at step {learner.steps:,}", name)
        self._say(f"Trained for {learner.steps:,} steps in {self.seconds:,.0f} s. Evaluating")
        agent = learner.frozen_agent()
        results = evaluation.measure_finally(agent, settings, self._objects, learner.games)
        evaluation.save_results(folder / files.EVALUATION, results, settings, learner.steps)

    def _learn(self, must_stop: Callable[[], bool]) -> None:
        learner, callback = self.learner, self._objects.callback
        columns = BarColumn(), TaskProgressColumn(), "{task.description}", TimeRemainingColumn()
        is_hidden = bool(self._label) or not self._console.is_terminal
        log = ScalarLog(self.folder / files.LOGS, learner.steps + 1)
        untrained = None if learner.steps else learner.frozen_agent()
        with Progress(*columns, console=self._console, transient=True, disable=is_hidden) as bar:
            task = bar.add_task("", total=1)
            started, saved_at = monotonic() - self.seconds, self.seconds
            while (before := self._share_done()) < 1:
                steps_before = learner.steps
                if (update := learner.update(before, must_stop)) is None:
                    return
                self.seconds, (figures, results) = monotonic() - started, update
                figures["time/fps"] = speed = learner.steps / self.seconds
                if steps_before == 0:  # only now is the run's pace known, and so the curve's size
                    self._add_point(untrained, 0, 0)
                is_due = any(before < share <= self._share_done() for share in curve.SHARES)
                if is_due:
                    agent = learner.frozen_agent()
                    figures["eval/win_rate"] = self._add_point(agent, learner.steps, self.seconds)
                self._keep_snapshot(steps_before)
                if callback is not None:
                    counts, pool = (learner.steps, learner.updates), learner.opponents.pool
                    callback(Status(*counts, pool, results, figures, learner.frozen_agent))
                if is_due or learner.updates % learner.log_spacing == 0:
                    log.add(figures, learner.steps)
                if self.seconds - saved_at >= self.settings.checkpoint_seconds:
                    self._checkpoint()
                    saved_at = self.seconds
                text = f"{learner.steps:,} steps, {speed:,.0f} a second"
                bar.update(task, completed=self._share_done(), description=text)

    def _add_point(self, agent: Any, steps: int, seconds: float) -> float:
        """All points are measured on the same deals, so that luck moves them together."""
        if self._tree:
            self.points.append(point := evaluation.exact_point(self._tree, agent, steps, seconds))
            self._say(f"{steps:>12,} steps {seconds:5.0f} s  exploitable by {point[-1]:.3%}")
            return point.win_rate
        if self.points:
            games = int(self.points[-1].games)
        else:
            games = evaluation.curve_games(self.settings, self.learner.steps / self._share_done())
        result = evaluation.measure_for_curve(agent, self.settings, self._objects, games)
        self.points.append(Point(steps, seconds, result.games, result.win_rate, *result.ci95))
        self._say(f"{steps:>12,} steps {seconds:5.0f} s  {evaluation.win_rate_text(result)}")
        return result.win_rate

    def _keep_snapshot(self, steps_before: int) -> None:
        steps, spacing = self.learner.steps, self.settings.snapshot_steps
        if spacing and steps // spacing > steps_before // spacing:
            (self.folder / files.SNAPSHOTS).mkdir(exist_ok=True)
            path = self.folder / files.SNAPSHOTS / f"{steps:012}.safetensors"
            self.learner.trainee.save_agent(path)

    def _checkpoint(self) -> None:
        CHECKPOINTS.save(self.folder / files.CHECKPOINT, self.settings.rules.game, self._state())
        self.learner.trainee.save_agent(self.folder / files.AGENT)
        curve.save_csv(self.folder / files.CURVE_CSV, self.points)

    def _state(self) -> dict[str, np.ndarray]:
        points = np.array(self.points, np.float64).reshape(-1, len(Point._fields))
        points = points if self._tree else points[:, :-1].copy()
        return self.learner.state() | {"seconds": np.array(self.seconds), "curve": points}

    def _share_done(self) -> float:
        return self.settings.share_done(self.learner.steps, self.seconds)

    def _say(self, line: str) -> None:
        with contextlib.suppress(OSError):  # a run outlives its reader, as under ``| head -1``
            print(printable(self._label + line), file=sys.stderr, flush=True)
