"""Which observation a game has, and the kernel that writes it."""

import functools

from .._kernel.knowledge import vector_encoder
from .._kernel.machine.memory import encoder_address
from .._kernel.rules.state import STATE
from ..rules import Rules

_ENCODERS = {
    "onecard": vector_encoder.encode_one_card,
    "uno": vector_encoder.encode_uno,
    "uno-challenge": vector_encoder.encode_challenge,
}


def layout_of(rules: Rules) -> str:
    """The name of the observation's layout: the game's, but for UNO with challenges."""
    return "uno-challenge" if getattr(rules, "challenge", False) else rules.game


@functools.cache
def encoder_of(layout: str) -> int:
    return encoder_address(_ENCODERS[layout], STATE)
