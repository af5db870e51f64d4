"""A report as text: ruled tables for a terminal, and Markdown for anywhere else."""

import html
import itertools
import re
from collections.abc import Iterator
from typing import TextIO

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text

from onecard_env._state.settings import changed_settings
from onecard_env._support.text import printable
from onecard_env._words.wording import deck_words
from onecard_env.rules import Rules

from .._statistics.results import Findings, Result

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
        [title(report), *map(markdown_table, _tables(report)), "\n".join(_notes(report))]
    )


def markdown_table(rows: _Rows) -> str:
    escaped = [
        [html.escape(_MARKUP.sub(r"\\\g<0>", printable(cell)), quote=False) for cell in row]
        for row in rows
    ]
    widths = [max(map(cell_len, column)) for column in zip(*escaped, strict=True)]
    lines = [f"| {' | '.join(map(set_cell_size, row, widths))} |" for row in escaped]
    lines.insert(1, f"|{'|'.join('-' * (width + 2) for width in widths)}|")
    return "\n".join(lines)


def caption(rules: Rules) -> str:
    deck = {"cards": f"({deck_words(rules)})"} if rules.cards else {}
    changed = changed_settings(rules) | deck
    settings = [f"{name}={value}" for name, value in changed.items() if name != "players"]
    return ", ".join([rules.title, f"{rules.players} players", *settings])


def title(report: Findings) -> str:
    games = max(result.games for result in report.results)
    unit = "an entrant" if report.tournament else "a pairing"
    remarks = [f"seed {report.seed}"]
    networks = report.networks.values()
    remarks += [f"best is {name}" for name in {n.rpartition(":")[2] for n in networks}]
    remarks += ["interrupted"] if report.interrupted else []
    return f"{caption(report.rules)}: {games:,} games {unit}, {', '.join(remarks)}"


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
    tables = [_ratings(report), _cross_table(report)] if report.ratings else [_results(report)]
    tables += [] if report.tournament else [_luck(report), _differences(report)]
    tables += [_exploitability(report), _conduct(report), _counts(report)]
    return [rows for rows in tables if len(rows) > 1]


def _percents(interval: tuple[float, float]) -> str:
    return f"{interval[0]:.2%} to {interval[1]:.2%}"


def _figures(result: Result) -> list[str]:
    score_margin = result.score_ci95[1] - result.mean_score
    score = f"{result.mean_score:,.3f} ± {score_margin:,.3f}"
    return [f"{result.win_rate:.2%}", _percents(result.ci95), score]


def _results(report: Findings) -> _Rows:
    def first_cells(result: Result) -> list[str]:
        if not report.tournament:
            return [result.agent, result.against]
        tie = f"-{(result.rank or 0) + len(result.tied_with)} tied" if result.tied_with else ""
        return [f"{result.rank or 'withdrawn'}{tie}", result.agent]

    heading = ["rank", "agent"] if report.tournament else ["agent", "against"]
    withdrawn = {result.agent: result for result in report.results if result.withdrawn}
    gap = ["" if report.tournament else "withdrawn", "", ""]
    return [
        [*heading, "win rate", "95% interval", "mean score"],
        *(first_cells(result) + _figures(result) for result in _best_first(report)),
        *(first_cells(result) + gap for result in withdrawn.values()),
    ]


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
    neighbours = list(itertools.pairwise(ranking(report)))
    rows = {}
    for each in report.differences:
        pair = (each.agent, each.other)
        lead = each.difference
        (low, high) = each.ci95
        if pair[::-1] in neighbours:
            pair, lead, low, high = pair[::-1], -lead, -high, -low
        figures = f"{100 * lead:+.2f} ({100 * low:+.2f} to {100 * high:+.2f})"
        rows[pair] = [" - ".join(pair), figures, each.verdict]
    return [["pair", "lead in points", "verdict"], *(rows[pair] for pair in neighbours or rows)]


def _conduct(report: Findings) -> _Rows:
    rows = [["agent", "time a move", "faults", "first fault"]]
    for each in sorted(report.conduct, key=lambda each: (bool(each.withdrawn), each.faults > 0)):
        seconds = each.seconds_per_move
        if seconds is not None or each.withdrawn:
            pace = "" if seconds is None else f"{1000 * seconds:,.3f} ms"
            fault = f"withdrawn, as {each.withdrawn}" if each.withdrawn else each.first_fault
            rows.append([each.agent, pace, f"{each.faults:,}", fault or ""])
    return rows


def _exploitability(report: Findings) -> _Rows:
    rows = [["agent", "a local best response gains", "95% interval", "games"]]
    for each in report.exploitability:
        low, high = (f"{100 * end:+.2f}" for end in each.ci95)
        rows.append(
            [each.agent, f"{100 * each.gain:+.2f} points", f"{low} to {high}", f"{each.games:,}"]
        )
    return rows


def counted_events(report: Findings) -> list[str]:
    return list(dict.fromkeys(itertools.chain(*report.counts.values())))


def _counts(report: Findings) -> _Rows:
    events = counted_events(report)
    return [["agent", *(event.replace("_", " ") for event in events)]] + [
        [agent, *(f"{counts.get(event, 0):,}" for event in events)]
        for agent, counts in report.counts.items()
    ]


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
    if report.exploitability:
        yield "A best response's gain is a lower bound on the exploitability."
    if report.until_clear and report.differences:
        is_clear = not any(each.more_games for each in report.differences)
        state = "Every comparison is decided" if is_clear else "Not every comparison is decided"
        yield f"{state}. The intervals allow for stopping at any time."
    if report.interrupted:
        yield "Interrupted: these are the games finished so far."
