"""Small games for two, walked whole: exact win rates, exact exploitability, and solutions."""

from ._solution import Solution
from ._tree import GameTree

__all__ = ["GameTree", "Solution"]
