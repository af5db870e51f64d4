"""An entrant in a process of its own, as the run sees it. `host.py` is the other side."""

import contextlib
import functools
import math
import mmap
import pickle
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from concurrent import futures
from typing import Any

import cloudpickle
import numpy as np
import psutil

from onecard_env._inference.estimator import FinishedGames
from onecard_env._players.player import Player
from onecard_env._players.requests import Interface, Request
from onecard_env._support.text import printable

from .._playing.entrants import LoadFailure
from .._playing.referee import Answers, ArenaSettings, Games, RemotePlayer
from .host import ACTIONS, COMPILING, IDLE, PROGRESS_BYTES, ROW, STEPS, too_slow
from .processes import Launcher, family_of, kill
from .sources import Source

MOVE_PATIENCE, LOAD_PATIENCE = 5, 15  # seconds of silence after which an agent is named
LOAD_SECONDS = 20  # the least time that an agent gets to load under a move time
_SPARE_SECONDS = 120  # of one request, for compiling and for our own code
_LOOK_SECONDS = 0.05
# The pipes move to other descriptors first, so that the agent cannot read them or print to them.
_MAIN = (
    "import os, sys; pipes = os.dup(0), os.dup(1); "
    "os.dup2(os.open(os.devnull, os.O_RDONLY), 0); os.dup2(2, 1); "
    f"from {__package__}.host import serve; serve(*pipes, sys.argv[1])"
)


def tell(message: str) -> None:
    with contextlib.suppress(OSError, ValueError):  # standard error is closed
        print(f"onecard-arena: {printable(message)}", file=sys.stderr, flush=True)


@functools.lru_cache
def _tell_once(_run: object, message: str) -> None:
    tell(message)


