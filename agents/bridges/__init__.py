"""Players that were made for something else: RLCard, OpenSpiel, or a language model."""

from ._openspiel import from_openspiel
from ._replies import read_move
from ._rlcard import from_rlcard, to_rlcard
from ._text_agent import TextAgent
from ._text_env import TextEnv

__all__ = ["TextAgent", "TextEnv", "from_openspiel", "from_rlcard", "read_move", "to_rlcard"]
