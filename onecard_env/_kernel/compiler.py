"""The one decorator for compiled functions, with a cache that never goes stale.

Numba's own cache watches only the file that a function stands in, although callees and constants
from other files are compiled into it. Ours watches this folder, ``cards.py``, and every file that
uses the decorator in the function's package or above it. Keep compiled constants in those files.
"""

import contextlib
import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

_Function = TypeVar("_Function", bound=Callable[..., Any])
_HERE = Path(__file__).resolve().parent


@functools.cache
def _source_digest(folder: Path) -> str:
    sources = [path.read_bytes() for path in [*sorted(_HERE.glob("*.py")), _HERE / "../cards.py"]]
    for package in [] if folder == _HERE else [folder, *folder.parents]:
        if not (package / "__init__.py").exists():
            break
        texts = (path.read_bytes() for path in sorted(package.glob("*.py")))
        sources += [text for text in texts if b"_kernel.compiler import" in text]
    sources.append(b"checked" if numba.config.BOUNDSCHECK else b"unchecked")
    return hashlib.sha256(b"\0".join(sources)).hexdigest()


@functools.cache
def _announce_compiling() -> None:
    print("onecard-env: compiling for this machine, which takes a few seconds", file=sys.stderr)


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        digest = _source_digest(Path(function.__code__.co_filename).resolve().parent)
        self._cache_file = IndexDataCacheFile(self._cache_path, self._impl.filename_base, digest)

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = super().load_overload(signature, context)
        if compiled is None:
            _announce_compiling()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs only the next start's time
            super().save_overload(signature, compiled)


def _compile(function: _Function, **options: bool) -> _Function:
    # Kernels never allocate, so Numba's reference counting (_nrt) is off.
    dispatcher = numba.njit(
        nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False, **options
    )(function)
    with contextlib.suppress(RuntimeError):  # no writable cache folder: compile on each start
        dispatcher._cache = _Cache(function)
    return cast(_Function, dispatcher)


def kernel(function: _Function) -> _Function:
    """Compile a function that Python or other kernels call."""
    return _compile(function, forceinline=False)  # left unsaid, it would follow the first caller


def inline(function: _Function) -> _Function:
    """Compile a small or hot function into each kernel that calls it."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)
