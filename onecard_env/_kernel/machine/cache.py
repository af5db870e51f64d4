"""Machine code on disk, which can be missing but never stale.

Numba's own cache watches only a function's own file, and keeps its keys in an index apart from the
code. Here each entry is one file, named after a hash of the function's `fingerprint`, its argument
types, the processor and the compiler. A checksum in the file covers that key and the code. So a
damaged, half-written or misplaced file is only a miss.
"""

import contextlib
import functools
import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba import config

from ..._support.files import write_atomically
from .fingerprint import fingerprint, text_of
from .numba_internals import NullCache, dump_code, host_codegen, rebuild_code, user_cache_folder

MAX_BYTES = 256 * 2**20  # beyond it, the oldest files are removed
_COMPILER_VERSION = 5  # raise it when `numba_internals` changes the machine code
_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")


def _folder() -> Path:
    """Never beside the package: pip would leave it behind, where it hides a later install."""
    return Path(config.CACHE_DIR or user_cache_folder(), "onecard-env")


@functools.cache
def _announce_compiling() -> None:
    with contextlib.suppress(AttributeError, OSError, ValueError):  # standard error is closed
        sys.stderr.write("onecard-env: compiling for this machine, which takes a few seconds\n")


@functools.cache
def _remove_oldest(folder: Path) -> None:
    with contextlib.suppress(OSError):
        files = [(path.stat(), path) for path in folder.iterdir()]
        total = 0
        for facts, path in sorted(files, key=lambda file: -file[0].st_mtime):
            total += facts.st_size
            if total > MAX_BYTES:
                path.unlink()


def _file_name(label: str, code: bytes, signature: Any, codegen: Any) -> str:
    """`code` is a `fingerprint`, and `label` a readable name with the file's ending."""
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    settings = [_COMPILER_VERSION, *(getattr(config, name) for name in _SETTINGS)]
    target = repr((text_of(signature), codegen.magic_tuple(), versions, settings))
    key = hashlib.sha256(code + target.encode()).hexdigest()
    name, _, ending = label.rpartition(".")
    readable = re.sub(r"\W", "", name, flags=re.ASCII)[:40]
    return f"{readable}-{key[:40]}.{ending}"


def _read(name: str) -> bytes | None:
    with contextlib.suppress(OSError):
        content = (_folder() / name).read_bytes()
        checksum = content[:32]
        code = content[32:]
        if checksum == hashlib.sha256(name.encode() + code).digest():
            return code
    return None


def _write(name: str, code: bytes) -> None:
    folder = _folder()
    with contextlib.suppress(OSError):  # a full disk costs only the next start's time
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, hashlib.sha256(name.encode() + code).digest() + code)
        _remove_oldest(folder)


def cached_text(label: str, code: bytes, signature: Any, make: Callable[[], str]) -> str:
    """What `make` derives from the machine code with this `fingerprint`, such as its PTX."""
    name = _file_name(label, code, signature, host_codegen())
    if (stored := _read(name)) is not None:
        return stored.decode()
    _announce_compiling()
    text = make()
    _write(name, text.encode())
    return text


class Cache(NullCache):
    """The cache of one compiled function, in the form that Numba's dispatcher calls."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (code := _read(self._file_name(signature, context.codegen()))) is not None:
            with contextlib.suppress(OSError, ImportError, AttributeError):  # of unpickling
                return rebuild_code(self._dispatcher, context, pickle.loads(code))
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # which are addresses of this process
            _write(self._file_name(signature, compiled.codegen), dump_code(compiled))

    def _file_name(self, signature: Any, codegen: Any) -> str:
        label = f"{self._dispatcher.__name__}.nbc"
        return _file_name(label, fingerprint(self._dispatcher), signature, codegen)
