"""A training run from its start, or its checkpoint, to its last evaluation."""

import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from time import monotonic

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from onecard_env._support.text import printable

from .._methods.champion import ChampionLearner
from .._methods.ppo import Learner
from .._settings import Settings, save_settings
from . import curve as _curve
from . import evaluation as _evaluation
from . import folder as files
from .checkpoint import CHECKPOINTS, load_checkpoint
from .curve import Point
from .log import ScalarLog

# The updates between two points of the learning curve, and between two of the TensorBoard log.
# The champion's updates are much smaller. The curve also has points after 1, 2, 4, ... updates.
_CURVE_UPDATES, _LOG_UPDATES = {"ppo": 16, "champion": 2048}, {"ppo": 1, "champion": 16}


class Run:
    """Creating one checks the settings, and touches no file."""

    folder: Path

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.learner = Learner(settings) if settings.method == "ppo" else ChampionLearner(settings)
        self.seconds, self.points = 0.0, list[Point]()
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False)

    def begin(self, folder: Path) -> None:
        """The settings are written last, so that a folder with them can always be resumed."""
        self.folder = folder
        self._checkpoint()
        save_settings(folder / files.SETTINGS, self.settings)

    def resume(self, folder: Path) -> None:
        self.folder = folder
        state = load_checkpoint(folder / files.CHECKPOINT, self.settings.rules.game, self._state())
        self.learner.restore(state)
        self.learner.deal()
        self.seconds = float(state["seconds"])
        self.points = [Point(*row) for row in state["curve"].tolist()]
        save_settings(folder / files.SETTINGS, self.settings)

    def train(self) -> int:
        """Spend the rest of the budget and save. Returns the signal that cut it short, or 0."""
        name = printable(str(self.folder))
        self._say(
            f"Training {self.settings.rules.title} in {name}, from step {self.learner.steps:,}"
        )
        with _deferring_signals() as signals:
            if self._share_done() < 1:
                (self.folder / files.EVALUATION).unlink(missing_ok=True)
                try:
                    self._learn(lambda: bool(signals))
                except OSError:  # such as a full disk, where a last checkpoint may still fit
                    with contextlib.suppress(OSError):
                        self._checkpoint()
                    raise
            self._checkpoint()
            if isinstance(self.learner, Learner):
                self.learner.save_model(self.folder / files.MODEL)
            against = _evaluation.curve_opponent(self.settings)
            picture = self.folder / files.CURVE_PICTURE
            _curve.save_picture(picture, self.points, self.settings.rules, against)
        return signals[0] if signals else 0

    def evaluate(self) -> str:
        """Measure the saved agent, store the results, and return them in words."""
        self._say("Evaluating")
        settings, learner = self.settings, self.learner
        results = _evaluation.measure_finally(self.folder / files.AGENT, settings, learner.games)
        _evaluation.save_results(self.folder / files.EVALUATION, results, settings, learner.steps)
        return _evaluation.summary(results, settings)

    def _learn(self, must_stop: Callable[[], bool]) -> None:
        learner = self.learner
        columns = BarColumn(), TaskProgressColumn(), "{task.description}", TimeRemainingColumn()
        is_hidden = not self._console.is_terminal
        bar = Progress(*columns, console=self._console, transient=True, disable=is_hidden)
        spacing, log_spacing = (
            _CURVE_UPDATES[self.settings.method],
            _LOG_UPDATES[self.settings.method],
        )
        log = ScalarLog(self.folder / files.LOGS, learner.steps + 1)
        with bar:
            task = bar.add_task("", total=1)
            started, saved_at = monotonic() - self.seconds, self.seconds
            games_at_point = learner.games
            while self._share_done() < 1:
                figures = learner.update(self._share_done(), must_stop)
                if figures is None:
                    return
                self.seconds = monotonic() - started
                figures["time/fps"] = speed = learner.steps / self.seconds
                updates, is_last = learner.updates, self._share_done() == 1
                is_due = updates % spacing == 0 or spacing % updates == 0 or is_last
                if is_due and learner.games - games_at_point >= _evaluation.FEWEST_GAMES:
                    figures["eval/win_rate"] = self._add_point()
                    games_at_point = learner.games
                if is_due or updates % log_spacing == 0:
                    log.add(figures, learner.steps)
                if self.seconds - saved_at >= self.settings.checkpoint_seconds:
                    self._checkpoint()
                    saved_at = self.seconds
                text = f"{learner.steps:,} steps, {speed:,.0f} a second"
                bar.update(task, completed=self._share_done(), description=text)

    def _add_point(self) -> float:
        """Measure on few enough games that it costs little beside the training between points."""
        updates = 2 if self.settings.method == "ppo" else self.learner.updates // 2
        games = updates * self.learner.games // self.learner.updates
        games = min(max(games, _evaluation.FEWEST_GAMES), _evaluation.CURVE_GAMES)
        steps, weights = self.learner.steps, self.folder / files.AGENT
        self.learner.save_agent(weights)
        result = _evaluation.measure_for_curve(weights, self.settings, games, steps)
        self.points.append(Point(steps, self.seconds, result.games, result.win_rate, *result.ci95))
        self._say(f"{steps:>12,} steps {self.seconds:5.0f} s  {_evaluation.win_rate_text(result)}")
        return result.win_rate

    def _checkpoint(self) -> None:
        state = self._state()
        if not all(np.isfinite(tensor).all() for tensor in state.values()):
            raise ValueError("training diverged; try a lower --learning-rate")
        CHECKPOINTS.save(self.folder / files.CHECKPOINT, self.settings.rules.game, state)
        self.learner.save_agent(self.folder / files.AGENT)
        _curve.save_csv(self.folder / files.CURVE_CSV, self.points)

    def _state(self) -> dict[str, np.ndarray]:
        curve = np.array(self.points, np.float64).reshape(-1, len(Point._fields))
        return self.learner.state() | {"seconds": np.array(self.seconds), "curve": curve}

    def _share_done(self) -> float:
        return self.settings.share_done(self.learner.steps, self.seconds)

    def _say(self, line: str) -> None:
        with contextlib.suppress(OSError):  # a run outlives its reader, as under ``| head -1``
            print(line, file=sys.stderr, flush=True)


@contextlib.contextmanager
def _deferring_signals() -> Iterator[list[int]]:
    """Record Ctrl-C and SIGTERM, so that no update is cut short. A second Ctrl-C acts at once."""
    noted: list[int] = []
    times: list[float] = []

    def note(number: int, _frame: object) -> None:
        # One key press can arrive twice, from the terminal and from a parent such as `timeout`.
        if noted and number == signal.SIGINT and monotonic() > times[0] + 1:
            raise KeyboardInterrupt
        noted.append(number)
        times.append(monotonic())

    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield noted
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
