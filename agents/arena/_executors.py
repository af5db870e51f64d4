"""Where deals are played on this machine, and the loop that keeps any engine busy."""

import collections
import contextlib
import signal
import sys
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import loky

from . import _serialization
from ._matches import Matches, Played

_TASK_SECONDS = 0.2
_TASK_CELLS = 2**18  # deals times pairings, which bounds a task's memory
_SOLO_SECONDS = 1.0  # about what starting processes costs
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Engine(NamedTuple):
    """`submit(first, last)` starts some deals and returns the way to wait for them."""

    submit: Callable[[int, int], Callable[[], Played]]
    backlog: int  # tasks to keep submitted


def play_on(
    engine: Engine, matches: Matches, first: int, last: int
) -> Generator[Played, None, None]:
    """The deals' outcomes in order, in pieces sized by how fast the earlier ones came."""
    waiting: collections.deque[Callable[[], Played]] = collections.deque()
    size, most = 1, max(1, _TASK_CELLS // len(matches.pairings))
    while waiting or first < last:
        while first < last and len(waiting) < engine.backlog:
            end = min(matches.boundary_after(first, size), last)
            waiting.append(engine.submit(first, end))
            first = end
        played = waiting.popleft()()
        deals = len(played.wins)
        in_time = int(deals * _TASK_SECONDS / max(played.seconds, 1e-6))
        size = max(1, min(in_time, 64 * deals, most))
        yield played


def play_locally(
    matches: Matches, deals: int, workers: int | None
) -> Generator[Played, None, None]:
    """Compiled agents share threads. Python agents get processes, unless the run is short."""
    cores = loky.cpu_count()
    count, done = min(workers or cores, cores), 0
    if count == 1 or (workers is None and not matches.is_compiled):
        here = Engine(lambda first, last: lambda: matches.play(first, last), backlog=1)
        started = time.perf_counter()
        for played in play_on(here, matches, 0, deals):
            yield played
            done += len(played.wins)
            remaining = (deals - done) * played.seconds / len(played.wins)
            is_long = time.perf_counter() - started > _SOLO_SECONDS < remaining / 3
            if count > 1 and is_long and _serialization.can_pack(matches):
                break
            if is_long:
                count = 1
    if done < deals:
        with (_threads if matches.is_compiled else _processes)(matches, count) as engine:
            yield from play_on(engine, matches, done, deals)


@contextlib.contextmanager
def _threads(matches: Matches, count: int) -> Iterator[Engine]:
    pool = ThreadPoolExecutor(count)
    try:
        yield Engine(lambda first, last: pool.submit(matches.play, first, last).result, 3 * count)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@contextlib.contextmanager
def _processes(matches: Matches, count: int) -> Iterator[Engine]:
    pool = loky.ProcessPoolExecutor(
        count,
        timeout=60,  # ends the workers of a run that was killed
        initializer=_enter_process,
        initargs=(_serialization.pack(matches),),
        env=_ONE_THREAD,
    )

    def submit(first: int, last: int) -> Callable[[], Played]:
        with _interrupts_held():
            future: Future[Played] = pool.submit(_play_in_process, first, last)
        return future.result

    try:
        yield Engine(submit, 3 * count)
    except loky.BrokenProcessPool as error:
        names = ", ".join(entrant.name for entrant in matches.entrants if entrant.compiled is None)
        raise ValueError(
            f"a worker process died while playing {names}: it crashed, exited or ran out of memory"
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """Processes started meanwhile never see Ctrl-C, which is the parent's to answer."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


_parcel_of_process: _serialization.Parcel


def _enter_process(parcel: _serialization.Parcel) -> None:
    global _parcel_of_process
    _parcel_of_process = parcel
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr  # an agent's prints must stay out of a report on standard output


def _play_in_process(first: int, last: int) -> Played:
    return _serialization.unpack(_parcel_of_process).play(first, last)
