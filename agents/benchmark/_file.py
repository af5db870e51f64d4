"""A run of a task, and its file ``benchmark.json``."""

import dataclasses
import json
import math
from pathlib import Path
from typing import Any, NamedTuple

from onecard_env._support.files import read_text, write_atomically
from onecard_env._support.validation import boolean, choice, whole_number

from ._tasks import BUDGETS, TASKS, Score

FILE = "benchmark.json"
FORMAT = "onecard-benchmark"
VERSION = 1
MAX_BYTES = 2**20
BASELINES = Path(__file__).parent / "baselines"  # TASK-BUDGET/METHOD/seed-K.json


class Point(NamedTuple):
    decisions: int
    seconds: float
    scores: dict[str, Score]  # by the task's measures


@dataclasses.dataclass
class TaskRun:
    """The last point of a whole run is its score. The times leave out the measuring."""

    release: str
    task: str
    budget: str
    seed: int
    is_whole: bool
    decisions: int
    seconds: float
    cpu_seconds: float
    started: str
    hardware: dict[str, Any]
    agent: str
    opponents: list[str]  # in training
    settings: dict[str, Any]
    curve: list[Point]


def save_run(path: Path, run: TaskRun) -> None:
    content = {"format": FORMAT, "version": VERSION, **vars(run)}
    points = [
        point._asdict() | {"scores": {name: each._asdict() for name, each in point.scores.items()}}
        for point in content.pop("curve")
    ]
    lines = [f"  {json.dumps(name)}: {json.dumps(value)},\n" for name, value in content.items()]
    curve = ",".join(f"\n    {json.dumps(point)}" for point in points)
    write_atomically(path, f'{{\n{"".join(lines)}  "curve": [{curve}\n  ]\n}}\n')


def load_run(path: Path) -> TaskRun:
    text = read_text(path, MAX_BYTES)
    try:
        return _run_of(json.loads(text, parse_float=_whole_if_so))
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}, line {error.lineno}: not JSON: {error.msg}") from None
    except KeyError as error:
        raise ValueError(f"{path} lacks {error}") from None
    except (TypeError, ValueError, RecursionError, OverflowError) as error:
        raise ValueError(f"{path}: {error}") from None


def _whole_if_so(text: str) -> float:
    """Some tools write 3 as 3.0."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _run_of(content: Any) -> TaskRun:
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError("this is no run of a benchmark task")
    if whole_number("version", content["version"], 1) > VERSION:
        raise ValueError(f"version {content['version']} needs a newer release of onecard-env")
    run = TaskRun(**{each.name: content[each.name] for each in dataclasses.fields(TaskRun)})
    run.task = choice("task", run.task, list(TASKS))
    run.budget = choice("budget", run.budget, list(BUDGETS))
    whole_number("seed", run.seed, 0)
    whole_number("decisions", run.decisions, 0, BUDGETS[run.budget])
    _number("seconds", run.seconds)
    _number("cpu_seconds", run.cpu_seconds)
    for name, kind in {"settings": dict, "opponents": list, "curve": list}.items():
        if not isinstance(content[name], kind):
            raise ValueError(f"{name} must be a {kind.__name__}")
    run.opponents = sorted(map(str, run.opponents))
    run.curve = [_point_of(each, run) for each in content["curve"]]
    places = [point.decisions for point in run.curve]
    if places != sorted(set(places)):
        raise ValueError("the curve's decisions must rise")
    if boolean("is_whole", run.is_whole) and places[-1:] != [run.decisions]:
        raise ValueError("it is marked as whole, but its curve lacks the last point")
    return run


def _point_of(content: Any, run: TaskRun) -> Point:
    scores = {}
    for name in TASKS[run.task].measures:
        given = content["scores"][name]
        shares = [_number(field, given[field], 1) for field in Score._fields[:3]]
        value, low, high = shares
        if not low <= value <= high:
            raise ValueError(f"the value {value} lies outside its interval")
        scores[name] = Score(value, low, high, whole_number("games", given["games"], 0))
    decisions = whole_number("decisions", content["decisions"], 0, run.decisions)
    return Point(decisions, _number("seconds", content["seconds"]), scores)


def _number(name: str, value: Any, high: float = 1e12) -> float:
    if type(value) not in (int, float) or not (math.isfinite(value) and 0 <= value <= high):
        raise ValueError(f"{name} must be a number from 0 to {high:g}, not {value!r:.40}")
    return float(value)
