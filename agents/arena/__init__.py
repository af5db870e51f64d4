"""Compare strategies on the same deals, with 95% intervals."""

from ._compare import Interrupted, compare
from ._output.report import Report
from ._statistics.results import Conduct, Difference, Exploitability, Rating, Result

__all__ = [
    "Conduct",
    "Difference",
    "Exploitability",
    "Interrupted",
    "Rating",
    "Report",
    "Result",
    "compare",
]
