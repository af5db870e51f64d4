"""The decorators for compiled functions. Use them instead of ``numba.njit``, for their cache."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from .cache import Cache
from .pipeline import KernelPipeline, NamingPipeline

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function, cached: bool = True, **options: Any) -> _Function:
    """``numba.njit`` with our cache, and without the GIL."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **options)(function)
    is_kernel = cached and options.get("_nrt") is False
    pipeline = KernelPipeline if is_kernel else NamingPipeline
    dispatcher._compiler.pipeline_class = functools.partial(pipeline, dispatcher)
    if is_kernel:
        dispatcher.get_call_template = functools.partial(_call_template, dispatcher)
    if cached:
        dispatcher._cache = Cache(dispatcher)
    return cast(_Function, dispatcher)


def _call_template(dispatcher: Any, arguments: Any, keywords: Any) -> Any:
    """Numba would compile a function once more for each constant that it is called with."""
    plain = tuple(map(numba.types.unliteral, arguments))
    return type(dispatcher).get_call_template(dispatcher, plain, keywords)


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
