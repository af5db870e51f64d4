"""What the translator knows about a value, and all that one translation collects.

A value that is known only in play is an operand of LLVM that holds its word.
"""

import builtins
import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from ._code import BIT, WORD, Code
from ._kernels import values
from ._kernels.values import LIMIT

MISSING = values.NONE + 1  # the word for a setting of the other game
_MAX_BLOCKS = 12_000
_MAX_DEPTH = 8


class Unsupported(Exception):
    """Code that runs in Python. The message goes on from "it"."""


class Known(NamedTuple):
    """A constant. A parameter is kept out of the machine code, so that variants can share that."""

    value: Any
    is_parameter: bool = False


class Closure(NamedTuple):
    """A function to write in where it is called. `home` is the Python function that it lies in."""

    node: Any
    home: Any
    scope: Any
    defaults: dict[str, Known]


class Method(NamedTuple):
    function: Known
    arguments: tuple[Any, ...]  # the first ones


class Lazy(NamedTuple):
    """An iterator, which must be read where it is made. It writes a loop around the given body."""

    write: Callable[[Callable[[Any], None]], Any]


@dataclasses.dataclass
class Variable:
    word: Any
    is_set: Any
    is_assigned_once: bool
    fixed: Known | Closure | None = None  # its only value, if that is known


class Program:
    def __init__(self) -> None:
        self.code = Code()
        self.constants: list[int | str] = []  # their words, or the name of a setting
        self.lines: list[tuple[str, int]] = []  # each with its file
        self.sources: set[str] = set()  # the text of each file
        self.lends_lists = False  # whether a variable may hold a constant list
        self._reads: dict[Any, tuple[Callable[[], Any], Any, str]] = {}
        self._arrays: list[np.ndarray] = []  # what the words of constants point to
        self._texts = {"": 0}  # so that the empty text is false

    def read_outside(self, key: Any, look_up: Callable[[], Any]) -> Known:
        """A value from outside, which is remembered for `is_current`."""
        if key not in self._reads:
            self._reads[key] = look_up, (value := look_up()), _content(value)
        return Known(self._reads[key][1])

    def is_current(self) -> bool:
        return all(
            look_up() is value and _content(value) == content
            for look_up, value, content in self._reads.values()
        )

    def look_up(self, function: Any, name: str) -> Known:
        """What a name from outside the function stands for."""
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))

        def value() -> Any:
            try:
                names = function.__globals__ if name in function.__globals__ else vars(builtins)
                return cells[name].cell_contents if name in cells else names[name]
            except (KeyError, ValueError):
                return NotImplemented

        if value() is NotImplemented:
            raise Unsupported(f"uses {name}, which is not defined yet")
        return Known(value()) if is_ours(function) else self.read_outside((function, name), value)

    def encode(self, value: Any, depth: int = 0) -> int:
        if value is None or type(value) is bool:
            return values.NONE if value is None else values.FALSE + value
        if type(value) is int and -LIMIT <= value < LIMIT:
            return value
        if type(value) is float and value == value:
            return int(np.float64(value).view(np.int64)) + values.FLOAT * LIMIT
        if type(value) is str:
            return values.TEXT * LIMIT + self._texts.setdefault(value, len(self._texts))
        if type(value) in (int, float):
            raise Unsupported("uses NaN, or a whole number of 2**48 or more")
        if type(value) not in (list, tuple) or depth > _MAX_DEPTH:
            raise Unsupported(f"uses a value of type {type(value).__name__} in this way")
        self.lends_lists |= depth > 0 and type(value) is list
        words = np.array(
            [len(value), values.FROZEN, 0, *(self.encode(v, depth + 1) for v in value)]
        )
        words[2] = words.ctypes.data + values.SEQUENCE.itemsize
        self._arrays.append(words)
        return (values.LIST if type(value) is list else values.TUPLE) * LIMIT + words.ctypes.data

    def constant(self, word: int | str) -> Any:
        self.constants.append(word)
        return self.code.constant(len(self.constants) - 1)

    def word(self, value: Any) -> Any:
        """The value as a word, which can be stored."""
        if len(self.code.function.blocks) > _MAX_BLOCKS:
            raise Unsupported("is too long")
        if isinstance(value, ir.Value):
            return value
        if isinstance(value, Lazy):
            raise Unsupported("keeps a range or an iterator, or passes it on; a list would compile")
        if not isinstance(value, Known):
            raise Unsupported("keeps or returns a function")
        is_fixed = not value.is_parameter and type(value.value) not in (list, tuple)
        return (WORD if is_fixed else self.constant)(self.encode(value.value))

    def variable(self, is_assigned_once: bool = False) -> Variable:
        variable = Variable(self.code.slot(WORD), self.code.slot(BIT), is_assigned_once)
        self.code.store(BIT(0), variable.is_set)
        return variable

    def assign(self, variable: Variable, value: Any) -> None:
        if variable.is_assigned_once and isinstance(value, Known | Closure):
            variable.fixed = value
        else:
            self.lends_lists |= isinstance(value, Known) and type(value.value) is list
            self.code.store(self.word(value), variable.word)
        self.code.store(BIT(1), variable.is_set)

    def read(self, variable: Variable) -> Any:
        self.code.require(self.code.load(variable.is_set))
        variable.is_assigned_once = False  # a value that is given after this must be stored
        return variable.fixed or self.code.load(variable.word)


def is_ours(function: Any) -> bool:
    return bool(function.__module__ == f"{__package__}._library")


def _content(value: Any) -> str:
    return repr(value) if type(value) in (list, tuple, set, dict) else ""
