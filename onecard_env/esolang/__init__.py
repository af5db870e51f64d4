"""The UNO language, in which a program is a pile of cards that runs by being played."""

import io

from ._limits import DEFAULT_MAX_STEPS, EsolangError
from ._machine import Machine
from ._parser import parse
from ._say import say

__all__ = ["EsolangError", "run", "say"]


def run(source: str, input: str = "", max_steps: int = DEFAULT_MAX_STEPS) -> str:
    """Play the program `source`, whose ``?`` cards read `input`, and return its output.

    Raises `EsolangError` if the program is invalid, fails, or has not ended after `max_steps`
    steps. The error's ``output`` is what the program had written by then.
    """
    for name, text in (("source", source), ("input", input)):
        if not isinstance(text, str):
            raise EsolangError(f"{name} must be a str, not {type(text).__name__}")
    output = io.StringIO()
    try:
        Machine(parse(source), iter(input), output.write).run(max_steps)
    except EsolangError as error:
        error.output = output.getvalue()
        raise
    return output.getvalue()
