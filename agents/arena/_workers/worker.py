"""An entrant in a process of its own, as the run sees it. `host.py` is the other side."""

import contextlib
import math
import mmap
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent import futures
from typing import Any

import cloudpickle
import numpy as np
import psutil

from onecard_env._play.members import Form, Member, Question
from onecard_env._support.text import printable
from onecard_env.agent import AgentError

from .._playing.entrants import LoadFailure
from .._playing.referee import Answers, Games, RemoteMember
from .._playing.settings import Settings
from .host import ACTIONS, COMPILING, IDLE, PROGRESS_BYTES, ROW, STEPS, too_slow
from .reaper import family_of, kill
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


class Worker(RemoteMember):
    """Its process starts on first use, and again whenever it has been killed or has died.

    `spawn` starts Python with the given arguments, `folder` is for scratch files, and `say` tells
    the user something, once.
    """

    def __init__(
        self,
        name: str,
        source: Source,
        settings: Settings,
        spawn: Callable[..., subprocess.Popen[bytes]],
        folder: str,
        say: Callable[[str], None],
    ) -> None:
        self.name, self.source, self._settings = name, source, settings
        self._spawn, self._folder, self._say = spawn, folder, say
        self.form, self.is_busy, self.is_compiled = Form("function"), False, False
        self._process: Any = None

    def load(self) -> None:
        """Start the process and load the agent, unless that is done. Raises `LoadFailure`."""
        if self._process is not None:
            return
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
            file.truncate(PROGRESS_BYTES)
            self._progress: Any = memoryview(mmap.mmap(file.fileno(), PROGRESS_BYTES)).cast("d")
        self._known: set[int] = set()  # the members that the process has been sent
        self._memory: tuple[psutil.Process, float] | None = None  # whose, and the most it may have
        self._line = futures.ThreadPoolExecutor(1)  # waits on the pipes, so that we can keep watch
        self._progress[ROW] = IDLE
        self._process = self._spawn("-u", "-c", _MAIN, file.name)
        self._root = psutil.Process(self._process.pid)
        python = psutil.Process(self._prepare())  # on Windows, the child of a launcher
        if (limit := self._settings.memory_limit) is not None:
            self._memory = python, python.memory_info().rss + limit * 2**30
        form, warnings = self._prepare("load", self.name, self.source, self._settings)
        self.is_compiled = form.method == "compiled"
        self.form = Form("function") if self.is_compiled else form
        for warning in warnings:
            self._say(f"agent {self.name}: {warning}")

    def compiled_agent(self) -> Any:
        """A copy of the compiled agent for this process, or None if it cannot be sent."""
        with contextlib.suppress(Exception):  # whatever pickling its parts raises
            return pickle.loads(self._call(("compiled_agent",), math.inf, LOAD_PATIENCE))

    def start(self, seed: int) -> None:
        self.load()
        self._seed = seed
        self._prepare("start", seed)

    def attempt(self, question: Question) -> Answers:
        if self._process is None:
            self.start(self._seed)
        limit, started = self._settings.move_time or math.inf, time.monotonic()
        if self.form.is_batched:
            limit *= len(question.seen[1] if self.form.observer else question.seen)
        try:
            answers: Answers = self._call(("answer", question), limit, MOVE_PATIENCE)
        except ChildProcessError as end:
            done = self._progress[ACTIONS:][: max(0, int(self._progress[ROW]))]
            reason = (
                too_slow(self._settings.move_time or 0) if isinstance(end, _Timeout) else str(end)
            )
            return Answers(list(map(int, done)), time.monotonic() - started, reason, True)
        return answers

    def play(self, members: Sequence[Member], seeds: Sequence[int], games: Games) -> np.ndarray:
        self.load()
        new = [each for each in members if each is not self and id(each) not in self._known]
        self._known.update(map(id, new))
        sent = {id(member): cloudpickle.dumps(member) for member in new}
        request = "play", sent, list(map(id, members)), seeds, games
        try:
            return np.asarray(self._call(request, math.inf, MOVE_PATIENCE))
        except ChildProcessError as end:
            raise AgentError(f"agent {self.name} failed: {end}") from None

    def stop(self, grace: float = 0) -> int:
        """End the process and all that it has started. Returns its exit code.

        For `grace` seconds it may end by itself, and so close its files.
        """
        process, self._process = self._process, None
        if process is None:
            return 0
        family = family_of(self._root)
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            if grace:
                process.stdin.close()
                process.wait(grace)
        kill(family or [self._root])
        self._line.submit(_close_pipes, process)
        self._line.shutdown(wait=False)
        return int(process.wait())

    def _prepare(self, *request: Any) -> Any:
        limit = max(LOAD_SECONDS, 10 * (self._settings.move_time or math.inf))
        try:
            return self._call(request, limit, LOAD_PATIENCE)
        except (ChildProcessError, LoadFailure) as error:
            self.stop()
            reason = too_slow(limit) if isinstance(error, _Timeout) else str(error.args[-1])
            raise LoadFailure(self.name, reason) from None

    def _call(self, request: tuple[Any, ...], limit: float, patience: float) -> Any:
        """The reply to a request, in which no step of the agent may take more than `limit`."""
        self.is_busy = True
        exchange = self._line.submit(_exchange, self._process, request)
        self._watch(exchange, limit, patience)
        self.is_busy = False
        if not exchange.done() or exchange.exception():
            raise ChildProcessError(f"its process {_how_it_ended(self.stop(grace=1))}")
        if isinstance(reply := exchange.result(), Exception):
            raise reply
        return reply

    def _watch(self, exchange: futures.Future[Any], limit: float, patience: float) -> None:
        """Wait until there is a reply, or the process has ended. Kill it at a limit."""
        process, progress = self._process, self._progress
        steps, silent, spare, looked = progress[STEPS], 0.0, 0.0, time.monotonic()
        while True:
            is_done = bool(futures.wait([exchange], _LOOK_SECONDS).done)
            self._check_memory()
            if is_done or process.poll() is not None:
                return
            passed, looked = time.monotonic() - looked, time.monotonic()
            if steps != progress[STEPS]:
                steps, silent = progress[STEPS], 0.0
            elif progress[COMPILING] or progress[ROW] == IDLE:
                spare += passed
            else:
                silent += passed
            if silent + max(0, spare - _SPARE_SECONDS) > limit:
                self.stop()
                raise _Timeout
            if silent > patience and limit == math.inf:
                wait = f"has been silent for {patience} s; --move-time sets a limit"
                self._say(f"agent {self.name} {wait}")

    def _check_memory(self) -> None:
        with contextlib.suppress(psutil.Error):  # it has just ended
            if self._memory is not None and self._memory[0].memory_info().rss > self._memory[1]:
                self.stop()
                limit = self._settings.memory_limit
                raise ChildProcessError(
                    f"it ran out of memory, of which the limit is {limit:g} GiB"
                )


class _Timeout(ChildProcessError):
    """The worker was killed because a step took too long."""


def _exchange(process: Any, request: tuple[Any, ...]) -> Any:
    """The empty request only waits for the greeting of a new process."""
    if request:
        process.stdin.write(pickle.dumps(request, pickle.HIGHEST_PROTOCOL))
        process.stdin.flush()
    return pickle.load(process.stdout)


def _close_pipes(process: Any) -> None:
    process.stdout.close()
    process.stdin.close()


def _how_it_ended(exit_code: int) -> str:
    """The words for an exit code, which is negative for a signal."""
    if exit_code >= 0:
        return f"exited with status {exit_code}"
    return f"was ended by signal {-exit_code} ({signal.strsignal(-exit_code)})"
