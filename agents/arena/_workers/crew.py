"""Where a run's entrants play, and the threads that play its deals on this machine."""

import collections
import functools
import os
import threading
import time
from collections.abc import Callable, Generator, Set
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Self

import numpy as np

from onecard_env._kernel.machine.interrupts import run_cancellable
from onecard_env._players.runner import Runner

from .._playing.entrants import Entrant, LoadFailure, load_member
from .._playing.matches import Matches, Played
from .._playing.referee import Ledger
from .processes import Launcher
from .sources import Source, source_of
from .worker import Worker, tell

_TASK_SECONDS = 0.2
_TASK_CELLS = 2**17  # deals times columns, which bounds a task's memory
_SOLO_SECONDS = 1.0  # about what starting more workers costs
_EXIT_SECONDS = 2  # for an idle worker to end by itself

Outcomes = Generator[Played, None, None]
# Starts the deals from `first` up to `last`, without the absent. Returns the way to wait for them.
Submit = Callable[[int, int, frozenset[int]], Callable[[], Played]]


class Crew:
    """Use it in a ``with`` block: no worker outlives that. At most `cores` are asked at once."""

    def __init__(self, matches: Matches, cores: int) -> None:
        self.matches, self._settings, self._cores = matches, matches.settings, cores
        self.start = Path.cwd()
        self._workers: list[Worker] = []
        self._launcher: Launcher | None = None
        self._askers, self._players = ThreadPoolExecutor(cores), ThreadPoolExecutor(cores)
        self._lock, self._stop = threading.Lock(), threading.Event()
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
        self.dismiss()

    def dismiss(self) -> None:
        """End the workers' processes, for good."""
        if self._launcher is not None and not self._launcher.is_closed:
            self._launcher.is_closed = True
            with ThreadPoolExecutor() as threads:
                for worker in self._workers:
                    threads.submit(worker.stop, 0 if worker.is_busy else _EXIT_SECONDS)
            self._launcher.close()

    def hire(self, entrant: Entrant, source: Source) -> Worker:
        """Give the entrant one more worker."""
        self._launcher = self._launcher or Launcher(is_quiet=self._settings.is_strict)
        self._workers.append(worker := Worker(entrant.name, source, self._settings, self._launcher))
        entrant.idle_workers.put(worker)
        return worker

    def load(self) -> dict[int, Ledger]:
        """Load every entrant. Under forfeits, those that fail get a ledger that says why.

        An entrant that is named loads in a worker. One that is given as an object is in this
        process already, and stays here unless there are limits to hold it to.
        """
        entrants, is_strict = self.matches.entrants, self._settings.is_strict
        away = {
            number: self._askers.submit(self._load, each, in_worker=True)
            for number, each in enumerate(entrants)
            if each.is_users and (is_strict or isinstance(each.spec, str | os.PathLike))
        }
        here = {at: self._load(each) for at, each in enumerate(entrants) if at not in away}
        # The game loop loads now, where Ctrl-C can stop its compiling and no task is timed.
        no_games = np.zeros(0, np.uint64), np.zeros(0, int)
        Runner(self._settings.rules, 1, ["first"], False).play(*no_games)
        return here | {number: _result_of(loading) for number, loading in away.items()}

    def _load(self, entrant: Entrant, in_worker: bool = False) -> Ledger:
        spec = entrant.spec
        try:
            if in_worker:
                with self._lock:
                    worker = self.hire(entrant, source_of(entrant, self.start))
                worker.load()
                # Compiled code can do nothing to a process, so it plays here, at full speed.
                if self._settings.is_strict or (spec := worker.compiled_agent()) is None:
                    return Ledger()
                worker.stop()
            entrant.member = load_member(entrant.name, spec, self._settings.rules)
        except LoadFailure as failure:
            if not self._settings.forfeits:
                raise
            return Ledger(load_failure=failure.args[1])
        return Ledger()

    def play(self, deals: int, is_eager: bool, withdrawn: Set[int]) -> Outcomes:
        """Play on a thread for each core. Unless `is_eager`, Python agents begin on this one."""
        matches, cores, done, started = self.matches, self._cores, 0, None
        may_spread, is_due = cores > 1, is_eager or matches.is_compiled
        alone = play_on(lambda *task: lambda: matches.play(*task), 1, matches, 0, deals, withdrawn)
        while done < deals and not (may_spread and is_due and self._spread(withdrawn)):
            may_spread &= not is_due
            yield (played := next(alone))
            done += played.means.shape[1]
            started = started or time.perf_counter()  # the first task also loads code
            remaining = (deals - done) * played.seconds / played.means.shape[1]
            is_due = time.perf_counter() - started > _SOLO_SECONDS < remaining / 3
        # A withdrawal wastes the tasks under way, so a run with forfeits keeps few.
        backlog = cores + 1 if self._settings.forfeits else 3 * cores
        yield from play_on(self._play_on_a_thread, backlog, matches, done, deals, withdrawn)

    def _play_on_a_thread(self, *task: Any) -> Callable[[], Played]:
        future = self._players.submit(run_cancellable, self._stop, self.matches.play, *task)
        return functools.partial(_result_of, future)

    def _spread(self, absent: Set[int]) -> bool:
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
                self.hire(entrant, source)
            entrant.member = None
        return True


def _result_of(future: Future[Any]) -> Any:
    """Wait in short spells, since on Windows Ctrl-C cannot end a wait."""
    while not wait([future], 0.1).done:
        pass
    return future.result()


def play_on(
    submit: Submit, backlog: int, matches: Matches, first: int, last: int, withdrawn: Set[int]
) -> Outcomes:
    """The deals' outcomes in order, in tasks sized by how fast the earlier ones came.

    `backlog` tasks are kept under way. The caller may add to `withdrawn` after each. Later deals
    are then played without those entrants, also the deals that were under way, so that the
    schedule does not change the results.
    """
    waiting: collections.deque[Callable[[], Played]] = collections.deque()
    size, most, submitted = 1, max(1, _TASK_CELLS // len(matches.columns)), first
    while first < last:
        absent = frozenset(withdrawn)
        while submitted < last and len(waiting) < backlog:
            end = min(matches.boundary_after(submitted, size), last)
            waiting.append(submit(submitted, end, absent))
            submitted = end
        played = waiting.popleft()()
        deals = played.means.shape[1]
        in_time = int(deals * _TASK_SECONDS / max(played.seconds, 1e-6))
        size, first = max(1, min(in_time, 64 * deals, most)), first + deals
        yield played
        if len(withdrawn) > len(absent):
            waiting.clear()
            submitted = first
