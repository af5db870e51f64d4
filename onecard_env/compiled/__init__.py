"""`@strategy`: an ordinary function of a view, compiled to play inside the batch loop."""

import copy
import functools
import inspect
import types
from collections.abc import Callable
from typing import Any

import cloudpickle
import numpy as np

from .._kernel.machine.memory import policy_address
from .._kernel.rules.state import STATE
from .._players.compiled import CompiledAgent
from .._support.seeding import seed_word
from .._support.validation import boolean, refuse_unknown
from ..rules import Rules
from ..view import View
from . import _sources as sources
from ._build import Build, Rng
from ._kernels.policy import play_strategy

__all__ = ["Strategy", "strategy"]


class Strategy(CompiledAgent):
    """An agent made by `strategy`. Calling it runs the plain function, in Python."""

    __wrapped__: Any
    __name__: str
    _observes = False
    _reads_its_seat = _is_reseeded = True

    def __init__(self, function: Callable[..., Any], compiled: bool = True) -> None:
        super().__init__()
        function = function.__wrapped__ if isinstance(function, Strategy) else function
        self._defaults = _defaults_of(function)
        self._takes_rng = self._defaults.pop("rng", ...) is not ...
        self._is_function = not self._takes_rng
        self._compiled = boolean("compiled", compiled)
        self._builds: list[Build] = []  # the latest, which copies share
        functools.update_wrapper(self, function, updated=())
        sources.read_source(function)

    @property
    def parameters(self) -> dict[str, Any]:
        """The function's parameters that have a default, with their values."""
        return dict(self._defaults)

    def with_parameters(self, **values: Any) -> "Strategy":
        """The same strategy with other values. Numbers can change without compiling again."""
        refuse_unknown(values, self._defaults, f"the strategy {self.__name__}")
        old = self.__wrapped__
        values = {n: _like(n, self._defaults[n], v) for n, v in values.items()}
        names = old.__code__.co_varnames[: old.__code__.co_argcount]
        pairs = zip(names[::-1], (old.__defaults__ or ())[::-1], strict=False)
        defaults = tuple(values.get(name, value) for name, value in pairs)[::-1]
        new = types.FunctionType(
            old.__code__, old.__globals__, self.__name__, defaults, old.__closure__
        )
        new.__kwdefaults__ = {n: values.get(n, v) for n, v in (old.__kwdefaults__ or {}).items()}
        changed = Strategy(new, self._compiled)
        changed._rng = self._rng.copy()
        return changed

    def with_seed(self, seed: int | None) -> "Strategy":
        """A copy whose `act` takes its chance from this seed. Batches use the games' seeds."""
        twin = copy.copy(self)
        twin._rng[0] = seed_word(seed)
        return twin

    def __call__(self, view: View, *args: Any, **keywords: Any) -> Any:
        if self._takes_rng and not args and "rng" not in keywords:
            keywords["rng"] = Rng(self._rng)
        return self.__wrapped__(view, *args, **keywords)

    def act(self, view: View) -> Any:
        if hasattr(self, "_bound"):
            vars(self)["_bound"][-1].notice_changes()
        elif self._why_python():
            return self(view)
        return self(view) if self._builds[0].reason else super().act(view)

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        return f"<Strategy {self.__name__}({values})>"

    def _why_python(self) -> str | None:
        if not self._compiled:
            return "it has compiled=False"
        if not self._builds or (self._builds[0].text and not self._builds[0].program.is_current()):
            self._builds[:] = [Build(self.__wrapped__, self._takes_rng)]
        return self._builds[0].reason

    def _parameters(self, rules: Rules) -> np.ndarray:
        if reason := self._why_python():
            raise ValueError(f"the strategy {self.__name__} runs in Python: {reason}")
        return self._builds[0].parameters(rules)

    def _address(self, rules: Rules) -> int:
        return policy_address(play_strategy, STATE)

    def __copy__(self) -> "Strategy":
        twin = object.__new__(type(self))
        vars(twin).update(self.__getstate__(), _rng=self._rng.copy())
        return twin

    def __deepcopy__(self, memo: Any) -> "Strategy":
        twin = copy.copy(self)
        twin._rng = copy.deepcopy(self._rng, memo)  # which the copies of an agent may share
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        """For transport only: the function goes by value, with its source."""
        texts = None if self._why_python() else sorted(self._builds[0].program.sources)
        return _unpickle, (cloudpickle.dumps(self.__wrapped__), texts, self._rng)


def _unpickle(function: bytes, texts: Any, rng: np.ndarray) -> Strategy:
    for text in texts or ():
        sources.remember(sources.SHIPPED, text)
    made = Strategy(cloudpickle.loads(function), texts is not None)
    made._rng = rng.copy()
    return made


def _defaults_of(function: Any) -> dict[str, Any]:
    if not isinstance(function, types.FunctionType):
        raise TypeError(f"@strategy takes a plain function of a view, not {function!r}")
    parameters = list(inspect.signature(function, follow_wrapped=False).parameters.values())
    if not parameters or parameters[0].name == "self":
        raise TypeError(f"the first parameter of the strategy {function.__name__} must be the view")
    named = [p for p in parameters[1:] if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    if missing := [p.name for p in named if p.name != "rng" and p.default is p.empty]:
        raise TypeError(f"the parameter {missing[0]} of {function.__name__} needs a default value")
    return {parameter.name: parameter.default for parameter in named}


def _like(name: str, default: Any, value: Any) -> Any:
    """A parameter's new value. NumPy's numbers become Python's, unless the default is an array."""
    if isinstance(value, np.ndarray | np.generic) and not isinstance(default, np.ndarray):
        value = value.tolist()
    if isinstance(default, int | float) and not isinstance(value, int | float | None):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return value


def strategy(function: Callable[..., Any] | None = None, /, *, compiled: bool = True) -> Any:
    """Make an agent of a function of a view. It is compiled when it first plays.

    It always makes the moves of the plain function. If that cannot be compiled exactly, it runs in
    Python, and one warning says why. The function may also take `rng`, a seeded source of chance,
    and parameters with defaults. With ``compiled=False``, a debugger can follow it.
    """
    if function is None:
        return functools.partial(Strategy, compiled=compiled)
    return Strategy(function, compiled)
