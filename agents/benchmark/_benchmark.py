"""`Benchmark`: one run of a task, around anyone's training loop."""

import contextlib
import datetime
import json
import os
import platform
import re
import time
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import loky

from onecard_env._players.registry import BundledName
from onecard_env._players.spec import agent_label
from onecard_env._support import VERSION
from onecard_env._support.files import PathLike, check_output
from onecard_env._support.validation import boolean, choice, suggestion, whole_number
from onecard_env.envs.vector import VectorEnvFor

from ._counting import BudgetSpent, CountedEnvs, Meter, cuda_in_use
from ._file import FILE, FORMAT, MAX_BYTES, Point, TaskRun, save_run
from ._tasks import BUDGETS, CURVE_SHARES, TASKS, WHOLE_SHARE, Score, measure

_KEYWORDS = (
    *("opponents", "seat", "reward", "skip_forced", "illegal_action", "max_episode_steps"),
    *("observation", "history", "canonical", "show_hands"),
    *("autoreset_mode", "threads", "device", "render_mode"),
)
_HEURISTIC = BundledName("heuristic")


class Benchmark:
    """Counts the decisions of a training loop, measures its agent, and writes ``benchmark.json``.

    Use it in a ``with`` block, which is on the clock. The block's end measures the agent that was
    reported last. A run that ends early, or with an error, stays marked as cut short.

    Args:
        task: "onecard-4-v0", "uno-2-v0", "uno-official-2-v0" or "uno-small-v0".
        budget: "small" is 3 M decisions, and "large" 1,000 M.
        seed: decides the deals of the training and of the measuring.
        out: the run's folder. One that holds a run is refused, unless `overwrite` is true.
        settings: what describes the method, as JSON's values. Runs that differ in them are never
            averaged. A "seed" among them is left out.
    """

    def __init__(
        self,
        task: str,
        budget: str = "small",
        seed: int = 0,
        *,
        out: PathLike,
        settings: Mapping[str, Any] | None = None,
        overwrite: bool = False,
    ) -> None:
        self._run = run = TaskRun(
            release=VERSION,
            task=choice("task", task, list(TASKS)),
            budget=choice("budget", budget, list(BUDGETS)),
            seed=whole_number("seed", seed, 0, 2**64 - 1),
            is_whole=False,
            decisions=0,
            seconds=0.0,
            cpu_seconds=0.0,
            started="",
            hardware={},
            agent="",
            opponents=[],
            settings=_checked_settings({} if settings is None else settings),
            curve=[],
        )
        self.rules = TASKS[run.task].rules
        self.total_decisions = BUDGETS[run.budget]
        self._path = Path(out).expanduser().absolute() / FILE
        self._overwrites = boolean("overwrite", overwrite)
        self._meter = Meter(self.total_decisions, run.seed)
        self._agent: Any = None
        self._due = [share * self.total_decisions for share in CURVE_SHARES]
        self._clocks: tuple[float, float] | None = None  # when they were last started

    @property
    def decisions(self) -> int:
        """Those spent so far."""
        return self._meter.decisions

    @property
    def is_done(self) -> bool:
        """Whether the budget has no room for another step of the largest environment."""
        return self._meter.is_spent

    @property
    def is_due(self) -> bool:
        """Whether `report` would measure now. Ask first if an agent is costly to make."""
        return bool(self._due) and self.decisions >= self._due[0] and not self.is_done

    @property
    def scores(self) -> dict[str, Score]:
        """Those of the latest point. After a whole run, they are its result."""
        return dict(self._run.curve[-1].scores) if self._run.curve else {}

    def __enter__(self) -> Self:
        if self._run.started:
            raise ValueError("a Benchmark is one run: make another for the next")
        folder = self._path.parent
        if self._path.exists() and not self._overwrites:
            raise ValueError(f"{folder} already holds a run: choose another out, or overwrite it")
        folder.mkdir(parents=True, exist_ok=True)
        check_output(self._path, "a run of a task", f'.*"{FORMAT}"')
        self._run.started = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        self._save()
        self._clocks = _clocks()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: Any) -> bool:
        """A step that the spent budget refuses ends the block as a ``break`` would."""
        self._meter.is_closed = True
        has_spent = self.is_done or self.decisions >= WHOLE_SHARE * self.total_decisions
        is_whole = has_spent and self._agent is not None and kind in (None, BudgetSpent)
        with self._off_the_clock():
            if is_whole:
                self._add_point(is_last=True)
                self._run.is_whole = True
        self._clocks = None
        if kind is None and not is_whole:
            spent = f"it spent {self.decisions:,} of {self.total_decisions:,} decisions"
            reason = "no agent was reported" if has_spent else spent
            warnings.warn(f"{self._path.parent} is marked as cut short: {reason}", stacklevel=2)
        return is_whole

    def make_vec(self, num_envs: int, **keywords: Any) -> Any:
        """A vector environment of the task, on arrays, or with `device` on tensors."""
        self._check_keywords(keywords)
        envs = VectorEnvFor(self.rules.game, num_envs, rules=self.rules, **keywords)
        return self._counted(envs, keywords.get("opponents", _HEURISTIC))

    def make_sb3_env(self, n_envs: int, **keywords: Any) -> Any:
        """The same as a `VecEnv` of Stable-Baselines3."""
        self._check_keywords(keywords)
        from ._sb3 import CountedVecEnv

        opponents = keywords.get("opponents", _HEURISTIC)
        return CountedVecEnv(
            lambda envs: self._counted(envs, opponents), n_envs=n_envs, rules=self.rules, **keywords
        )

    def report(self, agent: Any) -> None:
        """Hand in the agent as it is now: anything that `make_agent` takes.

        Call it after each update. It costs nothing unless a point of the curve is due.
        """
        self._require_block()
        if agent is None:
            raise TypeError("report needs an agent, not None")
        self._agent = agent
        if self.is_due:
            with self._off_the_clock():
                self._add_point(is_last=False)
            self._due = [place for place in self._due if place > self.decisions]

    def _counted(self, envs: Any, opponents: Any) -> CountedEnvs:
        return CountedEnvs(envs, opponents, self._meter)

    def _require_block(self) -> None:
        if self._clocks is None:
            raise ValueError("use a Benchmark inside its block: with Benchmark(...) as run:")

    def _check_keywords(self, keywords: Mapping[str, Any]) -> None:
        self._require_block()
        for name in keywords.keys() - set(_KEYWORDS):
            raise ValueError(f"a task does not let you set {name!r}; {suggestion(name, _KEYWORDS)}")

    @contextlib.contextmanager
    def _off_the_clock(self) -> Iterator[None]:
        """The file is brought up to date afterwards."""
        assert self._clocks is not None
        run = self._run
        wall, cpu = _clocks()
        run.seconds = round(run.seconds + wall - self._clocks[0], 3)
        run.cpu_seconds = round(run.cpu_seconds + cpu - self._clocks[1], 3)
        try:
            yield
        finally:
            self._save()
            self._clocks = _clocks()

    def _add_point(self, is_last: bool) -> None:
        run = self._run
        scores = measure(self._agent, TASKS[run.task], run.budget, run.seed, is_last=is_last)
        earlier = [point for point in run.curve if point.decisions < self.decisions]
        run.curve = [*earlier, Point(self.decisions, run.seconds, scores)]
        run.agent = agent_label(self._agent)

    def _save(self) -> None:
        self._run.decisions = self.decisions
        self._run.opponents = sorted(self._meter.opponents)
        self._run.hardware = _hardware()
        save_run(self._path, self._run)


def _checked_settings(settings: Any) -> dict[str, Any]:
    try:
        given = {name: value for name, value in settings.items() if name != "seed"}
        text = json.dumps(given, allow_nan=False)
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"settings must be a dict of JSON's values: {error}") from None
    if len(text) > MAX_BYTES // 2:
        raise ValueError(f"settings may take at most {MAX_BYTES // 2:,} bytes as JSON")
    return dict(json.loads(text))


def _clocks() -> tuple[float, float]:
    """The wall's and the process's. Work that a GPU has not finished belongs before them."""
    if cuda := cuda_in_use():
        cuda.synchronize()
    return time.monotonic(), time.process_time()


def _hardware() -> dict[str, Any]:
    processor = platform.processor() or platform.machine()
    if os.path.exists("/proc/cpuinfo"):  # on Linux, `platform` knows only the architecture
        names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        processor = names[0] if names else processor
    cuda = cuda_in_use()
    return {
        "processor": processor,
        "cores": loky.cpu_count(),
        "gpu": cuda and cuda.get_device_name(),
        "system": platform.system(),
    }
