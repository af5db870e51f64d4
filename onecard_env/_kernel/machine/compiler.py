"""The decorators for compiled functions. Use them instead of ``numba.njit``, for their cache."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from .cache import Cache
from .fingerprint import fingerprint, text_of
from .numba_internals import NO_REFERENCE_COUNTS, compiler_class, ignore_constants, set_cache

_Function = TypeVar("_Function", bound=Callable[..., Any])

if numba.config.DISABLE_JIT:
    raise ValueError("onecard-env runs only as compiled code: unset NUMBA_DISABLE_JIT")


def compiled(function: _Function, **options: Any) -> _Function:
    """``numba.njit`` with our cache, and without the GIL."""

    def symbol_number(arguments: tuple[Any, ...]) -> int:
        return int.from_bytes(fingerprint((fingerprint(dispatcher), text_of(arguments)))[:8])

    is_kernel = NO_REFERENCE_COUNTS.items() <= options.items()
    options["pipeline_class"] = compiler_class(symbol_number, is_kernel)
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **options)(function)
    set_cache(dispatcher, Cache(dispatcher))
    return cast(_Function, dispatcher)


def _in_kernel(function: _Function, **options: Any) -> _Function:
    dispatcher = compiled(function, error_model="numpy", **NO_REFERENCE_COUNTS, **options)
    ignore_constants(dispatcher)
    return dispatcher


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls, or that kernels call by address."""
    return _in_kernel(function, forceinline=False)  # or Numba takes it from the first caller


def inline(function: _Function) -> _Function:
    """Compile a small or hot function into each kernel that calls it."""
    return _in_kernel(function, forceinline=True, no_cpython_wrapper=True)


def subroutine(function: _Function) -> _Function:
    """Compile a function that only other kernels call, and not by address."""
    return _in_kernel(function, forceinline=False, no_cpython_wrapper=True)


def entry_point(function: Any, *arguments: Any) -> Callable[..., Any]:
    """A kernel's machine code for arguments like these, which saves a microsecond in each call.

    It does not look at the types of its arguments, so they must be exactly the same each time.
    """
    entry: Callable[..., Any] = function.compile(tuple(map(numba.typeof, arguments)))
    return entry
