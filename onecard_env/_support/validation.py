"""Checking arguments, with errors that name the cause."""

import difflib
import operator
import reprlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np


def as_integer(value: Any) -> int | None:
    """Python and NumPy integers, and 0-d arrays of them, as a plain int. Bools are none."""
    if isinstance(value, bool | np.bool_) or getattr(value, "ndim", 0) != 0:
        return None
    try:
        return operator.index(value)
    except TypeError:
        return None


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    """`value` as a plain int within its range, or an error that names it."""
    number = as_integer(value)
    if number is None:
        raise TypeError(f"{name} must be a whole number, not {reprlib.repr(value)}")
    if number < low or (high is not None and number > high):
        allowed = f"at least {low:,}" if high is None else f"from {low:,} to {high:,}"
        given = f"{number:,}" if number.bit_length() <= 128 else "a number of that size"
        raise ValueError(f"{name} must be {allowed}, not {given}")
    return number


def boolean(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of an error message: the nearest known word, or else all of them."""
    choices = sorted(known)
    close = difflib.get_close_matches(word[:80].lower(), choices, n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(choices)}"


def refuse_unknown(given: Iterable[str], known: Iterable[str], title: str) -> None:
    choices = set(known)
    for name in given:
        if name not in choices:
            raise TypeError(f"{title} has no setting {name!r}; {suggestion(name, choices)}")


def choice(name: str, value: Any, known: Sequence[str]) -> str:
    """`value` as one of the `known` words, in any letter case."""
    word = str(value).strip().lower()
    if not isinstance(value, str) or word not in known:
        raise ValueError(f"unknown {name} {value!r}; {suggestion(word, known)}")
    return word
