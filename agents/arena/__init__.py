"""Compare strategies on the same deals, with 95% intervals."""

from ._compare import Interrupted, compare
from ._report import Conduct, Difference, Rating, Report, Result

__all__ = ["Conduct", "Difference", "Interrupted", "Rating", "Report", "Result", "compare"]
