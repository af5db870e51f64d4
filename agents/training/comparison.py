"""Comparing groups of runs, with intervals over the runs: ``onecard-compare``."""

import argparse
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from onecard_env._support.commands import Parser, run_command
from onecard_env._support.extras import require_extra
from onecard_env._support.files import PathLike, check_output, write_atomically
from onecard_env._support.text import printable
from onecard_env._support.validation import boolean, choice

from ..arena._output.saving import checked_plot
from ..benchmark._tasks import EXPLOITABILITY, TASKS
from ._comparing import forms
from ._comparing.findings import Findings
from ._runs.curve import save_picture
from ._runs.entries import baseline_groups, entries_of

__all__ = ["Comparison", "compare_runs", "main"]

_NAME = "onecard-compare"


class Comparison:
    """`results` and `differences` of some groups of runs. Printing it gives their tables.

    On a small game, `exploitability` has each group's mean at the end, and its 95% interval.
    `cut_short` has each group's runs of a task that were left out.
    """

    def __init__(self, groups: Mapping[str, Any], baselines: bool | str = False) -> None:
        entries = {name: entries_of(group) for name, group in groups.items()}
        ours = _baselines_for([run for group in entries.values() for run in group], baselines)
        for name in entries.keys() & ours.keys():
            raise ValueError(f"{name} is the name of a baseline; give your group another")
        entries |= {name: entries_of([folder]) for name, folder in ours.items()}
        if not entries:
            raise ValueError("name at least one group of runs")
        self._findings = found = Findings(entries, ours)
        self.results = found.results
        self.differences = found.differences
        self.exploitability = found.exploitability
        self.cut_short = found.cut_short

    def plot(self, path: PathLike) -> None:
        """Draw each group's mean learning curve, as ``.png``, ``.svg`` or ``.pdf``."""
        require_extra("plot", "matplotlib")
        found = self._findings
        against = None if (measure := found.curve_measure()) == EXPLOITABILITY else measure
        save_picture(Path(path), found.curves(), found.rules, against, found.task, found.baselines)

    def to_json(self) -> str:
        """All figures, and the mean curves."""
        return forms.as_json(self._findings)

    def to_csv(self) -> str:
        """The means, a row each."""
        return forms.as_csv(self._findings)

    def to_latex(self) -> str:
        """The means, as a ``tabular``."""
        return forms.as_latex(self._findings)

    def __str__(self) -> str:
        return forms.as_text(self._findings)


def _baselines_for(runs: Sequence[Any], wanted: bool | str) -> dict[str, Path]:
    if isinstance(wanted, str):
        budget = runs[0].budget if runs else None
        return baseline_groups(choice("task", wanted, list(TASKS)), budget or "small")
    if not boolean("baselines", wanted):
        return {}
    if not runs:
        raise ValueError("name a group of runs, or the task whose baselines you want")
    if not runs[0].task:
        raise ValueError(f"{runs[0].path} is no run of a task, so it has no baselines; see --task")
    return baseline_groups(runs[0].task, runs[0].budget)


def compare_runs(groups: Any, baselines: bool | str = False) -> Comparison:
    """Compare groups of runs, given as a list, or as a dict that names them.

    A group is a folder of runs, a pattern, or a list of runs or of their paths. `baselines` adds
    those of the runs' task, or of the task that it names.
    """
    if isinstance(groups, str | os.PathLike):
        groups = [groups]
    if not isinstance(groups, Mapping):
        groups = {_name_of(group, number): group for number, group in enumerate(groups, 1)}
    return Comparison({str(name): group for name, group in groups.items()}, baselines)


def _name_of(group: Any, number: int) -> str:
    return os.fspath(group) if isinstance(group, str | os.PathLike) else f"group {number}"


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(_NAME, lambda: _compare(_parser().parse_args(argv)))


def _parser() -> Parser:
    parser = Parser(prog=_NAME, description="Compare groups of training runs, ours or your own.")
    add = parser.add_argument
    add("groups", nargs="*", metavar="GROUP", help="a folder of seeds, or a quoted pattern")
    add("--baselines", action="store_true", help="add our baselines for the runs' task")
    add("--task", metavar="NAME", help=f"add those of this task: {', '.join(TASKS)}")
    add("--plot", default="curves.png", metavar="FILE", help="the curves (default %(default)s)")
    add("--json", metavar="FILE", help="write all figures and curves; - is standard output")
    add("--csv", metavar="FILE", help="write the means")
    add("--latex", metavar="FILE", help="write the means as a table for a paper")
    return parser


def _compare(args: argparse.Namespace) -> None:
    wanted = {form: path for form in forms.KINDS if (path := getattr(args, form)) is not None}
    printed = [form for form, path in wanted.items() if path == "-"]
    if printed[1:]:
        raise ValueError("only one of --json, --csv and --latex can go to standard output")
    plot = checked_plot(args.plot)
    paths: dict[str, Path] = {}
    for form in (form for form in wanted if form not in printed):
        paths[form] = check_output(wanted[form], *forms.KINDS[form], [plot, *paths.values()])

    comparison = compare_runs(args.groups, args.baselines if args.task is None else args.task)
    texts = {form: getattr(comparison, f"to_{form}")() for form in wanted}
    for form, path in paths.items():
        write_atomically(path, texts[form])
    for_people = sys.stderr if printed else sys.stdout
    print(comparison, file=for_people)
    comparison.plot(plot)
    print(f"\nThe curves are in {printable(args.plot)}.", file=for_people)
    for form in printed:
        print(texts[form], end="")
