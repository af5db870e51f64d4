"""Compare strategies on the same deals, with 95% intervals."""

from ._compare import Interrupted, compare
from ._report import Difference, Rating, Report, Result

__all__ = ["Difference", "Interrupted", "Rating", "Report", "Result", "compare"]
