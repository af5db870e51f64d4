"""`@strategy`: an ordinary function of a view, compiled to play inside the batch loop."""

import copy
import functools
from collections.abc import Callable
from typing import Any

import cloudpickle
import numpy as np

from .._play.compiled_agent import CompiledAgent, seeded_copy
from .._support.validation import boolean
from ..rules import Rules
from ..view import View
from . import _sources as sources
from ._build import Build
from ._in_python import Rng, parameters_for
from ._signature import Signature

__all__ = ["Strategy", "strategy"]


class Strategy(CompiledAgent):
    """An agent made by `strategy`. Calling it runs the plain function, in Python."""

    __wrapped__: Any
    __name__: str

    def __init__(self, function: Callable[..., Any], compiled: bool = True) -> None:
        super().__init__()
        function = function.__wrapped__ if isinstance(function, Strategy) else function
        self._signature = Signature(function)
        self._compiled = boolean("compiled", compiled)
        self._observes = not compiled
        self._build: Build | None = None
        functools.update_wrapper(self, function, updated=())
        sources.read_source(function)

    @property
    def parameters(self) -> dict[str, Any]:
        """The function's parameters that have a default, with their values."""
        return dict(self._signature.values)

    def with_parameters(self, **values: Any) -> "Strategy":
        """The same strategy with other values. Numbers can change without compiling again."""
        changed = Strategy(self._signature.with_values(values), self._compiled)
        changed._rng = self._rng.copy()
        return changed

    def with_seed(self, seed: int | None) -> "Strategy":
        """A copy whose `act` takes its chance from this seed. Batches use the games' seeds."""
        return seeded_copy(self, seed)

    def __call__(self, view: View, *args: Any, **keywords: Any) -> Any:
        if self._signature.takes_rng and not args and "rng" not in keywords:
            self._rng[0] = np.random.SeedSequence(int(self._rng[0])).generate_state(1, np.uint64)[0]
            keywords["rng"] = Rng(int(self._rng[0]))
        return self.__wrapped__(view, *args, **keywords)

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        return f"<Strategy {self.__name__}({values})>"

    def _current_build(self) -> Build:
        if self._build is None or not self._build.is_current():
            self._build = Build(self._signature, self._compiled)
        return self._build

    def _parameters(self, rules: Rules) -> np.ndarray:
        return parameters_for(self._signature, rules, self._current_build().is_compiled)

    def _address(self, rules: Rules) -> int:
        return self._current_build().address

    def __copy__(self) -> "Strategy":
        twin = object.__new__(type(self))
        vars(twin).update(self.__getstate__(), _rng=self._rng.copy())
        return twin

    def __deepcopy__(self, _memo: Any) -> "Strategy":
        return copy.copy(self)

    def __reduce__(self) -> tuple[Any, ...]:
        """For transport only: the function goes by value, with its source."""
        texts = self._current_build().texts
        return _unpickle, (cloudpickle.dumps(self.__wrapped__), texts, self._compiled, self._rng)


def _unpickle(function: bytes, texts: Any, compiled: bool, rng: np.ndarray) -> Strategy:
    for filename, text in texts:
        sources.remember(filename, text)
    made = Strategy(cloudpickle.loads(function), compiled)
    made._rng = rng.copy()
    return made


def strategy(function: Callable[..., Any] | None = None, /, *, compiled: bool = True) -> Any:
    """Make an agent of a function of a view. It is compiled when it first plays.

    The function may also take `rng`, a seeded source of chance, and parameters with defaults. With
    ``compiled=False`` it makes the same moves in Python, where a debugger can follow it.
    """
    if function is None:
        return functools.partial(Strategy, compiled=compiled)
    return Strategy(function, compiled)
