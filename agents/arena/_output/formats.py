"""A report as JSON and as CSV. The keys of an option appear only in the runs that use it."""

import csv
import io
import json
from typing import Any

import onecard_env
from onecard_env._support.text import printable

from .._statistics.results import Conduct, Findings

_VERSION = 1
_FIGURES = "agent", "against", "games", "win_rate", "ci95", "mean_score", "score_ci95", "truncated"


def _optional_keys(report: Findings) -> list[str]:
    """Of each result."""
    return [
        *(["withdrawn"] if report.conduct else []),
        *(["rank", "tied_with"] if report.tournament else []),
        *(["plain_win_rate", "plain_ci95", "games_saved"] if report.playouts else []),
    ]


def _options(report: Findings) -> dict[str, Any]:
    options = {
        "tournament": report.tournament,
        "until_clear": report.until_clear,
        "estimator": report.playouts and report.estimator,
        "playouts": report.playouts,
    }
    return {name: value for name, value in options.items() if value}


def _conduct(conduct: Conduct) -> dict[str, Any]:
    return vars(conduct) | {"record": conduct.record and json.loads(conduct.record.to_json())}


def json_text(report: Findings) -> str:
    keys = [*_FIGURES, "faults", *_optional_keys(report)]
    content = {
        "version": _VERSION,
        "release": onecard_env.__version__,
        "rules": report.rules.to_dict(),
        "seed": report.seed,
        "results": [{key: getattr(result, key) for key in keys} for result in report.results],
        "differences": list(map(vars, report.differences)),
        "ratings": list(map(vars, report.ratings)),
        "interrupted": report.interrupted,
        **_options(report),
        **({"networks": report.networks} if report.networks else {}),
        **({"conduct": list(map(_conduct, report.conduct))} if report.conduct else {}),
    }
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def csv_text(report: Findings) -> str:
    conduct = {each.agent: each for each in reversed(report.conduct)}
    rows = []
    for result in report.results:
        row = {key: getattr(result, key) for key in _FIGURES}
        row |= {"seed": report.seed, "version": _VERSION, **report.rules.to_dict()}
        if conduct or _options(report):
            row |= {key: getattr(result, key) for key in ("faults", *_optional_keys(report))}
        if own := conduct.get(result.agent):
            row |= {"first_fault": own.first_fault, "seconds_per_move": own.seconds_per_move}
        row |= _options(report)
        if report.networks:
            row["agent_network"] = report.networks.get(result.agent)
            row["against_network"] = report.networks.get(result.against)
        if report.interrupted:
            row["interrupted"] = True
        rows.append(_cells(row))
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _cells(row: dict[str, Any]) -> dict[str, Any]:
    cells = {}
    for key, value in row.items():
        if key.endswith("ci95"):
            cells[f"{key}_low"], cells[f"{key}_high"] = value or (None, None)
        else:
            plain = "; ".join(value) if isinstance(value, tuple) else value
            cells[key] = _as_text(plain) if isinstance(plain, str) else plain
    return cells


def _as_text(words: str) -> str:
    """The words in a form that no spreadsheet takes for a formula."""
    text = printable(words)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
