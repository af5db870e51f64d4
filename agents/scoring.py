"""The considerations that `HeuristicAgent` weighs, by name."""

from ._heuristic.scoring import CONSIDERATIONS

__all__ = ["CONSIDERATIONS"]
