"""What a run found, and its files."""

import csv
import dataclasses
import io
import json
from dataclasses import dataclass
from typing import TYPE_CHECKING

import onecard_env
from onecard_env._support.extras import require_extra
from onecard_env._support.text import printable
from onecard_env.rules import Rules

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_VERSION = 1


@dataclass(frozen=True)
class Result:
    """`agent` in one seat, with `against` in all the others. Tied winners share the win."""

    agent: str
    against: str
    games: int
    win_rate: float
    ci95: tuple[float, float]
    mean_score: float
    score_ci95: tuple[float, float]
    truncated: int  # games that the turn limit cut short


@dataclass(frozen=True)
class Difference:
    """The win rate of `agent` less that of `other`, paired by deal.

    `more_games` is 0 if the interval leaves out zero, and else an estimate of what that takes.
    """

    agent: str
    other: str
    difference: float
    ci95: tuple[float, float]
    more_games: int
    verdict: str


@dataclass(frozen=True)
class Rating:
    """A Bradley-Terry rating on the Elo scale. The ratings of a run have mean 0."""

    agent: str
    rating: float
    ci95: tuple[float, float]


@dataclass(frozen=True)
class Report:
    """The outcome of `compare`. Printing it gives the command's tables.

    `results` follow the order of the entrants. Only a round robin has `ratings`, best first.
    """

    rules: Rules
    seed: int
    results: tuple[Result, ...]
    differences: tuple[Difference, ...]
    ratings: tuple[Rating, ...]
    interrupted: bool

    def to_json(self) -> str:
        content = {
            "version": _VERSION,
            "release": onecard_env.__version__,
            **dataclasses.asdict(self),
            "rules": self.rules.to_dict(),
        }
        return json.dumps(content, indent=2, allow_nan=False) + "\n"

    def to_csv(self) -> str:
        """The results, a row each."""
        rows = [
            {
                "agent": _cell(result.agent),
                "against": _cell(result.against),
                "games": result.games,
                "win_rate": result.win_rate,
                "ci95_low": result.ci95[0],
                "ci95_high": result.ci95[1],
                "mean_score": result.mean_score,
                "score_ci95_low": result.score_ci95[0],
                "score_ci95_high": result.score_ci95[1],
                "truncated": result.truncated,
                "seed": self.seed,
                "version": _VERSION,
                **self.rules.to_dict(),
            }
            for result in self.results
        ]
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue()

    def plot(self) -> "Figure":
        """The intervals, and for a round robin a heat map. It needs the `plot` extra."""
        require_extra("plot", "matplotlib")
        from ._plot import figure

        return figure(self)

    def __str__(self) -> str:
        from ._tables import markdown

        return markdown(self)


def _cell(name: str) -> str:
    """A name that no spreadsheet takes for a formula."""
    text = printable(name)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
