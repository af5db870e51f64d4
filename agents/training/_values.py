"""The kinds of value that a setting can have: how each is checked, and how a flag reads it."""

import argparse
import ast
import contextlib
import json
import numbers
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from onecard_env._support.validation import boolean, choice, whole_number


class Kind(Protocol):
    def checked(self, name: str, value: Any) -> Any:
        """The value in its one spelling, or an error that names the setting."""

    def flag(self) -> dict[str, Any]:
        """Keywords for ``add_argument``."""


@dataclass(frozen=True)
class Whole:
    low: int
    high: int

    def checked(self, name: str, value: Any) -> int:
        if isinstance(value, float) and value.is_integer():  # as in 5e6
            value = int(value)
        return whole_number(name, value, self.low, self.high)

    def flag(self) -> dict[str, Any]:
        return {"type": int, "metavar": "N"}


@dataclass(frozen=True)
class Real:
    low: float
    high: float

    def checked(self, name: str, value: Any) -> float:
        is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
        if not (is_number and self.low <= value <= self.high):
            raise ValueError(f"{name} must be from {self.low} to {self.high:,.0f}, not {value!r}")
        return float(value)

    def flag(self) -> dict[str, Any]:
        return {"type": float, "metavar": "X"}


@dataclass(frozen=True)
class Switch:
    def checked(self, name: str, value: Any) -> bool:
        return boolean(name, value)

    def flag(self) -> dict[str, Any]:
        return {"action": "store_true", "default": None}


@dataclass(frozen=True)
class Word:
    words: tuple[str, ...]
    unlisted: tuple[str, ...] = ()  # stored runs may have these, but no message offers them

    def checked(self, name: str, value: Any) -> str:
        if isinstance(value, str) and value.strip().lower() in self.unlisted:
            return value.strip().lower()
        return choice(name, value, self.words)

    def flag(self) -> dict[str, Any]:
        return {"metavar": "NAME"}


@dataclass(frozen=True)
class Text:
    metavar: str

    def checked(self, name: str, value: Any) -> str:
        if not isinstance(value, str):
            raise TypeError(f"{name} must be text, not {value!r}")
        return value

    def flag(self) -> dict[str, Any]:
        return {"type": nonempty, "metavar": self.metavar}


@dataclass(frozen=True)
class Code:
    """One of the `bundled` names, or the user's own code, which the settings only describe."""

    bundled: tuple[str, ...] = ()
    metavar: str = "FILE.py:f"

    def checked(self, name: str, value: Any) -> str:
        return Text(self.metavar).checked(name, value)

    def flag(self) -> dict[str, Any]:
        return Text(self.metavar).flag()


@dataclass(frozen=True)
class Listed:
    item: type

    def checked(self, name: str, value: Any) -> tuple[Any, ...]:
        allowed, items = (str, "names") if self.item is str else (numbers.Real, "numbers")
        is_list = isinstance(value, list | tuple)
        if not (is_list and value and all(isinstance(each, allowed) for each in value)):
            raise ValueError(f"{name} must be a list of {items}, and not empty")
        return tuple(map(self.item, value))

    def flag(self) -> dict[str, Any]:
        return {"type": self.item, "nargs": "+"}


@dataclass(frozen=True)
class Arguments:
    """Keywords for a class, as JSON holds them."""

    def checked(self, name: str, value: Any) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise TypeError(f"{name} must be a dict, such as {{'width': 256}}, not {value!r}")
        return dict(json.loads(json.dumps(dict(value))))

    def flag(self) -> dict[str, Any]:
        return {"type": _keyword, "nargs": "+", "metavar": "NAME=VALUE"}


def nonempty(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty")
    return text


def _keyword(text: str) -> tuple[str, Any]:
    """The value is a literal of Python, or else text."""
    name, equals, value = map(str.strip, text.partition("="))
    if not (equals and name.isidentifier()):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    with contextlib.suppress(SyntaxError, ValueError):
        return name, ast.literal_eval(value.title() if value in ("true", "false") else value)
    return name, os.path.expanduser(value)
