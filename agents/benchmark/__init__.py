"""Named tasks and budgets, on which any training loop can be measured beside our baselines."""

from ._benchmark import Benchmark
from ._counting import BudgetSpent

__all__ = ["Benchmark", "BudgetSpent"]
