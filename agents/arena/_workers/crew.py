"""All the worker processes of a run, and which entrants play in them."""

import os
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Self

import numpy as np

from onecard_env._play.batch import Batch

from .._playing.entrants import Entrant, LoadFailure, load_member
from .._playing.matches import Matches
from .._playing.referee import Ledger
from . import reaper
from .sources import Source, source_of
from .worker import Worker, tell

_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "PYTHONHASHSEED": "0",  # so that a set of strings has the same order in every worker
}
_EXIT_SECONDS = 2  # for an idle worker to end by itself


class Crew:
    """Use it in a ``with`` block: no worker outlives that. At most `cores` are asked at once."""

    def __init__(self, matches: Matches, cores: int) -> None:
        self._matches, self._settings, self._cores = matches, matches.settings, cores
        self.start = Path.cwd()
        self._path = os.pathsep.join(map(os.path.abspath, [*sys.path, os.curdir]))
        self._workers: list[Worker] = []
        self._said: set[str] = set()
        self._lock, self._is_closed = threading.RLock(), False
        self._reaper: Any = None
        self._threads = ThreadPoolExecutor(cores)
        if cores > 1:
            matches.ask_map = self._threads.map

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: Any, *_: Any) -> None:
        with self._lock:
            self._is_closed = True
        busy = sorted({worker.name for worker in self._workers if worker.is_busy})
        if busy and kind is KeyboardInterrupt:
            tell(f"the run was waiting for {', '.join(busy)}")
        self._threads.shutdown(wait=False, cancel_futures=True)
        self.dismiss()
        if self._reaper is not None:
            self._reaper.communicate()

    def dismiss(self) -> None:
        """End the workers' processes."""
        with ThreadPoolExecutor() as threads:
            for worker in self._workers:
                threads.submit(worker.stop, 0 if worker.is_busy else _EXIT_SECONDS)

    def load(self) -> dict[int, Ledger]:
        """Load every entrant. Under forfeits, those that fail get a ledger that says why.

        An entrant that is named loads in a worker. One that is given as an object is in this
        process already, and stays here unless there are limits to hold it to.
        """
        entrants, is_strict = self._matches.entrants, self._settings.is_strict
        away = {
            number: self._threads.submit(self._load, each, in_worker=True)
            for number, each in enumerate(entrants)
            if each.is_users and (is_strict or isinstance(each.spec, str | os.PathLike))
        }
        here = {at: self._load(each) for at, each in enumerate(entrants) if at not in away}
        # The game loop loads now, where Ctrl-C can stop its compiling and no task is timed.
        no_games = np.zeros(0, np.uint64), np.zeros(0, int)
        Batch(self._settings.rules, 1, ["first"], False).play(*no_games)
        return here | {number: result_of(loading) for number, loading in away.items()}

    def _load(self, entrant: Entrant, in_worker: bool = False) -> Ledger:
        try:
            if not in_worker:
                entrant.member = load_member(entrant.name, entrant.spec, self._settings.rules)
                return Ledger()
            worker = self.hire(entrant, source_of(entrant, self.start))
            worker.load()
            # Compiled code can do nothing to a process, so it plays here, at full speed.
            may_move = worker.is_compiled and not self._settings.is_strict
            if may_move and (agent := worker.compiled_agent()) is not None:
                entrant.member = load_member(entrant.name, agent, self._settings.rules)
                worker.stop()
        except LoadFailure as failure:
            if not self._settings.forfeits:
                raise
            return Ledger(load_failure=failure.reason)
        return Ledger()

    def spread(self, absent: frozenset[int]) -> bool:
        """Give each Python entrant enough workers for all cores, if each can be sent to one."""
        entrants = [
            each
            for number, each in enumerate(self._matches.entrants)
            if number not in absent and not each.is_compiled
        ]
        try:
            sources = [source_of(entrant, self.start) for entrant in entrants]
        except LoadFailure:
            return False
        for entrant, source in zip(entrants, sources, strict=True):
            # Twice its share, since one entrant may be much slower than the others.
            wanted = min(self._cores, -(-2 * self._cores // len(entrants)))
            for _ in range(wanted - entrant.idle_workers.qsize()):
                self.hire(entrant, source)
            entrant.member = None
        return True

    def hire(self, entrant: Entrant, source: Source) -> Worker:
        """Give the entrant one more worker."""
        with self._lock:
            if self._reaper is None:
                self._folder = tempfile.mkdtemp(prefix="onecard-arena-")
                self._reaper = self._start_python(reaper.__file__, self._folder)
            worker = Worker(
                entrant.name, source, self._settings, self._spawn, self._folder, self._say
            )
            self._workers.append(worker)
        entrant.idle_workers.put(worker)
        return worker

    def _spawn(self, *arguments: str) -> subprocess.Popen[bytes]:
        with self._lock:
            process = self._start_python(*arguments)
            self._reaper.stdin.write(b"%d\n" % process.pid)
            self._reaper.stdin.flush()
        return process

    def _start_python(self, *arguments: str) -> subprocess.Popen[bytes]:
        if self._is_closed:
            raise CancelledError
        return subprocess.Popen(
            [sys.executable, "-P", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if self._settings.is_strict else None,
            env=os.environ | _ENVIRONMENT | {"PYTHONPATH": self._path},
            start_new_session=True,  # a terminal's Ctrl-C is the run's to answer
        )

    def _say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            tell(message)


def result_of(future: Future[Any]) -> Any:
    """Wait in short spells, since on Windows Ctrl-C cannot end a wait."""
    while not wait([future], 0.1).done:
        pass
    return future.result()
