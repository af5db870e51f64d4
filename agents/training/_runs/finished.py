"""A run that has ended, read from its folder."""

import functools
from pathlib import Path
from typing import Any

from onecard_env import Agent, make_agent
from onecard_env._support.files import PathLike

from ...arena import Result
from .._settings_file import load_settings
from . import folder as files
from .curve import Point, load_csv
from .evaluation import load_results, summary


class Run:
    """The `folder` of a finished run, its learning `curve`, and the `results` of its evaluation."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        self._settings = load_settings(self.folder / files.SETTINGS)
        if not (self.folder / files.EVALUATION).exists():
            raise ValueError(f"{folder} has not finished; go on with --resume")
        self.steps, results = load_results(self.folder / files.EVALUATION)
        self.results: list[Result] = results
        self.curve: list[Point] = load_csv(self.folder / files.CURVE_CSV)
        self._path = self.folder.resolve()

    @functools.cached_property
    def agent(self) -> Agent:
        """The trained agent. For a network of your own, this runs its code."""
        spec: Any = f"torch:{self._path}" if self._settings.network else self._path
        return make_agent(spec, 0)

    @property
    def _exploitability(self) -> float | None:
        """That of the saved agent. The curve of an earlier release may end before it."""
        last = [point for point in self.curve if point.steps == self.steps]
        return last[-1].exploitability if last else None

    def __str__(self) -> str:
        gap = self._exploitability
        exact = "" if gap is None else f"\nIts exact exploitability is {100 * gap:.3f} points"
        return summary(self.results, self._settings) + exact

    def __repr__(self) -> str:
        return f"<Run in {self.folder}, of {self.steps:,} steps>"
