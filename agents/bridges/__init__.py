"""Agents that were written for something else: RLCard, OpenSpiel, or a language model."""

from ._openspiel import from_openspiel
from ._replies import read_move
from ._rlcard import from_rlcard, to_rlcard
from ._text_agent import TextAgent

__all__ = ["TextAgent", "from_openspiel", "from_rlcard", "read_move", "to_rlcard"]
