"""Running one kernel on several threads, in a way that Ctrl-C cannot leave half done."""

import functools
import os
import queue
import threading
from collections.abc import Callable, Sequence
from typing import Any

from .._kernel.machine.interrupts import run_cancellable


class SharedWork:
    """One call of `function` for each tuple of arguments. The caller's thread takes the first."""

    def __init__(self, function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> None:
        self._function = function
        self._calls = calls
        self._stop = threading.Event()
        self._busy = [threading.Lock() for _ in calls]
        self._results: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def run(self) -> list[Any]:
        """The results, in no fixed order."""
        jobs = _workers(len(self._calls) - 1, os.getpid())
        try:
            for number in range(1, len(self._calls)):
                jobs.put(functools.partial(self._work, number))
            results = [self._function(*self._calls[0])]
            results += [self._results.get() for _ in self._calls[1:]]
        except Exception:  # let the others finish, so that only a faulty game is left in play
            self._wait()
            raise
        finally:
            self.stop()
        for result in results:
            if isinstance(result, BaseException):
                raise result
        return results

    def stop(self) -> None:
        """When this returns, no thread runs the function any more, and none will start it."""
        self._stop.set()
        self._wait()
        self._calls = ()

    def _wait(self) -> None:
        for lock in self._busy:
            with lock:
                pass

    def _work(self, number: int) -> None:
        with self._busy[number]:
            if not self._stop.is_set():
                try:
                    result = run_cancellable(self._stop, self._function, *self._calls[number])
                except BaseException as error:
                    result = error
                self._results.put(result)


@functools.cache
def _workers(count: int, _process: int) -> "queue.SimpleQueue[Callable[[], None]]":
    """The queue of `count` threads. Threads do not survive a fork, so each process has its own."""
    jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()

    def serve() -> None:
        while True:
            jobs.get()()

    for _ in range(count):
        threading.Thread(target=serve, name="onecard-env", daemon=True).start()
    return jobs
