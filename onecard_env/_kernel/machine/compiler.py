"""The decorators for compiled functions. Use them instead of ``numba.njit``, for their cache."""

import functools
import gc
import secrets
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler import Compiler

from .cache import Cache
from .fingerprint import NoFingerprint, fingerprint
from .libraries import KernelLibrary, SubroutineLibrary

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Pipeline(Compiler):
    """Names the machine code's symbols by the function's fingerprint.

    Numba names them by a counter that starts again in each process. Two cached functions with one
    name and different code, such as closures, could then stand in for each other.
    """

    def __init__(self, dispatcher: Any, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._dispatcher = dispatcher
        flags = self.state.flags
        if not flags.nrt:
            library = SubroutineLibrary if flags.no_cpython_wrapper else KernelLibrary
            self.state.library = library(self.state.targetctx.codegen(), dispatcher.__qualname__)
            self.state.library.enable_object_caching()

    def _compile_bytecode(self) -> Any:
        try:
            mark = fingerprint(self._dispatcher)
        except NoFingerprint:
            mark = secrets.token_bytes(8)
        self.state.func_id.unique_id = int.from_bytes(mark[:8])
        was_collecting = gc.isenabled()
        gc.disable()  # searching the compiler's many objects would take a tenth of the time
        try:
            return super()._compile_bytecode()
        finally:
            if was_collecting:
                gc.enable()


def compiled(function: _Function, cached: bool = True, **options: Any) -> _Function:
    """``numba.njit`` with our cache, and without the GIL."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **options)(function)
    dispatcher._compiler.pipeline_class = functools.partial(_Pipeline, dispatcher)
    if cached:
        dispatcher._cache = Cache(dispatcher)
    return cast(_Function, dispatcher)


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls, or that kernels call by address."""
    # Kernels never allocate, so reference counting (_nrt) is off. Numba would inherit forceinline
    # from the first caller if it were not set here.
    return compiled(function, error_model="numpy", _nrt=False, forceinline=False)


def inline(function: _Function) -> _Function:
    """Compile a small or hot function into each kernel that calls it."""
    return compiled(
        function, error_model="numpy", _nrt=False, forceinline=True, no_cpython_wrapper=True
    )


def subroutine(function: _Function) -> _Function:
    """Compile a function that only other kernels call, and not by address."""
    return compiled(
        function, error_model="numpy", _nrt=False, forceinline=False, no_cpython_wrapper=True
    )


def entry_point(function: Any, *arguments: Any) -> Callable[..., Any]:
    """A kernel's machine code for arguments like these, which saves a microsecond in each call.

    It does not look at the types of its arguments, so they must be exactly the same each time.
    """
    entry: Callable[..., Any] = function.compile(tuple(map(numba.typeof, arguments)))
    return entry
