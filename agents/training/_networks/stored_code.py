"""A user's code as bytes that stand alone, so that an edit or a move of its files changes no run.

This adds to cloudpickle. A loaded class is always a new one, no path of the user's machine is
kept, and cached helpers, compiled methods and imports inside functions come along too.
"""

import builtins
import contextlib
import dis
import functools
import io
import os
import pickle
import sys
import types
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cloudpickle

from onecard_env._players import files
from onecard_env._players.by_value import NOT_USERS, pickled_by_value, users_modules

_CACHED = type(functools.cache(len))
_TRACKED = ("_make_skeleton_class", "_make_skeleton_enum")  # their last but one argument is an id
_IN_AGENTS_FOLDER = files.__name__ + "."  # begins the names of such modules
_IMPORTS = "_stored_imports"  # on a function: the modules that its import statements gave
# A stored class may use our public names, and a pickle has the modules that defined them then.
_MOVED = {
    "onecard_env._play.agent_making": "onecard_env.agent",
    "onecard_env._play.pool": "onecard_env.agent",
    "onecard_env._play.agent_folders": files.__name__,
}


def stored(thing: Any) -> bytes:
    """Pickling runs the import statements inside functions, so it may find more modules."""
    modules: list[Any] = []
    while modules != (found := users_modules()):
        modules = found
        code = pickled_by_value(thing, modules, _Pickler)
    return code


def loaded(code: bytes) -> Any:
    """What this or an earlier release stored. This runs the code in it."""
    return _Unpickler(io.BytesIO(code)).load()


class _Pickler(cloudpickle.Pickler):
    def persistent_id(self, thing: Any) -> bytes | None:
        """The name of a module from an agent's folder spells out its path, so it is replaced."""
        is_path = type(thing) is str and thing.startswith(_IN_AGENTS_FOLDER)
        return b"stored_code" if is_path else None

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, types.ModuleType) and _is_users(thing):
            names = {name: each for name, each in vars(thing).items() if name[:2] != "__"}
            return _module, (thing.__name__,), names
        if isinstance(thing, _CACHED) and self._goes_by_value(thing.__wrapped__):
            return _cached, (thing.__wrapped__, thing.cache_parameters())
        if isinstance(thing, functools.cached_property):  # it holds a lock in Python 3.11
            return functools.cached_property, (thing.func,), {"attrname": thing.attrname}
        if isinstance(thing, types.FunctionType):
            return self._reduced_function(thing)
        reduced = super().reducer_override(thing)
        if reduced is not NotImplemented and reduced[0].__name__ in _TRACKED:
            return reduced[0], _untracked(reduced[1]), *reduced[2:]
        return reduced

    def _goes_by_value(self, function: Any) -> bool:
        """cloudpickle cannot tell for a wrapped function, whose name finds the wrapper."""
        module = sys.modules.get(function.__module__)
        return module is None or module.__name__ == "__main__" or _is_users(module)

    def _reduced_function(self, function: types.FunctionType) -> Any:
        if hasattr(function, "_torchdynamo_orig_callable"):  # under @torch.compile
            return _itself, (function._torchdynamo_orig_callable,)
        reduced = super().reducer_override(function)
        if reduced is NotImplemented:
            return reduced
        _, (code, namespace, _, _, closure), (attributes, slots), *rest = reduced
        for name in ("__file__", "__path__"):
            namespace.pop(name, None)
        if file := slots["__globals__"].get("__file__"):
            warnings.warn(f"the saved run depends on the place of {file}", stacklevel=1)
        attributes[_IMPORTS] = dict(_users_imports(function))
        file_name = Path(code.co_filename).name
        arguments = _in_file(code, file_name), file_name, namespace, closure
        return _function, arguments, (attributes, slots), *rest


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, name: bytes) -> str:
        return name.decode()

    def find_class(self, module: str, name: str) -> Any:
        for old, new in _MOVED.items():
            if f"{module}.".startswith(f"{old}."):
                module = new + module.removeprefix(old)
        found = super().find_class(module, name)
        if name in _TRACKED:  # with an id, cloudpickle would write over the live class
            return lambda *arguments: found(*_untracked(arguments))
        return found


def _untracked(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    return *arguments[:-2], None, arguments[-1]


def _is_users(module: types.ModuleType) -> bool:
    """Whether it is one of the user's files or folders, or a stored copy of one."""
    name = module.__name__
    if name.startswith(_IN_AGENTS_FOLDER):
        return True
    if name.partition(".")[0] in NOT_USERS or type(module) is not types.ModuleType:
        return False
    if sys.modules.get(name) is not module:
        return True
    file = vars(module).get("__file__")
    places = [file] if file else vars(module).get("__path__", [])
    return name != "__main__" and any(
        os.path.exists(each) and not files.is_installed(each) for each in places
    )


def _users_imports(function: Any) -> Iterator[tuple[tuple[Any, ...], types.ModuleType]]:
    """What each import statement inside the function gives, if that is the user's own module."""
    run_import = function.__builtins__["__import__"]
    for name, names, level in _import_statements(function.__code__):
        with contextlib.suppress(ImportError):  # it may be optional, and never be run
            module = run_import(name, function.__globals__, None, names, level)
            if _is_users(module):
                yield (name, names, level), module


def _import_statements(code: types.CodeType) -> Iterator[tuple[Any, ...]]:
    steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            yield step.argval, names.argval, level.argval
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _import_statements(inner)


def _in_file(code: types.CodeType, name: str) -> types.CodeType:
    constants = [
        _in_file(each, name) if isinstance(each, types.CodeType) else each
        for each in code.co_consts
    ]
    return code.replace(co_filename=name, co_consts=tuple(constants))


# Stored runs name the functions below, and this module. Keep those names.


def _function(
    code: types.CodeType, file_name: str, namespace: dict[str, Any], closure: Any
) -> types.FunctionType:
    """A function whose import statements give the modules that were stored with it."""

    def run_import(
        name: str, scope: Any = None, _locals: Any = None, names: Any = (), level: int = 0
    ) -> Any:
        module = vars(function)[_IMPORTS].get((name, tuple(names) if names else None, level))
        return module or builtins.__import__(name, scope, None, names, level)

    namespace["__builtins__"] = vars(builtins) | {"__import__": run_import}
    function = types.FunctionType(_in_file(code, file_name), namespace, closure=closure)
    return function


def _module(name: str) -> types.ModuleType:
    return types.ModuleType(name)


def _cached(function: Callable[..., Any], settings: dict[str, Any]) -> Any:
    return functools.lru_cache(**settings)(function)


def _itself(thing: Any) -> Any:
    return thing
