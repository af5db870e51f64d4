"""Noticing when Numba compiles or loads code, which is not an agent's time to answer for."""

import contextlib
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from numba.core import event


def around_compiling(context: Callable[[], AbstractContextManager[Any]]) -> None:
    """From now on, a thread is within ``context()`` for as long as it compiles."""
    event.register("numba:compiler_lock", _Listener(context))


class _Thread(threading.local):
    def __init__(self) -> None:
        self.depth, self.entered = 0, contextlib.ExitStack()


class _Listener(event.Listener):
    def __init__(self, context: Callable[[], AbstractContextManager[Any]]) -> None:
        self._context, self._thread = context, _Thread()

    def on_start(self, _event: Any) -> None:
        self._thread.depth += 1
        if self._thread.depth == 1:
            self._thread.entered.enter_context(self._context())

    def on_end(self, _event: Any) -> None:
        self._thread.depth = max(0, self._thread.depth - 1)
        if self._thread.depth == 0:
            self._thread.entered.close()
