"""A report as text: ruled tables for a terminal, and Markdown for anywhere else."""

import html
import itertools
import re
from collections.abc import Iterator
from typing import TextIO

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from onecard_env._state.settings import changed_settings
from onecard_env._support.text import printable

from .._statistics.results import Difference, Findings, Result

_Rows = list[list[str]]  # the heading first
# Only what would be read as markup, so that most names stay as they are in plain text too.
_MARKUP = re.compile(r"[|`*~]|\\(?![^\W_])|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[]|:(?=//)")


def show(report: Findings, file: TextIO) -> None:
    if not file.isatty():
        print(markdown(report), file=file)
        return
    console = Console(file=file)
    console.print(Text(title(report), style="bold"))
    for heading, *rows in _tables(report):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False)
        for name in heading:
            table.add_column(Text(printable(name)), overflow="fold")
        for row in rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        console.print()
        console.print(table)
    console.print()
    for note in _notes(report):
        console.print(Text(note))


def markdown(report: Findings) -> str:
    return "\n\n".join(
        [title(report), *map(_markdown_table, _tables(report)), "\n".join(_notes(report))]
    )


def _markdown_table(rows: _Rows) -> str:
    escaped = [
        [html.escape(_MARKUP.sub(r"\\\g<0>", printable(cell)), quote=False) for cell in row]
        for row in rows
    ]
    widths = [max(map(cell_len, column)) for column in zip(*escaped, strict=True)]
    lines = [
        [
            f" {cell}{' ' * (width - cell_len(cell))} "
            for cell, width in zip(row, widths, strict=True)
        ]
        for row in escaped
    ]
    lines.insert(1, ["-" * (width + 2) for width in widths])
    return "\n".join(f"|{'|'.join(cells)}|" for cells in lines)


def title(report: Findings) -> str:
    rules, games = report.rules, max(result.games for result in report.results)
    changed = changed_settings(rules)
    settings = [f"{name}={value}" for name, value in changed.items() if name != "players"]
    caption = ", ".join([rules.title, f"{rules.players} players", *settings])
    unit = "an entrant" if report.tournament else "a pairing"
    remarks, networks = [f"seed {report.seed}"], report.networks.values()
    remarks += [f"best is {name}" for name in {n.rpartition(":")[2] for n in networks}]
    remarks += ["interrupted"] if report.interrupted else []
    return f"{caption}: {games:,} games {unit}, {', '.join(remarks)}"


def ranking(report: Findings) -> list[str]:
    """The names of the entrants that were not withdrawn, best first."""
    if report.ratings:
        return [rating.agent for rating in report.ratings]
    return list(dict.fromkeys(result.agent for result in _best_first(report)))


def _best_first(report: Findings) -> list[Result]:
    playing = [result for result in report.results if result.withdrawn is None]
    return sorted(playing, key=lambda result: -result.win_rate)


def _tables(report: Findings) -> list[_Rows]:
    """Those that have any rows."""
    if report.tournament:
        tables = [_standings(report)]
    elif report.ratings:
        tables = [_ratings(report), _cross_table(report), _luck(report), _differences(report)]
    else:
        tables = [_results(report), _luck(report), _differences(report)]
    return [rows for rows in (*tables, _conduct(report)) if len(rows) > 1]


def _percents(interval: tuple[float, float]) -> str:
    return f"{interval[0]:.2%} to {interval[1]:.2%}"


def _figures(result: Result) -> list[str]:
    score_margin = result.score_ci95[1] - result.mean_score
    score = f"{result.mean_score:,.3f} ± {score_margin:,.3f}"
    return [f"{result.win_rate:.2%}", _percents(result.ci95), score]


def _results(report: Findings) -> _Rows:
    withdrawn = {result.agent: result.against for result in report.results if result.withdrawn}
    return [
        ["agent", "against", "win rate", "95% interval", "mean score"],
        *([result.agent, result.against, *_figures(result)] for result in _best_first(report)),
        *([agent, against, "withdrawn", "", ""] for agent, against in withdrawn.items()),
    ]


def _standings(report: Findings) -> _Rows:
    rows = [["rank", "agent", "win rate", "95% interval", "mean score"]]
    for result in report.results:
        if result.rank is None:
            rows.append(["withdrawn", result.agent, "", "", ""])
        else:
            tie = f"-{result.rank + len(result.tied_with)} tied" if result.tied_with else ""
            rows.append([f"{result.rank}{tie}", result.agent, *_figures(result)])
    return rows


def _luck(report: Findings) -> _Rows:
    return [["agent", "against", "plain win rate", "95% interval", "games saved"]] + [
        [
            result.agent,
            result.against,
            f"{result.plain_win_rate:.2%}",
            _percents(result.plain_ci95),
            f"{result.games_saved:,.1f}×",
        ]
        for result in _best_first(report)
        if result.plain_ci95 is not None
    ]


def _ratings(report: Findings) -> _Rows:
    return [["agent", "rating", "95% interval"]] + [
        [each.agent, f"{each.rating:+.1f}", f"{each.ci95[0]:+.1f} to {each.ci95[1]:+.1f}"]
        for each in report.ratings
    ]


def _cross_table(report: Findings) -> _Rows:
    cells = {}
    for result in report.results:
        margin = max(result.ci95[1] - result.win_rate, result.win_rate - result.ci95[0])
        cells[result.agent, result.against] = f"{100 * result.win_rate:.2f} ± {100 * margin:.2f}"
    names = ranking(report)
    return [["win % against", *names]] + [
        [name, *(cells.get((name, other), "") for other in names)] for name in names
    ]


def _differences(report: Findings) -> _Rows:
    """Each entrant and the next in rank. The report itself has every pair."""
    names = ranking(report)
    by_pair = {(each.agent, each.other): each for each in report.differences}
    shown = list(report.differences) if len(names) == 1 else []
    for name, below in itertools.pairwise(names):
        if each := by_pair.get((name, below)):
            shown.append(each)
        elif each := by_pair.get((below, name)):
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


def _conduct(report: Findings) -> _Rows:
    rows = [["agent", "time a move", "faults", "first fault"]]
    for each in sorted(report.conduct, key=lambda each: (bool(each.withdrawn), each.faults > 0)):
        seconds = each.seconds_per_move
        if seconds is not None or each.withdrawn:
            pace = "" if seconds is None else f"{1000 * seconds:,.3f} ms"
            fault = f"withdrawn, as {each.withdrawn}" if each.withdrawn else each.first_fault
            rows.append([each.agent, pace, f"{each.faults:,}", fault or ""])
    return rows


def _notes(report: Findings) -> Iterator[str]:
    truncated = sum(result.truncated for result in report.results)
    if truncated:
        share = truncated / sum(result.games for result in report.results)
        yield f"The turn limit cut short {100 * share:.3g}% of the games. Nobody won those."
    else:
        yield f"Equal agents win {1 / report.rules.players:.2%} each."
    if report.tournament:
        yield "The intervals hold for all entrants together."
    elif len(report.differences) > 1:
        yield f"The leads and verdicts hold for all {len(report.differences)} pairs together."
    if any(result.tied_with for result in report.results):
        yield "A tied entrant cannot be told apart from the others in its range of ranks."
    if report.playouts:
        yield f"The win rates are the advantage estimator's, with {report.playouts:,} playouts."
    if report.until_clear and report.differences:
        is_clear = not any(each.more_games for each in report.differences)
        state = "Every comparison is decided" if is_clear else "Not every comparison is decided"
        yield f"{state}. The intervals allow for stopping at any time."
    if report.interrupted:
        yield "Interrupted: these are the games finished so far."
