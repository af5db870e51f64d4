"""Training with Stable-Baselines3, which needs the ``train`` extra, and comparing the runs."""

from ._runs.finished import Run
from ._train import train
from .comparison import compare_runs

__all__ = ["Run", "compare_runs", "train"]
