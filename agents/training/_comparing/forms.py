"""A comparison as text, JSON, CSV and LaTeX."""

import csv
import io
import json
import re
from typing import Any

import numpy as np

from onecard_env._support import VERSION as RELEASE
from onecard_env._support.text import printable, spreadsheet_text

from ...arena._output.text import markdown_table
from ...benchmark._tasks import EXPLOITABILITY
from .findings import Findings
from .intervals import Interval

FORMAT = "onecard-comparison"
VERSION = 1
_COLUMNS = "group,measure,against,runs,cut_short,games,mean,ci95_low,ci95_high,task,budget,version"
# For each form: what such a file is called, and how it begins.
KINDS = {
    "json": ("a comparison's JSON", rf'\s*\{{\s*"format":\s*"{FORMAT}"'),
    "csv": ("a comparison's CSV", r'"?group\W+measure\W+against\W+runs'),
    "latex": ("a comparison's table", f"% {FORMAT}"),
}
_INTERVAL = "95% interval over runs"
_LATEX = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # or else options of the row before
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def as_text(found: Findings) -> str:
    gaps = [["group", "exact exploitability", _INTERVAL]]
    for group, (gap, interval) in found.exploitability.items():
        gaps.append([group, f"{gap:.2%}", _interval_text(interval)])
    rates = [["group", "against", "runs", "games", "win rate", _INTERVAL]]
    for group, against, runs, games, rate, interval in found.results:
        counts = f"{runs}", f"{games:,}" if games else "exact"
        rates.append([group, against, *counts, f"{rate:.2%}", _interval_text(interval)])
    leads = [["pair", "against", "lead in points", "verdict"]]
    for group, other, against, lead, (low, high) in found.differences:
        is_better = lead < 0 if against == EXPLOITABILITY else lead > 0
        verdict = f"{group if is_better else other} is better" if low * high > 0 else None
        points = f"{100 * lead:+.2f} ({100 * low:+.2f} to {100 * high:+.2f})"
        leads.append([f"{group} - {other}", against, points, verdict or "not told apart"])
    tables = [gaps, rates, leads, _training_rows(found)] if found.task else [rates, leads, gaps]
    parts = [f"{found.task}, at the {found.budget} budget"] if found.task else []
    parts += [markdown_table(rows) for rows in tables if rows[1:]]
    parts += [
        f"{printable(path)} was cut short, and is left out."
        for paths in found.cut_short.values()
        for path in paths
    ]
    return "\n\n".join(parts)


def _interval_text(interval: Interval | None) -> str:
    return "none from one run" if interval is None else "{:.2%} to {:.2%}".format(*interval)


def _training_rows(found: Findings) -> list[list[str]]:
    rows = [["group", "trained against", "CPU seconds a run"]]
    for name, runs in found.groups.items():
        seconds = sum(run.cpu_seconds or 0 for run in runs) / len(runs)
        rows.append([name, ", ".join(runs[0].opponents), f"{seconds:,.0f}"])
    return rows


def as_json(found: Findings) -> str:
    curves = found.curves()
    groups = [
        {
            "group": name,
            "is_baseline": name in found.baselines,
            "seeds": [run.seed for run in runs],
            "cut_short": found.cut_short[name],
            "trained_against": runs[0].opponents if found.task else None,
            "curve_measure": runs[0].curve_measure,
            "curve": [_curve_point(*point) for point in curves[name].T.tolist()],
        }
        for name, runs in found.groups.items()
    ]
    content = {
        "format": FORMAT,
        "version": VERSION,
        "release": RELEASE,
        "task": found.task,
        "budget": found.budget,
        "rules": found.rules.to_dict(),
        "results": [result._asdict() for result in found.results],
        "exploitability": [
            {"group": name, "exploitability": gap, "ci95": interval}
            for name, (gap, interval) in found.exploitability.items()
        ],
        "differences": [difference._asdict() for difference in found.differences],
        "groups": groups,
    }
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def _curve_point(decisions: float, mean: float, low: float, high: float) -> dict[str, Any]:
    interval = None if np.isnan(low) else (low, high)
    return {"decisions": int(decisions), "mean": mean, "ci95": interval}


def as_csv(found: Findings) -> str:
    """A row for each group and measure."""
    rows = [(name, EXPLOITABILITY, "", 0, *mean) for name, mean in found.exploitability.items()]
    rows += [(it.group, "win_rate", it.against, it.games, *it[-2:]) for it in found.results]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_COLUMNS.split(","))
    for group, measure, against, games, mean, interval in rows:
        names = spreadsheet_text(group), measure, spreadsheet_text(against)
        counts = len(found.groups[group]), len(found.cut_short[group]), games
        figures = mean, *(interval or (None, None))
        writer.writerow([*names, *counts, *figures, found.task, found.budget, VERSION])
    return text.getvalue()


def as_latex(found: Findings) -> str:
    """A ``tabular`` that needs no package, with a row for each group."""
    columns = {"Exploitability": found.exploitability} if found.exploitability else {}
    for result in found.results:
        column = columns.setdefault(f"Wins against {result.against}", {})
        column[result.group] = result.win_rate, result.ci95
    rows = [["Method", "Seeds", *(rf"{_escaped(title)} (\%)" for title in columns)]]
    for name, runs in found.groups.items():
        cut = len(found.cut_short[name])
        cells = [_latex_cell(*each[name]) if name in each else "" for each in columns.values()]
        rows.append(
            [_escaped(name), f"{len(runs)}" + (f" ({cut} cut short)" if cut else ""), *cells]
        )
    head, *body = (" & ".join(row) + r" \\" for row in rows)
    task = f"{found.task}, {found.budget} budget: " if found.task else ""
    lines = [
        f"% {FORMAT}, version {VERSION}. {task}means, with 95% intervals over the seeds",
        rf"\begin{{tabular}}{{lr{'r' * len(columns)}}}",
        *(r"\hline", head, r"\hline", *body, r"\hline"),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    escaped = printable(text).translate(str.maketrans(_LATEX))
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would become a dash


def _latex_cell(mean: float, interval: Interval | None) -> str:
    if interval is None:
        return f"${100 * mean:.2f}$"
    margin = max(mean - interval[0], interval[1] - mean)  # one end may be cut off at 0 or 1
    return rf"${100 * mean:.2f} \pm {100 * margin:.2f}$"
