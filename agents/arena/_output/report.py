"""A run's report, in each of its forms."""

from typing import TYPE_CHECKING

from onecard_env._support.extras import require_extra

from .._statistics.results import Findings
from .formats import csv_text, json_text
from .text import markdown

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Report(Findings):
    """The outcome of `compare`. Printing it gives the command's tables.

    `results` follow the order of the entrants, or in a tournament the ranking. Those of withdrawn
    entrants come last. Only a round robin has `ratings`, best first.
    """

    def to_json(self) -> str:
        return json_text(self)

    def to_csv(self) -> str:
        """The results, a row each."""
        return csv_text(self)

    def plot(self) -> "Figure":
        """The intervals, and for a round robin a heat map. It needs the `plot` extra."""
        require_extra("plot", "matplotlib")
        from .plot import figure

        return figure(self)

    def __str__(self) -> str:
        return markdown(self)
