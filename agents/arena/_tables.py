"""A report as tables: ruled for a terminal, and Markdown for anywhere else."""

import dataclasses
import io
import itertools
from collections.abc import Iterator
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from onecard_env._support.text import printable

from ._report import Difference, Report

_Rows = list[list[str]]  # the heading first


def show(report: Report, file: TextIO) -> None:
    if file.isatty():
        _print(report, Console(file=file), box.SIMPLE_HEAD)
    else:
        encoding = file.encoding or "utf-8"
        print(markdown(report).encode(encoding, "replace").decode(encoding), file=file)


def markdown(report: Report) -> str:
    text = io.StringIO()
    plain = Console(
        file=text, width=100_000, color_system=None, force_jupyter=False, legacy_windows=False
    )
    _print(report, plain, box.MARKDOWN)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines()).rstrip()


def title(report: Report) -> str:
    rules = report.rules
    settings = [
        f"{field.name}={getattr(rules, field.name)}"
        for field in dataclasses.fields(rules)
        if field.name != "players" and getattr(rules, field.name) != field.default
    ]
    table = ", ".join([rules.title, f"{rules.players} players", *settings])
    return f"{table}: {report.results[0].games:,} games a pairing, seed {report.seed}"


def ranking(report: Report) -> list[str]:
    """The entrants' names, best first."""
    if report.ratings:
        return [rating.agent for rating in report.ratings]
    return [result.agent for result in sorted(report.results, key=lambda each: -each.win_rate)]


def _print(report: Report, console: Console, ruling: box.Box) -> None:
    console.print(Text(title(report), style="bold"))
    tables = [_ratings(report), _cross_table(report)] if report.ratings else [_results(report)]
    for heading, *rows in [*tables, _differences(report)]:
        table = Table(box=ruling, show_edge=ruling is box.MARKDOWN)
        for name in heading:
            table.add_column(Text(printable(name)), overflow="fold")
        for row in rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        with console.capture() as captured:
            console.print(table)
        lines = [line for line in captured.get().splitlines() if line.strip()]
        console.file.write("\n" + "\n".join(lines) + "\n")
    console.print()
    for note in _notes(report):
        console.print(Text(note))


def _results(report: Report) -> _Rows:
    return [["agent", "against", "win rate", "95% interval", "mean score"]] + [
        [
            result.agent,
            result.against,
            f"{result.win_rate:.2%}",
            f"{result.ci95[0]:.2%} to {result.ci95[1]:.2%}",
            f"{result.mean_score:,.3f} ± {result.score_ci95[1] - result.mean_score:,.3f}",
        ]
        for result in sorted(report.results, key=lambda each: -each.win_rate)
    ]


def _ratings(report: Report) -> _Rows:
    return [["agent", "rating", "95% interval"]] + [
        [each.agent, f"{each.rating:+.1f}", f"{each.ci95[0]:+.1f} to {each.ci95[1]:+.1f}"]
        for each in report.ratings
    ]


def _cross_table(report: Report) -> _Rows:
    cells = {}
    for result in report.results:
        margin = max(result.ci95[1] - result.win_rate, result.win_rate - result.ci95[0])
        cells[result.agent, result.against] = f"{100 * result.win_rate:.2f} ± {100 * margin:.2f}"
    names = ranking(report)
    return [["win % against", *names]] + [
        [name, *(cells.get((name, other), "") for other in names)] for name in names
    ]


def _differences(report: Report) -> _Rows:
    """Each entrant and the next in rank. The report itself has every pair."""
    names = ranking(report)
    shown: list[Difference] = list(report.differences) if len(names) == 1 else []
    for name, below in itertools.pairwise(names):
        for each in report.differences:
            if (each.agent, each.other) == (name, below):
                shown.append(each)
            elif (each.agent, each.other) == (below, name):
                turned = -each.difference, (-each.ci95[1], -each.ci95[0])
                shown.append(Difference(name, below, *turned, each.more_games, each.verdict))
    return [["pair", "lead in points", "verdict"]] + [
        [
            f"{each.agent} - {each.other}",
            "{:+.2f} ({:+.2f} to {:+.2f})".format(
                *(100 * x for x in (each.difference, *each.ci95))
            ),
            each.verdict,
        ]
        for each in shown
    ]


def _notes(report: Report) -> Iterator[str]:
    truncated = sum(result.truncated for result in report.results)
    if truncated:
        share = truncated / sum(result.games for result in report.results)
        yield f"The turn limit cut short {100 * share:.3g}% of the games. Nobody won those."
    else:
        yield f"Equal agents win {1 / report.rules.players:.2%} each."
    if report.interrupted:
        yield "Interrupted: these are the games finished so far."
