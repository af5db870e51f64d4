"""A hash of everything that goes into a function's machine code.

It is taken from the objects in memory: the bytecode, and the constants and functions that the
bytecode names, at any depth. So it describes the code that Numba will compile, also when the files
on disk have changed since the import, or lie in a zip file. Kernels must not be recursive.
"""

import dis
import functools
import hashlib
import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba.types import BaseNamedTuple, Type

from .numba_internals import Dispatcher, intrinsic_source

_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}  # versions are in the key
_CLASS_PARTS = ("_fields", "_field_defaults", "implementations")
_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes, slice, range, np.generic)


def fingerprint(value: Any) -> bytes:
    """The hash of a compiled function, or of a constant, with the values that it names now."""
    return _hash(value, (), ())


def text_of(value: Any) -> str:
    """``str(value)``, which is slow for large record types. Numba's types never change."""
    if isinstance(value, tuple):
        return ", ".join(map(text_of, value))
    return _text_of_type(value) if isinstance(value, Type) else str(value)


@functools.lru_cache(maxsize=1024)
def _text_of_type(kind: Type) -> str:
    """A named tuple's own text leaves out its fields, whose order is in the machine code."""
    return f"{kind}{kind.fields}" if isinstance(kind, BaseNamedTuple) else str(kind)


def _hash(value: Any, names: tuple[str, ...], outer: tuple[int, ...]) -> bytes:
    """`names` may be attributes of a module, and `outer` has the ids of the values around this."""
    if id(value) in outer:
        value = "recursion"
    if isinstance(value, _PLAIN):
        return hashlib.sha256(f"{type(value)} {value!r}".encode()).digest()
    is_compiled = isinstance(value, Dispatcher) or intrinsic_source(value)
    known = vars(value) if is_compiled else {}
    if "_fingerprint" not in known or not outer:  # a callee is hashed again before it is compiled
        inner = (*outer, id(value))
        hashes = [_hash(part, names, inner) for part in _parts(value, names, inner)]
        known["_fingerprint"] = hashlib.sha256(b"".join(hashes)).digest()
    return bytes(known["_fingerprint"])


def _parts(value: Any, names: tuple[str, ...], outer: tuple[int, ...]) -> list[Any]:
    kind = type(value).__qualname__
    if isinstance(value, Dispatcher):
        return [kind, value.py_func, value.targetoptions, value.locals]
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return [kind, value.dtype, value.shape, value.strides, value.tobytes()]
    if isinstance(value, np.dtype):
        return [repr(value)]
    if isinstance(value, tuple | list):
        return [kind, *getattr(value, "_fields", ()), *value]
    if isinstance(value, dict):
        return [kind, *value.items()]
    if isinstance(value, types.CodeType):
        shape = value.co_argcount, value.co_kwonlyargcount, value.co_flags, value.co_varnames
        return [value.co_code, value.co_exceptiontable, value.co_consts, value.co_names, shape]
    if isinstance(value, types.ModuleType):
        used = [] if _is_library(value.__name__) else names
        return [value.__name__, *((name, vars(value).get(name)) for name in used)]
    if source := intrinsic_source(value):
        return [kind, *source]
    if isinstance(value, type) and not _is_library(value.__module__):
        # Numba finds a type's operators in its registry, so the type lists their implementations.
        return [value.__qualname__, *(getattr(value, name, ()) for name in _CLASS_PARTS)]
    if isinstance(value, types.FunctionType) and not _is_library(value.__module__):
        uses = dict.fromkeys(_names_in(value.__code__))
        names = tuple(name for _, name in uses)
        named = [value.__globals__.get(name) for how, name in uses if how == "LOAD_GLOBAL"]
        named += [cell.cell_contents for cell in value.__closure__ or ()]
        own = value.__module__, value.__qualname__, value.__defaults__, value.__kwdefaults__
        return [own, value.__code__, *(_hash(each, names, outer) for each in named)]
    if hasattr(value, "__qualname__") and _is_library(getattr(value, "__module__", None)):
        return [value.__module__, value.__qualname__]
    if _is_library(type(value).__module__) and " at 0x" not in text_of(value):
        return [kind, text_of(value)]
    raise TypeError(f"a kernel cannot use this {kind}, since the cache would not see it change")


def _names_in(code: types.CodeType) -> Iterator[tuple[str, str]]:
    for step in dis.get_instructions(code):
        if step.opcode in dis.hasname:
            yield step.opname, step.argval
        elif isinstance(step.argval, types.CodeType):
            yield from _names_in(step.argval)


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES
