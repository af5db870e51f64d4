"""A run in progress, from its start or its checkpoint to its last evaluation."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
import torch
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from onecard_env import Pool
from onecard_env._support.text import printable

from .._blame import blamed
from .._descriptions import agent_for
from .._methods.learner import Learner, MatchRecord, Update
from .._networks.random_state import own_random_state
from .._settings import Objects, Settings
from .._settings_file import save_settings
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
    results: dict[str, MatchRecord]  # by opponent: the wins and the games of this update
    figures: dict[str, float]  # for TensorBoard; a callback may add its own
    snapshot: Callable[[], Any]  # makes an agent that keeps the present weights


@contextlib.contextmanager
def own_torch_state(threads: int) -> Iterator[None]:
    """Leave the caller's generators and number of threads as they were."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with own_random_state(0):
            yield
    finally:
        torch.set_num_threads(before)


def learner_for(settings: Settings, objects: Objects) -> Learner:
    """Each method is imported when it is needed, since two of them take seconds to load."""
    if settings.method == "champion":
        from .._methods.champion import ChampionLearner

        return ChampionLearner(settings, objects)
    if settings.network:
        from .._methods.ppo_tensors import TensorPPO

        return TensorPPO(settings, objects)
    from .._methods.ppo_sb3 import Sb3PPO

    return Sb3PPO(settings, objects)


