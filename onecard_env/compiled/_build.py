"""A strategy's machine code, and its decisions in Python wherever that code cannot be trusted."""

import ctypes
import functools
import reprlib
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._kernel.machine.compiler import kernel
from .._kernel.machine.rng import random_below, random_fraction
from .._kernel.rules.playout import ON_EVERY_TURN
from .._kernel.rules.state import STATE, offset_of
from .._players.blame import reason_for
from .._players.compiled import WatchedParameters
from .._state.errors import AgentError, refusal
from .._state.observers import ONE_GAME
from .._state.packed_views import pack_views
from .._state.rows import dtype_for, empty_log
from .._support.validation import as_integer, whole_number
from ..game import Game
from ..rules import Rules
from ..view import unpack_view
from ._code import machine_code
from ._functions import translate
from ._kernels.policy import HEADER, MAX_CHOICES
from ._kernels.values import DECISION, LIMIT
from ._program import MISSING, Program, Unsupported

CHECKED_CHOICES = 2000  # of each run, which the plain function makes too
# The second name keeps Numba from taking other records that start with `rng` for subtypes of this.
_STREAM = np.dtype({"names": ["rng", "counter"], "formats": ["u8", "u8"], "offsets": [0, 0]})
_NO_LOG = empty_log(1, 0)
_MOVER = offset_of(STATE, "current_player")
_told: dict[Any, Any] = {}


@kernel
def _next_fraction(streams: Any) -> float:
    return random_fraction(streams[0])


@kernel
def _next_below(streams: Any, stop: int) -> int:
    return random_below(streams[0], stop)


class Rng:
    """A strategy's source of chance. It gives the same numbers as in compiled code."""

    def __init__(self, counter: np.ndarray) -> None:
        self._streams = counter[:1].view(_STREAM)

    def random(self) -> float:
        """A number from 0 up to but not including 1."""
        return _next_fraction(self._streams)

    def randrange(self, stop: int) -> int:
        """A whole number from 0 to stop - 1."""
        return _next_below(self._streams, whole_number("stop", stop, 1, MAX_CHOICES))

    def choice(self, items: Sequence[Any]) -> Any:
        if len(items) == 0:
            raise IndexError("cannot choose from an empty sequence")
        return items[self.randrange(len(items))]


class Build:
    """A function with its helpers and constants as they are now.

    `reason` says why it runs in Python, or is None.
    """

    def __init__(self, function: Any, takes_rng: bool) -> None:
        self._function = function
        self._takes_rng = takes_rng
        self.program = Program()
        self.reason: str | None = None
        self.text = ""
        self._bound = dict[Rules, WatchedParameters]()
        try:
            translate(self.program, function, takes_rng)
            self.text = str(self.program.code.module)
        except Unsupported as error:
            self._give_up(f"it {error} ({self._line(self.program.code.line)})")
        except RecursionError:
            self._give_up("its branches are nested too deeply")

    def _warn(self, words: str) -> None:
        message = f"the strategy {self._function.__name__} {words}"
        warnings.warn_explicit(message, RuntimeWarning, "@strategy", 0, __package__, _told)

    def _give_up(self, reason: str) -> None:
        self.reason = reason
        for parameters in self._bound.values():
            parameters.kept[0]["code"] = 0
        self._warn(f"runs in Python, which is slower: {reason}")

    def notice_changes(self) -> None:
        if not (self.reason or self.program.is_current()):
            self._give_up("a value from outside the function has changed during play")

    def parameters(self, rules: Rules) -> np.ndarray:
        """For `play_strategy`."""
        if rules not in self._bound:
            words = np.array([self._word(each, rules) for each in self.program.constants], np.int64)
            header = np.zeros(1, HEADER)
            code, engine = machine_code(self.text)
            decide = functools.partial(self._decide, rules, dtype_for(rules).itemsize)
            header[0] = code, words.ctypes.data, id(decide), CHECKED_CHOICES, self._takes_rng
            made = header.view(np.uint8)[ON_EVERY_TURN:].view(WatchedParameters)
            made.kept = (header, decide, words, engine)
            made.notice_changes = self.notice_changes
            made.begin_run = lambda: header["checks"].fill(CHECKED_CHOICES)
            self._bound.setdefault(rules, made)
        return self._bound[rules]

    def _word(self, constant: int | str, rules: Rules) -> int:
        if isinstance(constant, int):
            return constant
        value = getattr(rules, constant, ...)
        is_small = isinstance(value, str | None) or (isinstance(value, int) and value < LIMIT)
        return self.program.encode(value) if is_small else MISSING

    def _decide(self, rules: Rules, row_bytes: int, address: int) -> None:
        decision = _bytes_at(address, DECISION.itemsize).view(np.int64)
        _, state, _, _, last_line, compiled = decision.tolist()
        rows = _bytes_at(state, row_bytes)[None]
        seat = ONE_GAME + rows.item(_MOVER)
        view = unpack_view(rules, pack_views(rows, _NO_LOG, ONE_GAME, seat)[0], Game._continuing)
        chance = {"rng": Rng(decision.view(np.uint64))} if self._takes_rng else {}
        try:
            result = self._function(view, **chance)
        except (Exception, SystemExit) as error:
            raise self._fault(reason_for(error)) from error
        action = result if type(result) is int else as_integer(result)
        if action is None or action not in view.legal_actions():
            wrong = f"an action must be one whole number, not {reprlib.repr(result)}"
            reason = wrong if action is None else refusal(view, action)
            raise self._fault(f"{reason} ({self._line(last_line if compiled >= 0 else 0)})")
        decision[-1] = action
        if action != compiled:
            self.notice_changes()
        if action == compiled or self.reason:
            return
        if compiled == -1:
            self._warn(
                "makes some moves in Python, which is slower: a value is too large, or is used in "
                f"a way that does not compile ({self._line(last_line)})"
            )
        else:
            self._give_up("its compiled code chose another move than the plain function")

    def _line(self, number: int) -> str:
        filename, line = self.program.lines[number]
        return f"{Path(filename).name}, line {line}"

    def _fault(self, reason: str) -> AgentError:
        return AgentError(f"agent {self._function.__name__} failed: {reason}")


def _bytes_at(address: int, size: int) -> Any:
    return np.frombuffer(memoryview((ctypes.c_char * size).from_address(address)), np.uint8)
