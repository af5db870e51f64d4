"""What is raised for a bad move, and the words for it."""

import reprlib
from typing import Any

import numpy as np

from .._support.validation import as_integer
from ..cards import action_name, card_name
from .facts import PublicFacts


class AgentError(ValueError):
    """An agent raised or chose an illegal action. `game` is a copy of the game at that moment."""

    def __init__(self, message: str, game: Any = None) -> None:
        super().__init__(message)
        self.game = game


class IllegalAction(ValueError):
    """An action that the rules do not allow now. The game is unchanged."""


def action_number(action: Any) -> int:
    """An action as a plain int: Python and NumPy integers pass, and 0-d arrays of them."""
    number = as_integer(action)
    if number is None:
        hint = "; action_id() turns a name into one" if isinstance(action, str) else ""
        raise TypeError(f"an action must be one whole number, not {reprlib.repr(action)}{hint}")
    return number


def action_array(actions: Any, count: int) -> np.ndarray:
    """`count` actions as the kernels take them, or an error that says what is wrong."""
    array = np.asarray(actions)
    if array.shape != (count,):
        raise ValueError(f"expected actions of shape ({count},), one a game, not {array.shape}")
    if array.dtype.kind not in "iu":
        raise TypeError(f"actions must be integers, not {array.dtype}")
    return array.astype(np.int64)  # a copy, and so contiguous, aligned and writable


def refusal(facts: PublicFacts, action: int) -> IllegalAction:
    """The error for an illegal action, which names the legal ones."""
    if facts.is_over:
        return IllegalAction("the game is over")
    rules = facts.rules
    if 0 <= action < rules.num_actions:
        given = f"action {action} ({action_name(action, rules.game)}) is not legal"
    else:
        given = f"action {action} is outside 0 to {rules.num_actions - 1}"
    legal = ", ".join(f"{move} ({action_name(move, rules.game)})" for move in facts.legal_actions())
    top = card_name(facts.top_card, rules.game)
    return IllegalAction(f"{given}; on {top}, seat {facts.current_player} may play {legal}")


# Pickles and tracebacks name the public modules.
AgentError.__module__ = "onecard_env.agent"
IllegalAction.__module__ = "onecard_env.game"
