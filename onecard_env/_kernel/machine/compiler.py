"""The decorators for compiled functions. Use them instead of ``numba.njit``, for their cache."""

import functools
import secrets
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler import Compiler

from .cache import Cache
from .fingerprint import NoFingerprint, fingerprint

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Pipeline(Compiler):
    """Names the machine code's symbols by the function's fingerprint.

    Numba names them by a counter that starts again in each process. Two cached functions with one
    name and different code, such as closures, could then stand in for each other.
    """

    def __init__(self, dispatcher: Any, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._dispatcher = dispatcher

    def _compile_bytecode(self) -> Any:
        try:
            mark = fingerprint(self._dispatcher)
        except NoFingerprint:
            mark = secrets.token_bytes(8)
        self.state.func_id.unique_id = int.from_bytes(mark[:8])
        return super()._compile_bytecode()


def compiled(function: _Function, **options: Any) -> _Function:
    """``numba.njit`` with our cache, and without the GIL."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **options)(function)
    dispatcher._compiler.pipeline_class = functools.partial(_Pipeline, dispatcher)
    dispatcher._cache = Cache(dispatcher)
    return cast(_Function, dispatcher)


def kernel(function: _Function) -> _Function:
    """Compile a function that Python or other kernels call."""
    # Kernels never allocate, so reference counting (_nrt) is off. Numba would inherit forceinline
    # from the first caller if it were not set here.
    return compiled(function, error_model="numpy", _nrt=False, forceinline=False)


def inline(function: _Function) -> _Function:
    """Compile a small or hot function into each kernel that calls it."""
    return compiled(
        function, error_model="numpy", _nrt=False, forceinline=True, no_cpython_wrapper=True
    )
