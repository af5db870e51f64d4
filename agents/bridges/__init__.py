"""Agents that were written for something else: RLCard, OpenSpiel, or a language model."""

from ._openspiel import from_openspiel
from ._rlcard import from_rlcard, to_rlcard
from ._text_agent import TextAgent

__all__ = ["TextAgent", "from_openspiel", "from_rlcard", "to_rlcard"]
