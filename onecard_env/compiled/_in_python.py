"""One decision of a strategy, made by Python for its policy."""

import ctypes
import reprlib
import sys
import traceback
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._kernel.machine.compiler import kernel
from .._kernel.machine.rng import random_below, random_fraction
from .._kernel.rules.state import NONE
from .._state.errors import AgentError, refusal
from .._state.rows import dtype_for, empty_log, fields_of
from .._support.validation import as_integer, whole_number
from ..game import Game
from ..rules import Rules
from ..view import View
from ._kernels.policy import HEADER
from ._kernels.view import MAX_CHOICES, MISSING, SETTINGS
from ._signature import Signature

_PACKAGE = Path(__file__).parents[2]


@kernel
def _next_fraction(streams: Any) -> float:
    return random_fraction(streams[0])


@kernel
def _next_below(streams: Any, stop: int) -> int:
    return random_below(streams[0], stop)


class Rng:
    """A strategy's source of chance. It gives the same numbers as in compiled code."""

    def __init__(self, seed: int) -> None:
        self._streams = np.array([(seed,)], [("rng", "u8")])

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


class _Parameters(np.ndarray):
    decide: Any  # kept alive for as long as its id is in the array


def parameters_for(signature: Signature, rules: Rules, is_compiled: bool) -> np.ndarray:
    dtype = np.dtype([("header", HEADER), ("values", signature.dtype())])
    parameters = np.zeros(1, dtype).view(_Parameters)
    parameters.decide = _Decider(signature, rules, is_compiled)
    settings = [getattr(rules, name, MISSING) for name in SETTINGS]
    settings = [NONE if value is None else value for value in settings]
    parameters["header"][0] = settings, id(parameters.decide), signature.takes_rng
    parameters["values"][0] = 0, *signature.numbers().values()
    return parameters


class _Decider:
    def __init__(self, signature: Signature, rules: Rules, is_compiled: bool) -> None:
        self._signature, self._rules, self._is_unexpected = signature, rules, is_compiled

    def __call__(self, address: int, seed: int) -> int:
        view, function = self._view_at(address), self._signature.function
        try:
            result = self._choose(view, seed)
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            theirs = [f for f in frames if not Path(f.filename).is_relative_to(_PACKAGE)]
            filename = theirs[-1].filename if theirs else function.__code__.co_filename
            line = theirs[-1].lineno if theirs else function.__code__.co_firstlineno
            raise self._fault(f"{type(error).__name__}: {error}", filename, line) from error
        action = as_integer(result)
        if action is None or action not in view.legal_actions():
            wrong = f"an action must be one whole number, not {reprlib.repr(result)}"
            reason = wrong if action is None else str(refusal(view, action))
            raise self._fault(reason, function.__code__.co_filename, self._return_line(view, seed))
        if self._is_unexpected:
            self._is_unexpected = False
            warnings.warn(
                f"the strategy {self._signature.name} makes some moves in Python, which is slow. "
                "It may put a fraction in a list of whole numbers, use None as a key or in a set, "
                "loop over a set, or have a number beyond 64 bits",
                RuntimeWarning,
                stacklevel=1,
            )
        return action

    def _view_at(self, address: int) -> View:
        content = ctypes.string_at(address, dtype_for(self._rules).itemsize)
        rows = np.frombuffer(content, np.uint8)[None].copy()
        fields_of(rows, self._rules)["round_start"] = 0
        return Game._continuing(self._rules, rows, empty_log(1, 0)[0]).view()

    def _choose(self, view: View, seed: int) -> Any:
        chance = {"rng": Rng(seed)} if self._signature.takes_rng else {}
        return self._signature.function(view, **chance)

    def _return_line(self, view: View, seed: int) -> int:
        """Decide once more, to see which line returns."""
        code, previous = self._signature.function.__code__, sys.getprofile()
        lines = [code.co_firstlineno]

        def note_line(frame: Any, *_: Any) -> None:
            if frame.f_code is code:
                lines.append(frame.f_lineno)

        if previous is None:
            sys.setprofile(note_line)
            try:
                self._choose(view, seed)
            finally:
                sys.setprofile(None)
        return lines[-1]

    def _fault(self, reason: str, filename: str, line: int | None) -> AgentError:
        place = f"{Path(filename).name}, line {line}"
        return AgentError(f"agent {self._signature.name} failed: {reason} ({place})")
