"""A strategy's function with all its helpers and constants, ready for Numba."""

import ast
import builtins
import contextlib
import functools
import inspect
import math
import operator
import re
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .._kernel.machine.compiler import compiled
from .._kernel.machine.fingerprint import NoFingerprint, fingerprint
from . import _sources as sources
from ._kernels import runtime
from ._kernels.view import CARD_HELPERS
from ._lifting import plain_function
from ._syntax import RUNTIME, Unsupported
from ._translation import Translation

_PACKAGE = Path(__file__).parents[2]
_RUNTIME = {RUNTIME + name: value for name, value in (vars(builtins) | vars(runtime)).items()}
_NO_CHANCE = "chance must come from the seed, so give the strategy a parameter `rng` and use that"
_SOURCES_OF_CHANCE = ("random", "_random", "numpy.random", "secrets")
_MAX_ITEMS = 1000  # Numba's limit for a tuple


class Program:
    """What the compiled code was made from, so that a change to any of it can be noticed."""

    def __init__(self) -> None:
        self.texts: set[tuple[str, str]] = set()  # each file's name and source
        self.files: set[str] = set()
        self.lacks_source = False
        self._reads: dict[tuple[Any, ...], Any] = {}
        self._compiled: dict[Any, Any] = {}

    def is_current(self) -> bool:
        try:
            return all(_snapshot(_value(*read)) == old for read, old in self._reads.items())
        except Unsupported:
            return False

    def admit(self, value: Any) -> Any:
        """The value in a form that compiled code can use."""
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            raise Unsupported("whole numbers must fit in 64 bits")
        if value is None or isinstance(value, int | float | str | np.generic | np.ndarray):
            return value
        if isinstance(value, tuple | list | set | frozenset | range):
            return self._sequence(value)
        if isinstance(value, dict):
            raise Unsupported("a dict from outside works with [], .get, .items, `in` and `for`")
        owner = getattr(value, "__self__", None)
        home = getattr(value, "__module__", None) or type(owner or value).__module__
        if home.startswith(_SOURCES_OF_CHANCE):
            raise Unsupported(_NO_CHANCE)
        if function := plain_function(value):
            return CARD_HELPERS.get(function) or self._function(function)
        if home.partition(".")[0] in ("builtins", "numpy", math.__name__, operator.add.__module__):
            return value
        raise Unsupported(f"it cannot use {getattr(value, '__name__', type(value).__name__)}")

    def _sequence(self, value: Any) -> tuple[Any, ...]:
        if len(value) > _MAX_ITEMS:
            raise Unsupported(f"a constant of more than {_MAX_ITEMS:,} items must be a NumPy array")
        if any(callable(item) for item in value):
            raise Unsupported("a constant list cannot hold functions")
        items = [self.admit(item) for item in value]
        if hasattr(value, "_fields"):
            return type(value)(*items)
        is_mixed = {type(item) for item in items} == {int, float}
        return tuple(map(float, items) if is_mixed else items)

    def _function(self, function: Any) -> Any:
        filename = function.__code__.co_filename
        if Path(filename).is_relative_to(_PACKAGE):
            raise Unsupported(f"it cannot use {function.__name__}")
        if function not in self._compiled:
            self._compiled[function] = None
            self.files.add(filename)
            found = sources.definition(function)
            if found is None:
                self.lacks_source = True
                self._compiled[function] = self._as_it_is(function)
            else:
                self.texts.add((filename, found[1]))
                self._compiled[function] = self._translated(function, found[0])
        if self._compiled[function] is None:
            raise Unsupported("a function may not call itself")
        return self._compiled[function]

    def _look_up(self, function: Any, *path: str) -> Any:
        value = _value(function, *path)
        if (function, *path) not in self._reads:
            self._reads[function, *path] = _snapshot(value)
        return value

    def _translated(self, function: Any, node: Any) -> Any:
        filename = function.__code__.co_filename
        translation = Translation(functools.partial(self._look_up, function), self.admit)
        with _placed(lambda: (filename, translation.line)):
            definitions = translation.translate(node)
        namespace = _RUNTIME | translation.constants
        module = ast.fix_missing_locations(ast.Module(list(definitions), []))
        exec(compile(module, filename, "exec", dont_inherit=True), namespace)
        for definition in definitions:
            namespace[definition.name] = helper(namespace[definition.name])
        return namespace[definitions[-1].name]

    def _as_it_is(self, function: Any) -> Any:
        """Without its source, a function goes to Numba with only its constants replaced."""
        code = function.__code__
        names = {name for part in sources.codes_in(code) for name in part.co_names}

        def admitted(*path: str) -> Any:
            value = self._look_up(function, *path)
            if not inspect.ismodule(value):
                return self.admit(value)
            module = types.ModuleType("_constants")
            for name in names & set(dir(value)) - set(path):
                setattr(module, name, admitted(*path, name))
            return module

        with _placed(lambda: (code.co_filename, code.co_firstlineno)):
            if "set" in names or any("set" in part.co_name for part in sources.codes_in(code)):
                raise Unsupported("the order of a set would not be Python's")
            namespace = {name: admitted(name) for name in names & set(function.__globals__)}
            cells = tuple(types.CellType(admitted(name)) for name in code.co_freevars)
            defaults = tuple(map(self.admit, function.__defaults__ or ())) or None
        return helper(types.FunctionType(code, namespace, None, defaults, cells))