class Training:
    """Creating one checks the settings, and touches no file.

    `seconds` is the time spent in updates. The curve, callbacks and checkpoints do not count.
    """

    folder: Path

    def __init__(self, settings: Settings, objects: Objects, label: str = "") -> None:
        self.settings = settings
        self._objects = objects
        self._label = label
        self.learner = learner_for(settings, objects)
        self.seconds = 0.0
        self.points: list[Point] = []
        self._figures: Mapping[str, float] = {}  # of the last update
        has_tree = not (self.learner.networks.is_recurrent or settings.task)
        self._tree = evaluation.tree_for(settings) if has_tree else None

    def prepare(self) -> None:
        """Take the first weights, and fail now if an opponent cannot play."""
        if self.settings.init:
            self.learner.networks.load_agent(agent_for(self.settings.init, {}))
        self.learner.reset_envs()
        self.learner.networks.snapshot()

    def begin(self, folder: Path, settings: Settings) -> None:
        """The settings are written last, so that a folder with them can always be resumed."""
        self.folder = folder.absolute()
        self._checkpoint()
        save_settings(self.folder / files.SETTINGS, settings)

    def resume(self, folder: Path) -> None:
        self.folder = folder.absolute()
        state = load_checkpoint(folder / files.CHECKPOINT, self.settings.rules.game, self._state())
        self.learner.restore(state)
        self.learner.reset_envs()
        self.seconds = float(state["seconds"])
        self.points = curve.points_of(state["curve"])
        save_settings(self.folder / files.SETTINGS, self.settings)

    def finish(self, name: str) -> None:
        """Spend the rest of the budget, save and evaluate. Raises `Stopped` after a signal."""
        settings = self.settings
        learner = self.learner
        folder = self.folder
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
            if not signals:
                self._add_point()  # the curve ends with the saved agent, whatever the budget was
            self._checkpoint()
            learner.save_model(folder / files.MODEL)
            is_exact = any(point.exploitability is not None for point in self.points)
            against = None if is_exact else evaluation.curve_opponent(settings)
            curves = {"win rate" if against else settings.method: curve.columns_of(self.points)}
            curve.save_picture(folder / files.CURVE_PICTURE, curves, settings.rules, against)
        if signals:
            saved = f"saved at step {learner.steps:,}"
            raise Stopped(signals[0], saved, None if settings.task else name)
        self._say(f"Trained for {learner.steps:,} steps in {self.seconds:,.0f} s. Evaluating")
        agent = learner.frozen_agent()
        results = evaluation.measure_finally(agent, settings, self._objects, learner.games)
        evaluation.save_results(folder / files.EVALUATION, results, settings, learner.steps)

    def _learn(self, must_stop: Callable[[], bool]) -> None:
        learner = self.learner
        log = ScalarLog(self.folder / files.LOGS, learner.steps + 1)
        untrained = None if learner.steps else learner.frozen_agent()
        saved_at = monotonic()
        with self._progress_bar() as bar:
            task = bar.add_task("", total=1)
            while (share_before := self._share_done()) < 1:
                steps_before = learner.steps
                started = monotonic()
                if (update := learner.update(share_before, must_stop)) is None:
                    return
                self.seconds += monotonic() - started
                figures = self._figures = update.figures
                figures["time/fps"] = learner.steps / self.seconds
                if is_due := self._follow_curve(share_before, untrained):
                    figures["eval/win_rate"] = self.points[-1].win_rate
                self._keep_snapshot(steps_before)
                self._call_back(update)
                if is_due or learner.updates % learner.log_spacing == 0:
                    log.add(figures, learner.steps)
                if monotonic() - saved_at >= self.settings.checkpoint_seconds:
                    self._checkpoint()
                    saved_at = monotonic()
                text = f"{learner.steps:,} steps, {figures['time/fps']:,.0f} a second"
                bar.update(task, completed=self._share_done(), description=text)

    def _follow_curve(self, share_before: float, untrained: Any) -> bool:
        """After an update, add the point that is due. Returns whether there was one."""
        if untrained is not None and not self.points:  # only now is the curve's size known
            self.points.append(self._measure(untrained, 0, 0))
        is_due = any(share_before < share <= self._share_done() for share in curve.SHARES)
        if is_due:
            self._add_point()
        return is_due

    def _progress_bar(self) -> Progress:
        console = Console(stderr=True, markup=False, emoji=False, highlight=False)
        columns = BarColumn(), TaskProgressColumn(), "{task.description}", TimeRemainingColumn()
        is_hidden = bool(self._label) or not console.is_terminal
        return Progress(*columns, console=console, transient=True, disable=is_hidden)

    def _call_back(self, update: Update) -> None:
        learner = self.learner
        if self._objects.callback is not None:
            status = Status(
                steps=learner.steps,
                updates=learner.updates,
                pool=learner.opponents.pool,
                results=update.results,
                figures=update.figures,
                snapshot=learner.frozen_agent,
            )
            with blamed("the callback"):
                self._objects.callback(status)
                update.figures.update({name: float(each) for name, each in status.figures.items()})

    def _add_point(self) -> None:
        """For the present weights, unless the curve has it."""
        steps = self.learner.steps
        if not self.points or self.points[-1].steps != steps:
            point = self._measure(self.learner.frozen_agent(), steps, self.seconds)
            self.points.append(curve.with_losses(point, self._figures))

    def _measure(self, agent: Any, steps: int, seconds: float) -> Point:
        """All points are measured on the same deals, so that luck moves them together."""
        moment = f"{steps:>12,} steps {seconds:5.0f} s"
        if self._tree:
            point = evaluation.exact_point(self._tree, agent, steps, seconds)
            self._say(f"{moment}  exploitable by {point.exploitability:.3%}")
            return point
        if self.points:
            games = int(self.points[-1].games)
        else:
            games = evaluation.curve_games(self.settings, self.learner.steps / self._share_done())
        result = evaluation.measure_for_curve(agent, self.settings, self._objects, games)
        self._say(f"{moment}  {evaluation.win_rate_text(result)}")
        return Point(steps, seconds, result.games, result.win_rate, *result.ci95)

    def _keep_snapshot(self, steps_before: int) -> None:
        steps = self.learner.steps
        spacing = self.settings.snapshot_steps
        if spacing and steps // spacing > steps_before // spacing:
            (self.folder / files.SNAPSHOTS).mkdir(exist_ok=True)
            path = self.folder / files.SNAPSHOTS / f"{steps:012}.safetensors"
            self.learner.networks.save_agent(path)

    def _checkpoint(self) -> None:
        self.learner.networks.snapshot()  # refuses a network that cannot be saved as it is
        CHECKPOINTS.save(self.folder / files.CHECKPOINT, self.settings.rules.game, self._state())
        self.learner.networks.save_agent(self.folder / files.AGENT)
        curve.save_csv(self.folder / files.CURVE_CSV, self.points)

    def _state(self) -> dict[str, np.ndarray]:
        own = {"seconds": np.array(self.seconds), "curve": curve.table_of(self.points)}
        return self.learner.state() | own

    def _share_done(self) -> float:
        return self.settings.share_done(self.learner.steps, self.seconds)

    def _say(self, line: str) -> None:
        with contextlib.suppress(OSError):  # a run outlives its reader, as under ``| head -1``
            print(printable(self._label + line), file=sys.stderr, flush=True)
