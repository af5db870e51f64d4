"""Cutting a run into tasks, and the threads that play them on this machine."""

import collections
import functools
import threading
import time
from collections.abc import Callable, Generator, Set
from concurrent.futures import ThreadPoolExecutor

from onecard_env._kernel.toolkit import run_cancellable

from .._playing.matches import Matches, Played
from .crew import Crew, result_of

_TASK_SECONDS = 0.2
_TASK_CELLS = 2**17  # deals times columns, which bounds a task's memory
_SOLO_SECONDS = 1.0  # about what starting more workers costs

Outcomes = Generator[Played, None, None]
# Starts the deals from `first` up to `last`, without the absent. Returns the way to wait for them.
Submit = Callable[[int, int, frozenset[int]], Callable[[], Played]]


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


def play_locally(
    matches: Matches, crew: Crew, deals: int, cores: int, is_eager: bool, withdrawn: Set[int]
) -> Outcomes:
    """Play on a thread for each core. Unless `is_eager`, Python agents begin on this one alone."""
    done, may_spread, started = 0, cores > 1, None
    is_due = may_spread and (is_eager or matches.is_compiled)
    alone = play_on(
        lambda *task: functools.partial(matches.play, *task), 1, matches, 0, deals, withdrawn
    )
    while done < deals and not (is_due and crew.spread(frozenset(withdrawn))):
        may_spread &= not is_due
        played = next(alone)
        yield played
        done += played.means.shape[1]
        started = started or time.perf_counter()  # the first task also loads code
        remaining = (deals - done) * played.seconds / played.means.shape[1]
        is_due = may_spread and time.perf_counter() - started > _SOLO_SECONDS < remaining / 3

    threads, stop = ThreadPoolExecutor(cores), threading.Event()

    def submit(first: int, last: int, absent: frozenset[int]) -> Callable[[], Played]:
        task = threads.submit(run_cancellable, stop, matches.play, first, last, absent)
        return functools.partial(result_of, task)

    try:
        # A withdrawal wastes the tasks under way, so a run with forfeits keeps few.
        backlog = cores + 1 if matches.settings.forfeits else 3 * cores
        yield from play_on(submit, backlog, matches, done, deals, withdrawn)
    finally:
        stop.set()
        threads.shutdown(wait=False, cancel_futures=True)