def helper(function: Any) -> Any:
    """Compile a part of a strategy. The policy that holds the parts is what is cached."""
    options = {"boundscheck": True, "forceinline": False, "no_cpython_wrapper": True}
    return compiled(function, cached=False, error_model="python", **options)


@contextlib.contextmanager
def _placed(place: Any) -> Iterator[None]:
    try:
        yield
    except Unsupported as error:
        error.place = error.place or place()
        raise


def _value(function: Any, name: str, *attributes: str) -> Any:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    try:
        if name in cells:
            value = cells[name].cell_contents
        else:
            value = (function.__globals__ if name in function.__globals__ else vars(builtins))[name]
        return functools.reduce(getattr, attributes, value)
    except (KeyError, ValueError, AttributeError):
        raise Unsupported(f"{'.'.join([name, *attributes])} is not defined") from None


def _snapshot(value: Any) -> Any:
    """Something that stays equal for as long as the value is unchanged."""
    if not (callable(value) or inspect.ismodule(value)):
        with contextlib.suppress(NoFingerprint):
            return fingerprint(value)
    return [value]


def explain(error: Exception, files: set[str]) -> Unsupported:
    """Numba's long report as one reason, at the innermost line of the user's code."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    reasons = {
        r"Unknown attribute 'shown_hands'": "write view.shown_hands.get(seat, [])",
        r"Unknown attribute '(\w+)' of type (View|Rules|Rng)\b": "a compiled {1} has no {0}",
        r"Unknown attribute '(\w+)' of type (?:Uni)?Tuple": "a tuple or constant list has no {0}",
        r"Unknown attribute '(\w+)' of type (\w+)": "it does not support .{0} on a value of {1}",
        r"Cannot unify (.+?) and (.+?) for '([^\W\d]\w*?)__": "{2} holds both {0} and {1}",
        r"Can't unify return type": "a function returns values of different kinds",
        r"Cannot unify (.+?) and (.+?) for": "a value is sometimes {0} and sometimes {1}",
        r"Cannot infer the type of variable": "it cannot tell what a list or dict will hold",
        r"Cannot determine Numba type|Untyped global name": "it does not support this function",
    }
    found = ((re.search(pattern, text), words) for pattern, words in reasons.items())
    reason = next((words.format(*match.groups()) for match, words in found if match), None)
    problem = Unsupported(reason or "it does not support this operation on these values")
    places = re.findall(r'(?:File "|During: .* at )([^"\n]+?)(?:", line | \()(\d+)', text)
    names = {Path(file).name: file for file in files}
    known = [
        (names[Path(file).name], int(line)) for file, line in places if Path(file).name in names
    ]
    problem.place = known[0] if known else None
    return problem
