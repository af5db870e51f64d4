"""A hash of everything that goes into a function's machine code.

It is taken from the objects in memory: the bytecode, and the constants and functions that the
bytecode names, at any depth. So it describes the code that Numba will compile, also when the files
on disk have changed since the import, lie in a zip file, or do not exist.
"""

import enum
import functools
import hashlib
import os
import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba.types import Type

from .numba_internals import Dispatcher, intrinsic_source

_LIBRARIES = {"llvmlite", "numba", "numpy"}
_PYTHON_FOLDERS = os.path.dirname(os.__file__), os.path.join(sys.base_exec_prefix, "DLLs")
_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes, slice, range, np.generic)
_BY_ADDRESS = " at 0x"
_MIXED = b"mixed"  # marks a function that was compiled before and after a constant changed


class NoFingerprint(Exception):
    """The function uses a value that cannot be described, so its machine code cannot be cached."""


def fingerprint(value: Any) -> bytes:
    """The hash of a compiled function, or of a constant, with the values that it names now."""
    return _Walk().hash_of(value)


def text_of(value: Any) -> str:
    """``str(value)``, which is slow for large record types. Numba's types never change."""
    if isinstance(value, tuple):
        return ", ".join(map(text_of, value))
    return _text_of_type(value) if isinstance(value, Type) else str(value)


_text_of_type = functools.lru_cache(maxsize=1024)(str)


def is_library(name: str | None) -> bool:
    """Whether a module is fixed by the versions in the cache's key."""
    package = (name or "").partition(".")[0]
    if package not in sys.stdlib_module_names:
        return package in _LIBRARIES
    file = getattr(sys.modules.get(package), "__file__", None)  # a user's code.py is not Python's
    return file is None or file.startswith(_PYTHON_FOLDERS)


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


class _Walk:
    def __init__(self) -> None:
        self._open: list[Any] = []  # being described; meeting one of them again is recursion
        self._done: dict[Any, bytes] = {}  # plain functions and classes

    def hash_of(self, value: Any, names: tuple[str, ...] = ()) -> bytes:
        """`names` are those that the calling code uses, which may be attributes of a module."""
        if isinstance(value, _PLAIN):
            return hashlib.sha256(f"{type(value)} {value!r}".encode()).digest()
        for depth, outer in enumerate(reversed(self._open)):
            if outer is value:
                return self.hash_of(("recursion", depth))
        known = vars(value).get("_fingerprint") if isinstance(value, Dispatcher) else None
        if known == _MIXED:
            raise NoFingerprint(value.__name__)
        if known and self._open:  # a callee, which is described again before it is compiled
            return bytes(known)
        is_named = isinstance(value, types.FunctionType | type)
        if is_named and value in self._done:
            return self._done[value]
        outer_done = self._done
        if isinstance(value, Dispatcher):  # hashes within a cycle depend on where it was entered
            self._done = {}
        self._open.append(value)
        hashes = [self.hash_of(part, names) for part in self._parts(value, names)]
        self._open.pop()
        self._done = outer_done
        whole = hashlib.sha256(b"".join(hashes)).digest()
        if is_named:
            self._done[value] = whole
        elif isinstance(value, Dispatcher):
            is_mixed = value.overloads and known not in (None, whole)
            vars(value)["_fingerprint"] = _MIXED if is_mixed else whole
        return whole

    def _parts(self, value: Any, names: tuple[str, ...]) -> list[Any]:
        kind = type(value).__qualname__
        if isinstance(value, Dispatcher):
            return [kind, value.py_func, value.targetoptions, value.locals]
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return [kind, value.dtype, value.shape, value.strides, value.tobytes()]
        if isinstance(value, np.dtype):
            return [repr(value)]
        if isinstance(value, enum.Enum):
            return [kind, value.name, value.value]
        if isinstance(value, tuple | list):
            return [kind, *getattr(value, "_fields", ()), *value]
        if isinstance(value, dict):
            return [kind, *value.items()]
        if isinstance(value, set | frozenset):
            return [kind, *sorted(map(self.hash_of, value))]
        if isinstance(value, types.CodeType):
            shape = value.co_argcount, value.co_kwonlyargcount, value.co_flags, value.co_varnames
            return [value.co_code, value.co_exceptiontable, value.co_consts, value.co_names, shape]
        if isinstance(value, types.ModuleType):
            used = [] if is_library(value.__name__) else names
            return [value.__name__, *((name, vars(value).get(name)) for name in used)]
        if source := intrinsic_source(value):
            return [kind, *source]
        if isinstance(value, types.FunctionType | type) and not is_library(value.__module__):
            parts = self._class_parts if isinstance(value, type) else self._function_parts
            return [value.__module__, value.__qualname__, *parts(value)]
        if hasattr(value, "__wrapped__") and not is_library(value.__module__):
            return [kind, value.__wrapped__]
        if hasattr(value, "__qualname__") and is_library(getattr(value, "__module__", None)):
            return [value.__module__, value.__qualname__]
        if is_library(type(value).__module__) and _BY_ADDRESS not in text_of(value):
            return [kind, text_of(value)]
        if any(is_library(base.__module__) for base in type(value).__mro__[1:-1]):
            return [type(value), str(value)]  # such as a Numba type of our own
        raise NoFingerprint(kind)

    def _function_parts(self, function: Any) -> list[Any]:
        names = tuple(dict.fromkeys(_names_in(function.__code__)))
        values = [function.__globals__.get(name) for name in names]
        try:
            values += [cell.cell_contents for cell in function.__closure__ or ()]
        except ValueError:
            raise NoFingerprint("a closure's variable that has no value yet") from None
        hashes = [self.hash_of(value, names) for value in values]
        return [function.__code__, function.__defaults__, function.__kwdefaults__, *hashes]

    def _class_parts(self, kind: Any) -> list[Any]:
        """Numba finds the methods and operators of a type in its registry, not by name.

        So a Numba type lists the functions that implement them as ``implementations``.
        """
        if issubclass(kind, enum.Enum):
            return [(member.name, member.value) for member in kind]
        fields = [getattr(kind, name, ()) for name in ("_fields", "_field_defaults")]
        return [*fields, getattr(kind, "implementations", ())]
