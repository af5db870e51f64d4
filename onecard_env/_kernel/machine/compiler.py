"""The decorators for compiled functions. Use them instead of ``numba.njit``, for their cache."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from .cache import Cache

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function, **options: Any) -> _Function:
    """``numba.njit`` with our cache, and without the GIL."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **options)(function)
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
