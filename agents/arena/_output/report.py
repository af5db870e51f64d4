"""A run's report, in each of its forms. An option's keys appear only in the runs that use it."""

import csv
import io
import json
from typing import Any

import onecard_env
from onecard_env._support.extras import require_extra
from onecard_env._support.text import spreadsheet_text

from .._statistics.results import Conduct, Findings
from .text import counted_events, markdown

_VERSION = 1
_FIGURES = "agent", "against", "games", "win_rate", "ci95", "mean_score", "score_ci95", "truncated"


class Report(Findings):
    """The outcome of `compare`. Printing it gives the command's tables.

    `results` follow the order of the entrants, or in a tournament the ranking. Those of withdrawn
    entrants come last. Only a round robin has `ratings`, best first.
    """

    def to_json(self) -> str:
        keys = [*_FIGURES, "faults", *_optional_keys(self)]
        content = {
            "version": _VERSION,
            "release": onecard_env.__version__,
            "rules": self.rules.to_dict(),
            "seed": self.seed,
            "results": [{key: getattr(result, key) for key in keys} for result in self.results],
            "differences": list(map(vars, self.differences)),
            "ratings": list(map(vars, self.ratings)),
            "interrupted": self.interrupted,
            **_options(self),
            **({"networks": self.networks} if self.networks else {}),
            **({"counts": self.counts} if self.counts else {}),
            **({"conduct": list(map(_conduct, self.conduct))} if self.conduct else {}),
        }
        if self.exploitability:
            content["exploitability"] = list(map(vars, self.exploitability))
        return json.dumps(content, indent=2, allow_nan=False) + "\n"

    def to_csv(self) -> str:
        """The results, a row each."""
        conduct = {each.agent: each for each in reversed(self.conduct)}
        rows = []
        for result in self.results:
            row = {key: getattr(result, key) for key in _FIGURES}
            row |= {"seed": self.seed, "version": _VERSION, **self.rules.to_dict()}
            if conduct or _options(self):
                row |= {key: getattr(result, key) for key in ("faults", *_optional_keys(self))}
            if own := conduct.get(result.agent):
                row |= {"first_fault": own.first_fault, "seconds_per_move": own.seconds_per_move}
            row |= _options(self)
            if self.networks:
                row["agent_network"] = self.networks.get(result.agent)
                row["against_network"] = self.networks.get(result.against)
            if self.exploitability:
                bound = next(
                    (one for one in self.exploitability if one.agent == result.agent), None
                )
                row["exploitability"] = bound and bound.gain
                row["exploitability_ci95"] = bound and bound.ci95
                row["exploitability_games"] = bound and bound.games
            for event in counted_events(self):
                row[event] = self.counts.get(result.agent, {}).get(event)
            if self.interrupted:
                row["interrupted"] = True
            rows.append(_cells(row))
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue()

    def plot(self) -> Any:
        """A figure of the intervals, with a round robin's heat map. It needs the `plot` extra."""
        require_extra("plot", "matplotlib")
        from .plot import figure

        return figure(self)

    def __str__(self) -> str:
        return markdown(self)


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


def _cells(row: dict[str, Any]) -> dict[str, Any]:
    cells = {}
    for key, value in row.items():
        if key.endswith("ci95"):
            cells[f"{key}_low"], cells[f"{key}_high"] = value or (None, None)
        else:
            plain = "; ".join(value) if isinstance(value, tuple | list) else value
            cells[key] = spreadsheet_text(plain) if isinstance(plain, str) else plain
    return cells
