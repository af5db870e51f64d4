"""Where deals are played on this machine, and the loop that keeps any executor busy."""

import collections
import contextlib
import functools
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator, Set
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing import resource_tracker
from pathlib import Path
from typing import NamedTuple

import loky
from loky.backend import resource_tracker as loky_resource_tracker

from onecard_env._kernel.toolkit import run_cancellable

from ._activity import awaited_agents, note_stopping, slots_folder, use_slots_folder
from ._matches import Matches, Played
from ._processes import ONE_THREAD, die_with
from ._serialization import Parcel, pack
from ._tournament import Tournament

_TASK_SECONDS = 0.2
_TASK_CELLS = 2**17  # deals times columns, which bounds a task's memory
_SOLO_SECONDS = 1.0  # about what starting processes costs

Outcomes = Generator[Played, None, None]


class Executor(NamedTuple):
    """`submit(first, last, absent)` starts some deals and returns the way to wait for them."""

    submit: Callable[[int, int, frozenset[int]], Callable[[], Played]]
    backlog: int  # tasks to keep submitted


def play_on(
    executor: Executor, matches: Matches, first: int, last: int, withdrawn: Set[int]
) -> Outcomes:
    """The deals' outcomes in order, in pieces sized by how fast the earlier ones came.

    The caller may add to `withdrawn` after each piece. Later deals are then played without those
    entrants, also the deals that were under way, so that the executor does not change the results.
    """
    waiting: collections.deque[Callable[[], Played]] = collections.deque()
    size, most, submitted = 1, max(1, _TASK_CELLS // len(matches.columns)), first
    while first < last:
        absent = frozenset(withdrawn)
        while submitted < last and len(waiting) < executor.backlog:
            end = min(matches.boundary_after(submitted, size), last)
            waiting.append(executor.submit(submitted, end, absent))
            submitted = end
        try:
            played = waiting.popleft()()
        except KeyboardInterrupt:
            note_stopping()
            raise
        deals = played.means.shape[1]
        in_time = int(deals * _TASK_SECONDS / max(played.seconds, 1e-6))
        size, first = max(1, min(in_time, 64 * deals, most)), first + deals
        yield played
        if len(withdrawn) > len(absent):
            waiting.clear()
            submitted = first


def usable_cores(workers: int | None) -> int:
    cores: int = loky.cpu_count()
    return min(workers or cores, cores)


def play_locally(
    matches: Matches, deals: int, workers: int | None, withdrawn: Set[int]
) -> Outcomes:
    """Compiled agents share threads. Python agents get processes, unless the run is short.

    In a tournament of isolated entrants, their own processes are what runs in parallel.
    """
    count, done = usable_cores(workers), 0
    if isinstance(matches, Tournament) and matches.isolated:
        count = 1
    matches.load_kernel()
    if count == 1 or (workers is None and not matches.is_compiled):
        here = Executor(lambda *task: functools.partial(matches.play, *task), backlog=1)
        started = time.perf_counter()
        for played in play_on(here, matches, 0, deals, withdrawn):
            yield played
            done += played.means.shape[1]
            remaining = (deals - done) * played.seconds / played.means.shape[1]
            is_long = time.perf_counter() - started > _SOLO_SECONDS < remaining / 3
            if count > 1 and is_long and _can_pack(matches, withdrawn):
                break
            if is_long:
                count = 1
    if done < deals:
        matches.close()
        executor = _threads if matches.is_compiled else _processes
        with executor(matches, count, frozenset(withdrawn)) as pool:
            yield from play_on(pool, matches, done, deals, withdrawn)


def _can_pack(matches: Matches, withdrawn: Set[int]) -> bool:
    try:
        pack(matches, frozenset(withdrawn))
    except ValueError:
        return False
    return True


@contextlib.contextmanager
def _threads(matches: Matches, count: int, _absent: frozenset[int]) -> Iterator[Executor]:
    pool, stop = ThreadPoolExecutor(count), threading.Event()
    play = functools.partial(run_cancellable, stop, matches.play)
    try:
        yield Executor(lambda *task: pool.submit(play, *task).result, 3 * count)
    finally:
        stop.set()
        pool.shutdown(wait=False, cancel_futures=True)


@contextlib.contextmanager
def _processes(matches: Matches, count: int, absent: frozenset[int]) -> Iterator[Executor]:
    pool = loky.ProcessPoolExecutor(
        count,
        timeout=None if os.name == "posix" else 60,  # where `die_with` cannot end the workers
        initializer=_enter_worker,
        initargs=(pack(matches, absent), os.getpid(), slots_folder()),
        env=ONE_THREAD,
    )

    def submit(first: int, last: int, absent: frozenset[int]) -> Callable[[], Played]:
        with _interrupts_held():
            future: Future[Played] = pool.submit(_play_in_worker, first, last, absent)
        return future.result

    try:
        # A withdrawal wastes the tasks under way, so a run with forfeits keeps few.
        yield Executor(submit, count + 1 if matches.settings.forfeits else 3 * count)
    except loky.BrokenProcessPool as error:
        users = ", ".join(entrant.name for entrant in matches.entrants if entrant.is_users)
        raise ValueError(
            f"a worker process died while playing {awaited_agents() or users}: "
            "it crashed, exited or ran out of memory"
        ) from error
    finally:
        with _interrupts_held():
            pool.shutdown(kill_workers=True)


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """Put off Ctrl-C. Processes started meanwhile never see it, as it is the parent's to answer."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    with contextlib.ExitStack() as undo:
        handler = signal.getsignal(signal.SIGINT)
        if callable(handler) and threading.current_thread() is threading.main_thread():
            received: list[int] = []  # blocking is not enough, as any thread can take the signal
            undo.callback(lambda: received and handler(signal.SIGINT, None))
            signal.signal(signal.SIGINT, lambda number, _: received.append(number))
            undo.callback(signal.signal, signal.SIGINT, handler)
        # Starting a resource tracker unblocks SIGINT, so it must not be left to the first worker.
        resource_tracker.ensure_running()
        loky_resource_tracker.ensure_running()
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


_matches_of_worker: Callable[[], Matches]


def _enter_worker(parcel: Parcel, parent: int, slots: Path | None) -> None:
    global _matches_of_worker
    _matches_of_worker = functools.cache(parcel.unpack)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    die_with(parent)
    use_slots_folder(slots)
    # What an agent prints must stay out of a report on standard output.
    os.dup2(2, 1)
    sys.stdout = sys.stderr


def _play_in_worker(first: int, last: int, absent: frozenset[int]) -> Played:
    return _matches_of_worker().play(first, last, absent)
