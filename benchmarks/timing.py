"""Timing rivals in turns, so that a change in the machine's pace meets all of them."""

import contextlib
import os
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import perf_counter
from typing import NamedTuple

# Does a little work. Returns the steps made, and the seconds that count for them.
Work = Callable[[], tuple[float, float]]


class Rate(NamedTuple):
    """Steps a second, without and with the caller's choice of action."""

    bare: float
    with_choice: float


@dataclass(frozen=True)
class Clock:
    seconds: float  # for each rival in each round
    rounds: int

    def race(self, rivals: dict[str, Work], cores: int = 1) -> dict[str, Rate]:
        """Each rival's median over the rounds, after a warm-up."""
        with pinned(cores):
            for work in rivals.values():
                work()
            laps = [[self._lap(work) for work in rivals.values()] for _ in range(self.rounds)]
        return {
            name: Rate(*map(statistics.median, zip(*rates, strict=True)))
            for name, rates in zip(rivals, zip(*laps, strict=True), strict=True)
        }

    def _lap(self, work: Work) -> Rate:
        steps = counted = 0.0
        start = perf_counter()
        while not steps or perf_counter() < start + self.seconds:
            more_steps, more_seconds = work()
            steps, counted = steps + more_steps, counted + more_seconds
        return Rate(steps / counted, steps / (perf_counter() - start))


def whole(action: Callable[[], float]) -> Work:
    """Work of which every second counts. `action` returns its steps."""

    def work() -> tuple[float, float]:
        start = perf_counter()
        return action(), perf_counter() - start

    return work


@contextlib.contextmanager
def pinned(cores: int) -> Iterator[None]:
    """Keep to so many cores, where the system can."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-cores:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
