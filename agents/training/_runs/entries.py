"""Finding runs, and reading those of our trainer and those of a task into one form."""

import math
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors

from onecard_env._support.files import expand
from onecard_env.rules import Rules

from ...benchmark._file import BASELINES, load_run
from ...benchmark._tasks import EXPLOITABILITY, TASKS, Score
from . import folder as files
from .curve import columns_of
from .evaluation import curve_opponent
from .finished import Run

_COPIES = "seed-*.json"  # files of task runs that were gathered in one folder


class Entry(NamedTuple):
    """What a comparison needs of a run."""

    path: Path
    seed: int
    rules: Rules
    scores: dict[str, Score]  # by opponent, and perhaps the exploitability
    curve: np.ndarray  # as from `columns_of`
    curve_measure: str
    experiment: dict[str, Any]  # what the seeds of a group must agree in
    # Of a task's run:
    task: str | None = None
    budget: str | None = None
    is_whole: bool = True
    opponents: tuple[str, ...] = ()
    cpu_seconds: float | None = None


def entries_of(group: Any) -> list[Entry]:
    """A group is a folder, a pattern, or a list of runs or of their paths."""
    listed = expand(os.fspath(group)) if isinstance(group, str | os.PathLike) else group
    paths = [each.folder if isinstance(each, Run) else Path(each).expanduser() for each in listed]
    return [_entry_at(run) for path in paths for run in _runs_at(path)]


def baseline_groups(task: str, budget: str) -> dict[str, Path]:
    folders = sorted((BASELINES / f"{task}-{budget}").glob("*/"))
    if not folders:
        raise ValueError(f"there are no baselines for {task} at the {budget} budget")
    return {f"baseline {folder.name}": folder for folder in folders}


def _runs_at(path: Path) -> list[Path]:
    if path.is_file() or (path / files.BENCHMARK).is_file():
        return [path]
    of_tasks = {*path.glob(_COPIES), *(each.parent for each in path.glob(f"*/{files.BENCHMARK}"))}
    if not of_tasks or files.holds_run(path):
        return files.runs_in(path)
    return sorted({*of_tasks, *filter(files.holds_run, path.glob("*/"))})


def _entry_at(path: Path) -> Entry:
    if path.is_file():
        return _task_entry(path, path)
    if (path / files.BENCHMARK).is_file():
        return _task_entry(path, path / files.BENCHMARK)
    return _training_entry(Run(path))


def _task_entry(path: Path, file: Path) -> Entry:
    run = load_run(file)
    task = TASKS[run.task]
    rows = [(point.decisions, *point.scores[task.measures[0]][:3]) for point in run.curve]
    return Entry(
        path=path,
        seed=run.seed,
        rules=task.rules,
        scores=run.curve[-1].scores if run.is_whole else {},
        curve=np.reshape(rows, (-1, 4)).T,
        curve_measure=task.measures[0],
        experiment=run.settings | {"the opponents in training": run.opponents},
        task=run.task,
        budget=run.budget,
        is_whole=run.is_whole,
        opponents=tuple(run.opponents),
        cpu_seconds=run.cpu_seconds,
    )


def _training_entry(run: Run) -> Entry:
    settings = run._settings
    scores = {each.against: Score(each.win_rate, *each.ci95, each.games) for each in run.results}
    if (gap := run._exploitability) is not None:
        scores[EXPLOITABILITY] = Score(gap, gap, gap, 0)
    return Entry(
        path=run.folder,
        seed=settings.seed,
        rules=settings.rules,
        scores=scores,
        curve=columns_of(run.curve),
        curve_measure=curve_opponent(settings) if gap is None else EXPLOITABILITY,
        experiment=settings.experiment() | {"the number of weights": _weights_in(run.folder)},
    )


def _weights_in(folder: Path) -> int | None:
    """A class may have been edited between two runs."""
    if not (folder / files.AGENT).is_file():
        return None
    with safetensors.safe_open(folder / files.AGENT, "numpy") as file:
        shapes = [file.get_slice(name).get_shape() for name in file.keys()]  # noqa: SIM118
    return sum(map(math.prod, shapes))
