"""Where a run's entrants play, and the threads that play its deals on this machine."""

import collections
import functools
import threading
import time
from collections.abc import Callable, Generator, Iterator, Set
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Self

import numpy as np
import psutil

from onecard_env._kernel.machine.interrupts import run_cancellable
from onecard_env._players.runner import Runner

from .._playing.entrants import Entrant, LoadFailure, load_player
from .._playing.matches import Matches, Played
from .._playing.referee import FaultLog
from .processes import Launcher
from .sources import Source, source_of
from .worker import Worker, tell

_TASK_SECONDS = 0.2
_TASK_CELLS = 2**17  # deals times columns, which bounds a task's memory
_SOLO_SECONDS = 1.0  # about what starting more workers costs
_EXIT_SECONDS = 2  # for an idle worker to end by itself

PlayedTasks = Generator[Played, None, None]
# Starts the deals from `first` up to `last`, without the absent. Returns the way to wait for them.
Submit = Callable[[int, int, frozenset[int]], Callable[[], Played]]


class WorkerPool:
    """Use it in a ``with`` block: no worker outlives that. At most `cores` are asked at once."""

    def __init__(self, matches: Matches, cores: int) -> None:
        self.matches = matches
        self._settings = matches.settings
        self._cores = cores
        self.start = Path.cwd()
        self._workers: list[Worker] = []
        self._worker_sizes: list[int] = []  # in bytes, of those that stay after loading
        self._launcher: Launcher | None = None
        self._askers = ThreadPoolExecutor(cores)
        self._players = ThreadPoolExecutor(cores)
        self._lock = threading.Lock()
        self._stop = threading.Event()
        if cores > 1:
            matches.ask_map = self._askers.map

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: Any, *_: Any) -> None:
        busy = sorted({worker.name for worker in self._workers if worker.is_busy})
        if busy and kind is KeyboardInterrupt:
            tell(f"the run was waiting for {', '.join(busy)}")
        self._stop.set()
        for threads in (self._askers, self._players):
            threads.shutdown(wait=False, cancel_futures=True)
        self.shutdown()

    def shutdown(self) -> None:
        """End the workers' processes, for good."""
        if self._launcher is not None and not self._launcher.is_closed:
            self._launcher.is_closed = True
            with ThreadPoolExecutor() as threads:
                for worker in self._workers:
                    threads.submit(worker.stop, 0 if worker.is_busy else _EXIT_SECONDS)
            self._launcher.close()

    def start_worker(self, entrant: Entrant, source: Source) -> Worker:
        """Give the entrant one more worker."""
        self._launcher = self._launcher or Launcher(is_quiet=self._settings.is_strict)
        self._workers.append(worker := Worker(entrant.name, source, self._settings, self._launcher))
        entrant.idle_workers.put(worker)
        return worker

    def load(self) -> dict[int, FaultLog]:
        """Load every entrant. Under forfeits, those that fail get a log that says why.

        An entrant that is named loads in a worker. One that is given as an object is in this
        process already, and stays here unless there are limits to hold it to.
        """
        is_strict = self._settings.is_strict
        entrants = dict(enumerate(self.matches.entrants))
        away = {
            number: self._askers.submit(self._load, each, in_worker=True)
            for number, each in entrants.items()
            if each.spec.runs_code and (is_strict or each.spec.is_named)
        }
        logs = {number: self._load(each) for number, each in entrants.items() if number not in away}
        # The game loop loads now, where Ctrl-C can stop its compiling and no task is timed.
        no_games = np.zeros(0, np.uint64), np.zeros(0, int)
        Runner(self._settings.rules, 1, ["bundled:first"]).play(*no_games)
        for done, (number, loading) in enumerate(away.items(), 1):
            logs[number] = _result_of(loading)
            self._check_memory(done, len(away))
        return logs

    def _load(self, entrant: Entrant, in_worker: bool = False) -> FaultLog:
        spec = entrant.spec
        try:
            if in_worker:
                with self._lock:
                    worker = self.start_worker(entrant, source_of(entrant, self.start))
                worker.load()
                # Compiled code can do nothing to a process, so it plays here, at full speed.
                compiled = None if self._settings.is_strict else worker.compiled_agent()
                if compiled is None:
                    self._worker_sizes.append(worker.memory)
                    return FaultLog()
                worker.stop()
                spec = spec.standing_for(compiled)
            entrant.player = load_player(entrant.name, spec, self._settings.rules)
        except LoadFailure as failure:
            if not self._settings.forfeits:
                raise
            return FaultLog(load_failure=failure.args[1])
        return FaultLog()

    def _check_memory(self, loaded: int, total: int) -> None:
        """Refuse a run whose other workers will not fit, if they are like the smallest so far."""
        sizes = self._worker_sizes[:loaded]
        needed = min(sizes, default=0) * len(sizes) / loaded * (total - loaded)
        free = psutil.virtual_memory().available
        if needed > free:
            raise ValueError(
                f"each of {total} entrants needs a process of {min(sizes) / 2**20:.0f} MiB, and "
                f"{free / 2**30:.1f} GiB of memory is free; enter fewer at a time"
            )

    def play(self, deals: int, is_eager: bool, withdrawn: Set[int]) -> PlayedTasks:
        """Play on a thread for each core. Unless `is_eager`, Python agents begin on this one."""
        matches = self.matches
        alone = play_on(self._play_on_this_thread, 1, matches, 0, deals, withdrawn)
        done = 0
        if not (is_eager or matches.is_compiled):
            for played in _while_short(alone, deals):
                done += played.means.shape[1]
                yield played
        if done == deals:
            return
        if self._cores == 1 or not self._start_more_workers(withdrawn):
            yield from alone
            return
        # A withdrawal wastes the tasks under way, so a run with forfeits keeps few.
        backlog = self._cores + 1 if self._settings.forfeits else 3 * self._cores
        yield from play_on(self._play_on_a_thread, backlog, matches, done, deals, withdrawn)

    def _play_on_this_thread(self, *task: Any) -> Callable[[], Played]:
        return functools.partial(self.matches.play, *task)

    def _play_on_a_thread(self, *task: Any) -> Callable[[], Played]:
        future = self._players.submit(run_cancellable, self._stop, self.matches.play, *task)
        return functools.partial(_result_of, future)

    def _start_more_workers(self, absent: Set[int]) -> bool:
        """Give each Python entrant enough workers for all cores, if each can be sent to one."""
        present = (each for at, each in enumerate(self.matches.entrants) if at not in absent)
        try:
            sources = {
                each: source_of(each, self.start) for each in present if not each.is_compiled
            }
        except LoadFailure:
            return False
        for entrant, source in sources.items():
            # Twice its share, since one entrant may be much slower than the others.
            wanted = min(self._cores, -(-2 * self._cores // len(sources)))
            for _ in range(wanted - entrant.idle_workers.qsize()):
                self.start_worker(entrant, source)
            entrant.player = None
        return True


def _while_short(tasks: PlayedTasks, deals: int) -> Iterator[Played]:
    """The first tasks, until it is clear that starting more workers will pay."""
    started = None
    for played in tasks:
        yield played
        started = started or time.perf_counter()  # the first task also loads code
        deals -= played.means.shape[1]
        seconds_left = deals * played.seconds / played.means.shape[1]
        if time.perf_counter() - started > _SOLO_SECONDS and seconds_left > 3 * _SOLO_SECONDS:
            return


def _result_of(future: Future[Any]) -> Any:
    """Wait in short spells, since on Windows Ctrl-C cannot end a wait."""
    while not wait([future], 0.1).done:
        pass
    return future.result()


def play_on(
    submit: Submit, backlog: int, matches: Matches, first: int, last: int, withdrawn: Set[int]
) -> PlayedTasks:
    """The deals' outcomes in order, in tasks sized by how fast the earlier ones came.

    `backlog` tasks are kept under way. The caller may add to `withdrawn` after each. Later deals
    are then played without those entrants, also the deals that were under way, so that the
    schedule does not change the results.
    """
    waiting: collections.deque[Callable[[], Played]] = collections.deque()
    size = 1
    most = max(1, _TASK_CELLS // len(matches.columns))
    submitted = first
    while first < last:
        absent = frozenset(withdrawn)
        while submitted < last and len(waiting) < backlog:
            end = min(matches.boundary_after(submitted, size), last)
            waiting.append(submit(submitted, end, absent))
            submitted = end
        played = waiting.popleft()()
        deals = played.means.shape[1]
        in_time = int(deals * _TASK_SECONDS / max(played.seconds, 1e-6))
        size = max(1, min(in_time, 64 * deals, most))
        first = first + deals
        yield played
        if len(withdrawn) > len(absent):
            waiting.clear()
            submitted = first