class Worker(RemotePlayer):
    """Its process starts on first use, and again whenever it has been killed or has died."""

    def __init__(
        self, name: str, source: Source, settings: ArenaSettings, launcher: Launcher
    ) -> None:
        self.name = name
        self._source = source
        self._settings = settings
        self._launcher = launcher
        self.interface = Interface("function")
        self.is_busy = False
        self._process: Any = None

    def load(self) -> None:
        """Start the process and load the agent, unless that is done. Raises `LoadFailure`."""
        if self._process is not None:
            return
        with tempfile.NamedTemporaryFile(dir=self._launcher.folder, delete=False) as file:
            file.truncate(PROGRESS_BYTES)
            self._progress: Any = memoryview(mmap.mmap(file.fileno(), PROGRESS_BYTES)).cast("d")
        self._known: set[int] = set()  # the members that the process has been sent
        self._memory: tuple[psutil.Process, float] | None = None  # whose, and the most it may have
        self._line = futures.ThreadPoolExecutor(1)  # waits on the pipes, so that we can keep watch
        self._progress[ROW] = IDLE
        self._process = self._launcher.start("-u", "-c", _MAIN, file.name)
        self._root = psutil.Process(self._process.pid)
        python = psutil.Process(self._prepare())  # on Windows, the child of a launcher
        if (limit := self._settings.memory_limit) is not None:
            self._memory = python, python.memory_info().rss + limit * 2**30
        self.interface, warnings = self._prepare("load", self.name, self._source, self._settings)
        for warning in warnings:
            _tell_once(self._launcher.folder, f"agent {self.name}: {warning}")

    def compiled_agent(self) -> Any:
        """A copy of the agent for this process, or None unless it is compiled and can be sent."""
        with contextlib.suppress(Exception):  # whatever pickling its parts raises
            return pickle.loads(self._call(("compiled_agent",), math.inf, LOAD_PATIENCE))

    def start(self, seed: int) -> None:
        self.load()
        self._seed = seed
        self._prepare("start", seed)

    def attempt(self, request: Request) -> Answers:
        if self._process is None:
            self.start(self._seed)
        limit = self._settings.move_time or math.inf
        started = time.monotonic()
        try:
            return Answers(*self._call(("answer", request), limit, MOVE_PATIENCE, request.rows))
        except ChildProcessError as end:
            done = self._progress[ACTIONS:][: max(0, int(self._progress[ROW]))]
            return Answers(list(map(int, done)), time.monotonic() - started, str(end), True)

    def play(
        self, members: Sequence[Player], seeds: Sequence[int], games: Games
    ) -> tuple[np.ndarray, Counter[str]]:
        self.load()
        new = [each for each in members if each is not self and id(each) not in self._known]
        self._known.update(map(id, new))
        sent = {id(member): cloudpickle.dumps(member) for member in new}
        measures, counts = self._untimed("play", sent, list(map(id, members)), seeds, games)
        return measures, counts

    def estimate(self, games: FinishedGames, playouts: int) -> np.ndarray:
        return np.asarray(self._untimed("estimate", games, playouts))

    @property
    def memory(self) -> int:
        """The bytes that its process takes."""
        return sum(process.memory_info().rss for process in family_of(self._root))

    def _untimed(self, *request: Any) -> Any:
        try:
            return self._call(request, math.inf, MOVE_PATIENCE)
        except ChildProcessError as end:
            raise self.error(str(end)) from None

    def stop(self, grace: float = 0) -> int:
        """End the process and all that it has started. Returns its exit code.

        For `grace` seconds it may end by itself, and so close its files.
        """
        process = self._process
        self._process = None
        self.is_busy = False
        if process is None:
            return 0
        family = family_of(self._root)
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            if grace:
                process.stdin.close()
                process.wait(grace)
        kill(family or [self._root])
        for pipe in (process.stdout, process.stdin):
            self._line.submit(pipe.close)
        self._line.shutdown(wait=False)
        self._progress = self._progress.tolist()  # Windows cannot remove a file that is mapped
        return int(process.wait())

    def _prepare(self, *request: Any) -> Any:
        limit = max(LOAD_SECONDS, 10 * (self._settings.move_time or math.inf))
        try:
            return self._call(request, limit, LOAD_PATIENCE)
        except (ChildProcessError, LoadFailure) as error:
            self.stop()
            raise LoadFailure(self.name, error.args[-1]) from None

    def _call(self, request: tuple[Any, ...], limit: float, patience: float, rows: int = 1) -> Any:
        """The reply to a request, in which no decision may take more than `limit`."""
        self.is_busy = True
        exchange = self._line.submit(_exchange, self._process, request)
        self._watch(exchange, limit, patience, rows if self.interface.is_batched else 1)
        self.is_busy = False
        if not exchange.done() or exchange.exception():
            code = self.stop(grace=1)
            how = f"exited with status {code}" if code >= 0 else f"was ended by signal {-code}"
            raise ChildProcessError(f"its process {how}")
        if isinstance(reply := exchange.result(), Exception):
            raise reply
        return reply

    def _watch(self, exchange: futures.Future, limit: float, patience: float, rows: int) -> None:
        """Wait until there is a reply, or the process has ended. Kill it at a limit."""
        process = self._process
        progress = self._progress
        steps = progress[STEPS]
        silent = 0.0
        spare = 0.0
        looked = time.monotonic()
        while True:
            is_done = bool(futures.wait([exchange], _LOOK_SECONDS).done)
            self._check_memory()
            if is_done or process.poll() is not None:
                return
            passed = time.monotonic() - looked
            looked = time.monotonic()
            if steps != progress[STEPS]:
                steps = progress[STEPS]
                silent = 0.0
            elif progress[COMPILING] or progress[ROW] == IDLE:
                spare += passed
            else:
                silent += passed
            if silent + max(0, spare - _SPARE_SECONDS) > limit * rows:
                self.stop()
                raise ChildProcessError(too_slow(limit))
            if silent > patience and limit == math.inf:
                wait = f"has been silent for {patience} s; --move-time sets a limit"
                _tell_once(self._launcher.folder, f"agent {self.name} {wait}")

    def _check_memory(self) -> None:
        with contextlib.suppress(psutil.Error):  # it has just ended
            if self._memory is not None and self._memory[0].memory_info().rss > self._memory[1]:
                self.stop()
                limit = f"{self._settings.memory_limit:g} GiB"
                raise ChildProcessError(f"it ran out of memory, of which the limit is {limit}")


def _exchange(process: Any, request: tuple[Any, ...]) -> Any:
    """The empty request only waits for the greeting of a new process."""
    if request:
        process.stdin.write(pickle.dumps(request, pickle.HIGHEST_PROTOCOL))
        process.stdin.flush()
    return pickle.load(process.stdout)
