"""A strategy's parameters: the view, perhaps `rng`, and values with defaults."""

import inspect
import types
from typing import Any

import numpy as np

from .._support.validation import refuse_unknown


class Signature:
    def __init__(self, function: Any) -> None:
        if not isinstance(function, types.FunctionType):
            raise TypeError(f"@strategy takes a plain function of a view, not {function!r}")
        self.function, self.name = function, function.__name__
        parameters = list(inspect.signature(function, follow_wrapped=False).parameters.values())
        if not parameters or parameters[0].name == "self":
            raise TypeError(f"the first parameter of the strategy {self.name} must be the view")
        self.names = [parameter.name for parameter in parameters[1:]]
        self.takes_rng = "rng" in self.names
        self.values = {p.name: p.default for p in parameters[1:] if p.name != "rng"}
        for parameter in parameters[1:]:
            if parameter.name != "rng" and parameter.default is parameter.empty:
                raise TypeError(f"the parameter {parameter} of {self.name} needs a default value")

    def numbers(self) -> dict[str, np.ndarray]:
        """The values that compiled code reads from memory: numbers, and sequences of them."""
        found = {}
        for name, value in self.values.items():
            is_flat = isinstance(value, list | tuple) and not hasattr(value, "_fields")
            items = value if is_flat else [value]
            if isinstance(value, np.ndarray) or (items and all(map(_is_number, items))):
                array = np.asarray(value)
                if array.dtype.kind in "bif" or isinstance(value, np.ndarray | np.generic):
                    found[name] = array
        return found

    def dtype(self) -> np.dtype:
        numbers = enumerate(self.numbers().values())
        fields = [(f"value{place}", array.dtype, array.shape) for place, array in numbers]
        return np.dtype([("unused", "i8"), *fields], align=True)

    def with_values(self, changes: dict[str, Any]) -> types.FunctionType:
        """A copy of the function with other defaults."""
        refuse_unknown(changes, self.values, f"the strategy {self.name}")
        old = self.function
        for name, value in changes.items():
            if _is_number(self.values[name]) and not (_is_number(value) or value is None):
                raise TypeError(f"{name} must be a number, not {value!r}")
            if isinstance(self.values[name], float) and value is not None:
                changes[name] = float(value)
        positional = old.__code__.co_varnames[: old.__code__.co_argcount]
        pairs = zip(positional[::-1], (old.__defaults__ or ())[::-1], strict=False)
        defaults = tuple(changes.get(name, value) for name, value in pairs)[::-1]
        new = types.FunctionType(
            old.__code__, old.__globals__, self.name, defaults, old.__closure__
        )
        new.__kwdefaults__ = {
            name: changes.get(name, value) for name, value in (old.__kwdefaults__ or {}).items()
        }
        new.__doc__, new.__module__ = old.__doc__, old.__module__
        return new


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number | np.bool_)
